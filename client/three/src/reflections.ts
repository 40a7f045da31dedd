// Captures the lit level into a cube map.
//
// One capture serves the whole level, so the shaders fit it to each point's own baked irradiance. Where the point is
// darker than the capture, the capture is dimmed to match: metal in a dark room is dark, and follows the styles. Where
// it is brighter, the rest comes from lights that no capture sees, and a surface reflects it as far as it is rough.
import * as THREE from 'three';
import type { Renderer } from '../lumel.js';
import { materialsOf, takesLight } from './lighting';
import type { WebGpuModule } from './nodes';
import { LAST_REFLECTION_LEVEL, type Shared } from './shading';

const NEAR = 0.02; // metres

/** Dims the level's emitters and live lights. Yields a function that restores them. */
function dimSources(level: THREE.Object3D, gain: number): () => void {
  const undos = new Map<object, () => void>();
  const dim = <K extends string>(owner: Record<K, number>, ...members: K[]) => {
    if (undos.has(owner)) return;
    const before = members.map((member) => owner[member]);
    undos.set(owner, () => members.forEach((member, i) => (owner[member] = before[i])));
    for (const member of members) owner[member] *= gain;
  };
  level.traverse((object) => {
    if (object instanceof THREE.Light) dim(object, 'intensity');
    for (const material of materialsOf(object)) {
      if (takesLight(material)) dim(material, 'emissiveIntensity');
      else if (material instanceof THREE.MeshBasicMaterial) dim(material.color, 'r', 'g', 'b');
    }
  });
  return () => undos.forEach((undo) => undo());
}

export class Reflections {
  private target?: THREE.WebGLCubeRenderTarget;

  /** The capture holds radiance times `gain`, so that sunlight fits in half floats. */
  constructor(
    private readonly level: THREE.Object3D,
    private readonly shared: Shared,
    readonly gain: number,
    private readonly webGpu: WebGpuModule | undefined,
  ) {}

  /** `backdrop` is an empty scene with the sky, times the gain. */
  capture(renderer: Renderer, backdrop: THREE.Scene, position: THREE.Vector3, far: number): void {
    const { shared, level, gain } = this;
    const Target = 'isWebGPURenderer' in renderer ? this.webGpu?.CubeRenderTarget : THREE.WebGLCubeRenderTarget;
    if (!Target) throw new Error('to capture reflections, the import map must name the build of this renderer');
    const options = { type: THREE.HalfFloatType, generateMipmaps: true, minFilter: THREE.LinearMipmapLinearFilter };
    const target = new Target(2 ** LAST_REFLECTION_LEVEL, options) as THREE.WebGLCubeRenderTarget;
    const camera = new THREE.CubeCamera(NEAR, far, target);
    camera.position.copy(position);
    backdrop.children.push(level); // `add` would take it from its parent

    const { autoClear } = renderer;
    const restoreSources = dimSources(level, gain);
    try {
      renderer.autoClear = true;
      shared.lumelGain.value = gain;
      shared.lumelReflectionScale.value = 0;
      camera.update(renderer, backdrop);
    } finally {
      renderer.autoClear = autoClear;
      shared.lumelGain.value = 1;
      restoreSources();
    }
    this.dispose();
    this.target = target;
    shared.lumelReflections.value = target.texture;
    shared.lumelReflectionScale.value = 1 / gain;
  }

  dispose(): void {
    this.target?.dispose();
  }
}
