// Gives materials their baked light, in whichever renderer draws them.
import * as THREE from 'three';
import { glslDefines, patchGlsl } from './glsl';
import { LightNodes, type WebGpuModule } from './nodes';
import type { Page } from './pages';
import type { Probes } from './probes';
import type { Shared, Source } from './shading';

/** Those that take light. The members with "node" in their names count in WebGPURenderer alone. */
export type LitMaterial = THREE.MeshStandardMaterial & { lightMapNode?: unknown; isNodeMaterial?: boolean };

/** A material's hooks from before any bake lit it, and the lighting that it has now. */
const patched = new WeakMap<
  LitMaterial,
  { onBeforeCompile: THREE.Material['onBeforeCompile']; key: string; lighting: Lighting }
>();

export function materialsOf(object: THREE.Object3D): THREE.Material[] {
  return (object as THREE.Mesh).isMesh ? [(object as THREE.Mesh).material].flat() : [];
}

export function takesLight(material: THREE.Material): material is LitMaterial {
  return 'emissive' in material && 'lightMap' in material;
}

export class Lighting {
  readonly shared: Shared;
  private readonly nodes?: LightNodes;
  private readonly nodeOf = new Map<Page | undefined, unknown>();

  constructor(
    level: THREE.Object3D,
    private readonly probes: Probes | undefined,
    webGpu: WebGpuModule | undefined,
  ) {
    const toLevel = new THREE.Matrix4();
    this.shared = {
      lumelToLevel: {
        get value() {
          return toLevel.copy(level.matrixWorld).invert();
        },
      },
      lumelStatic: { value: 1 },
      lumelGain: { value: 1 },
      lumelReflections: { value: null },
      lumelReflectionScale: { value: 0 },
    };
    this.nodes = webGpu && new LightNodes(webGpu, this.shared);
  }

  fromPage(material: LitMaterial, page: Page): void {
    Object.assign(material, { lightMap: page.texture, lightMapIntensity: page.scale });
    this.patch(material, { page });
  }

  /** It passes over materials that have a light map. */
  fromProbes(object: THREE.Object3D): void {
    object.traverse((descendant) => {
      for (const material of materialsOf(descendant).filter(takesLight)) {
        if (material.lightMap || patched.get(material)?.lighting === this) continue;
        this.patch(material, { probes: this.probes });
      }
    });
  }

  private patch(material: LitMaterial, source: Source): void {
    const { onBeforeCompile, key } = patched.get(material) ?? {
      onBeforeCompile: material.onBeforeCompile.bind(material),
      key: material.customProgramCacheKey(),
    };
    // WebGLRenderer would keep the other bake's uniforms along with the program.
    if (patched.has(material)) material.dispose();
    patched.set(material, { onBeforeCompile, key, lighting: this });
    if (!this.nodeOf.has(source.page)) this.nodeOf.set(source.page, this.nodes?.create(source) ?? null);
    Object.assign(material, { lightMapNode: this.nodeOf.get(source.page), needsUpdate: true });
    if (material.isNodeMaterial) return;
    material.onBeforeCompile = (shader, renderer) => {
      onBeforeCompile(shader, renderer);
      patchGlsl(shader, source, this.shared);
    };
    material.customProgramCacheKey = () => key + glslDefines(source) + material.onBeforeCompile.toString();
  }
}
