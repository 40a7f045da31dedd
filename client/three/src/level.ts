// Fits what GLTFLoader made of scene.glb to the bake.
import * as THREE from 'three';
import type { GLTF } from 'three/addons/loaders/GLTFLoader.js';
import type { Manifest } from '../lumel.js';
import { type Lighting, type LitMaterial, materialsOf, takesLight } from './lighting';
import type { Page } from './pages';
import type { Styles } from './styles';

const DEFAULT_ALBEDO = 0.6;

interface Place {
  page: number;
  scale: [number, number];
  offset: [number, number];
}

/** Each mesh with the object that has its node's extras. A node with several primitives becomes a group of meshes. */
export function meshesOf({ scene, parser }: GLTF): { mesh: THREE.Mesh; node: THREE.Object3D }[] {
  const meshes = scene.getObjectsByProperty('isMesh', true) as THREE.Mesh[];
  return meshes.map((mesh) => ({
    mesh,
    node: parser.associations.get(mesh)?.nodes === undefined ? mesh.parent! : mesh,
  }));
}

/** Instances share a geometry, but each has a place of its own in the page. */
function placeGeometry(shared: THREE.BufferGeometry, { scale, offset }: Place): THREE.BufferGeometry {
  const geometry = new THREE.BufferGeometry().setIndex(shared.index);
  const { attributes, morphAttributes, morphTargetsRelative } = shared;
  const places = new THREE.Float32BufferAttribute(2 * attributes.uv1.count, 2);
  for (let i = 0; i < places.count; i++) {
    places.setXY(i, attributes.uv1.getX(i) * scale[0] + offset[0], attributes.uv1.getY(i) * scale[1] + offset[1]);
  }
  return Object.assign(geometry, { attributes: { ...attributes, uv1: places }, morphAttributes, morphTargetsRelative });
}

export function lightMeshes(gltf: GLTF, pages: Page[], lighting: Lighting): void {
  const copies = new Map<string, LitMaterial>();
  for (const { mesh, node } of meshesOf(gltf)) {
    const [material] = materialsOf(mesh);
    if (!takesLight(material)) continue;
    // glTF's default material is a white metal, and the bake's is grey and matt.
    if (gltf.parser.associations.get(material)?.materials === undefined) {
      Object.assign(material, { metalness: 0 }).color.setScalar(DEFAULT_ALBEDO);
    }
    const place = node.userData.lumel_lightmap as Place | undefined;
    if (!place) continue;
    const key = `${material.uuid} ${place.page}`;
    if (!copies.has(key)) {
      copies.set(key, material.clone());
      lighting.fromPage(copies.get(key)!, pages[place.page]);
    }
    mesh.material = copies.get(key)!;
    mesh.geometry = placeGeometry(mesh.geometry, place);
  }
  lighting.fromProbes(gltf.scene);
}

/** Only a light whose direct part was left out of the bake may shine. It follows its style, as emitters do. */
export function styleSources(level: THREE.Object3D, { settings }: Manifest, styles: Styles): void {
  const materials = new Set<THREE.Material>();
  level.traverse((object) => {
    for (const material of materialsOf(object)) materials.add(material);
    if (!(object instanceof THREE.Light)) return;
    const extra = (name: string): unknown => object.userData[name] ?? object.parent!.userData[name];
    const mode = extra('lumel_mode') ?? 'baked';
    if (mode === 'off' || (mode === 'baked' && !settings.indirect_only)) object.layers.disableAll();
    else styles.scale(object, 'intensity', extra('lumel_style'));
  });
  for (const material of [...materials].filter(takesLight)) {
    if (material.emissive.toArray().some(Boolean))
      styles.scale(material, 'emissiveIntensity', material.userData.lumel_style);
  }
}
