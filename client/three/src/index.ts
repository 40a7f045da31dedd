// Loads a bake folder into three.js. lumel.d.ts says what the result does.
import * as THREE from 'three';
import { type GLTF, GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import type { Bake, BakeOptions, Renderer } from '../lumel.js';
import { DEFAULT_DETAIL_SIZE, switchDetails } from './details';
import { Folder } from './folder';
import { lightMeshes, styleSources } from './level';
import { Lighting } from './lighting';
import { importWebGpu, type WebGpuModule } from './nodes';
import { loadPages, type Page } from './pages';
import { loadGrids } from './probe_files';
import { Probes } from './probes';
import { Reflections } from './reflections';
import { loadSky, showSky, type Sky } from './sky';
import { STATIC, Styles } from './styles';

interface Parts {
  folder: Folder;
  styles: Styles;
  pages: Page[];
  probes?: Probes;
  sky?: Sky;
  webGpu?: WebGpuModule;
}

/** The middle may lie in a wall, which a valid probe does not. */
function defaultViewpoint(level: THREE.Object3D, bounds: THREE.Box3, probes?: Probes): THREE.Vector3 {
  const middle = bounds.getCenter(new THREE.Vector3());
  const probe = probes?.nearest(level.worldToLocal(middle.clone()));
  return probe ? level.localToWorld(probe) : middle;
}

function assemble(gltf: GLTF, { folder: { manifest }, styles, pages, probes, sky, webGpu }: Parts): Bake {
  const level = gltf.scene;
  const exposure = Math.PI / (manifest.white || Math.PI);
  const lighting = new Lighting(level, probes, webGpu);
  const reflections = new Reflections(level, lighting.shared, exposure, webGpu);
  const { lumelStatic: staticLevel } = lighting.shared;
  const skyScenes = new Set<THREE.Scene>();
  lightMeshes(gltf, pages, lighting);
  styleSources(level, manifest, styles);
  styles.follow((values, hasChanged) => {
    staticLevel.value = values[STATIC];
    if (!sky || !hasChanged(STATIC)) return;
    for (const scene of skyScenes) if (scene.background === sky.background) showSky(sky, scene, staticLevel.value);
  });

  const bake = Object.assign(gltf, {
    manifest,
    exposure,
    detailSize: DEFAULT_DETAIL_SIZE,
    update: (seconds: number) => styles.play(seconds),
    setLevel: (style: string, value: number) => styles.setLevel(style, value),
    light<T extends THREE.Object3D>(object: T): T {
      lighting.fromProbes(object);
      return object;
    },
    showSky(scene: THREE.Scene): void {
      skyScenes.add(scene);
      if (sky) showSky(sky, scene, staticLevel.value);
    },
    captureReflections(renderer: Renderer, position?: THREE.Vector3): void {
      level.updateWorldMatrix(true, true);
      const bounds = new THREE.Box3().setFromObject(level);
      const eye = position ?? defaultViewpoint(level, bounds, probes);
      const backdrop = Object.assign(new THREE.Scene(), { background: new THREE.Color(0) });
      if (sky) showSky(sky, backdrop, staticLevel.value * reflections.gain);
      const { center, radius } = bounds.getBoundingSphere(new THREE.Sphere());
      reflections.capture(renderer, backdrop, eye, center.distanceTo(eye) + Math.max(radius, 1));
    },
    dispose(): void {
      const textures = pages.flatMap(({ texture, directional, styled }) => [texture, directional, styled?.texture]);
      for (const part of [...textures, probes?.texture, probes?.visibility, sky?.background, reflections])
        part?.dispose();
    },
  });
  switchDetails(gltf, bake);
  level.addEventListener('childadded', ({ child }) => lighting.fromProbes(child));
  return bake;
}

export async function loadBake(url: string, options: BakeOptions | GLTFLoader = {}): Promise<Bake> {
  const {
    renderer,
    lookUp,
    gltfLoader = new GLTFLoader(),
  }: BakeOptions = 'loadAsync' in options ? { gltfLoader: options } : options;
  const folder = await Folder.open(url);
  const styles = new Styles(folder.manifest);
  const [gltf, pages, grids, webGpu] = await Promise.all([
    gltfLoader.loadAsync(`${folder.url}scene.glb`),
    loadPages(folder, styles),
    loadGrids(folder),
    !renderer || 'isWebGPURenderer' in renderer ? importWebGpu() : undefined,
  ]);
  const probes = grids.length > 0 ? new Probes(grids, styles, lookUp === 'plain') : undefined;
  const bake = assemble(gltf, { folder, styles, pages, probes, sky: await loadSky(gltf), webGpu });
  if (renderer && 'isWebGPURenderer' in renderer) await renderer.init();
  if (renderer) bake.captureReflections(renderer);
  return bake;
}
