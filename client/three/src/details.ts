// Shows one level of detail of each object.
import * as THREE from 'three';
import type { GLTF } from 'three/addons/loaders/GLTFLoader.js';
import { meshesOf } from './level';

export const DEFAULT_DETAIL_SIZE = 0.1;

/** An object, with all its pieces. */
interface Detail {
  meshes: THREE.Mesh[];
  triangles: number;
  lowerOf?: string;
}

function detailsOf(gltf: GLTF): Map<string, Detail> {
  const details = new Map<string, Detail>();
  for (const { mesh, node } of meshesOf(gltf)) {
    const extras = node.userData as { name?: string; lumel_id?: string; lumel_lod_of?: string };
    const name = extras.lumel_id ?? extras.name ?? `node-${gltf.parser.associations.get(node)?.nodes}`;
    const id = name.replace(/\.piece-\d+$/, '');
    const detail = details.get(id) ?? { meshes: [], triangles: 0 };
    details.set(id, detail);
    detail.meshes.push(mesh);
    detail.triangles += (mesh.geometry.index ?? mesh.geometry.attributes.position).count / 3;
    detail.lowerOf ??= extras.lumel_lod_of;
  }
  return details;
}

const sphere = new THREE.Sphere();

class Family {
  private readonly bounds: THREE.Sphere; // in the space of the first mesh
  private readonly hiddenLayers = new Map<THREE.Mesh, number>();
  private shown = -1;

  /** From the full detail to the lowest. */
  constructor(private readonly details: Detail[]) {
    const { meshes } = details[0];
    const box = meshes.reduce((sum, mesh) => sum.expandByObject(mesh), new THREE.Box3());
    this.bounds = box.getBoundingSphere(new THREE.Sphere()).applyMatrix4(meshes[0].matrixWorld.clone().invert());
    this.show(0);
  }

  /** Each further detail takes over at half the size of the one before. */
  choose({ matrixWorldInverse, projectionMatrix }: THREE.Camera, firstSize: number): void {
    sphere.copy(this.bounds).applyMatrix4(this.details[0].meshes[0].matrixWorld).applyMatrix4(matrixWorldInverse);
    const isPerspective = projectionMatrix.elements[15] === 0;
    const size = Math.abs(sphere.radius * projectionMatrix.elements[5]) / (isPerspective ? sphere.center.length() : 1);
    this.show(size < firstSize ? Math.min(Math.ceil(Math.log2(firstSize / size)), this.details.length - 1) : 0);
  }

  /** By their layers, since `visible` would hide their children too, and rays would still meet them. */
  private show(level: number): void {
    if (level === this.shown) return;
    this.shown = level;
    for (const [mesh, mask] of this.hiddenLayers) mesh.layers.mask = mask;
    this.hiddenLayers.clear();
    for (const mesh of this.details.flatMap(({ meshes }, other) => (other === level ? [] : meshes))) {
      this.hiddenLayers.set(mesh, mesh.layers.mask);
      mesh.layers.disableAll();
    }
  }
}

/** Renderers call `update` as they come to it, so it goes before the meshes, which keep their parents. */
class DetailSwitch extends THREE.LOD {
  constructor(private readonly choose?: (camera: THREE.Camera) => void) {
    super();
    this.name = 'lumel_details';
    this.layers.enableAll();
  }

  override update(camera: THREE.Camera): boolean {
    this.choose?.(camera);
    return true;
  }
}

export function switchDetails(gltf: GLTF, options: { detailSize: number }): void {
  const details = detailsOf(gltf);
  const lower = new Map<string, Detail[]>();
  for (const detail of [...details.values()].sort((a, b) => b.triangles - a.triangles)) {
    const { lowerOf: full } = detail;
    if (full && details.has(full)) lower.set(full, [...(lower.get(full) ?? []), detail]);
  }
  if (lower.size === 0) return;
  gltf.scene.updateMatrixWorld();
  const families = [...lower].map(([full, others]) => new Family([details.get(full)!, ...others]));
  const { children } = gltf.scene.add(
    new DetailSwitch((camera) => families.forEach((family) => family.choose(camera, options.detailSize))),
  );
  children.unshift(children.pop()!);
}
