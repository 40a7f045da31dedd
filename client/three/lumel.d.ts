import type { Object3D, Scene, Vector3, WebGLRenderer } from 'three';
import type { GLTF, GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import type { WebGPURenderer } from 'three/webgpu';

export type Renderer = WebGLRenderer | WebGPURenderer;
export type Triple = [number, number, number];

export interface PageEntry {
  width: number;
  height: number;
  lightmap: string;
  directional?: string;
  clean_levels?: number;
}

export interface GridEntry {
  id: string;
  position: Triple;
  size: Triple;
  /** A quaternion. The bakes of release 1.0 have none. */
  rotation?: [number, number, number, number];
  counts: Triple;
  placement: 'corners' | 'centres';
  intensity: number;
  falloff: number;
  priority: number;
}

/** bake.json. The members that the loader reads have types. */
export interface Manifest {
  [member: string]: unknown;
  format: number;
  white: number;
  settings: { [name: string]: unknown; indirect_only?: boolean };
  pages: PageEntry[];
  grids: GridEntry[];
  styles: { number: number; name: string }[];
  styled_tiles?: { index: string; sheets: string[] };
  binary_probes?: string;
  encoding?: { name: 'hdr' | 'rgbm' | 'rgb9e5' | 'bc6h'; scale: number };
}

export interface BakeOptions {
  /** With it, reflections are captured as the bake loads. */
  renderer?: Renderer;
  gltfLoader?: GLTFLoader;
  /** `plain` blends probes with no regard for walls, as LightProbeGrid does. The default is `visible`. */
  lookUp?: 'visible' | 'plain';
}

export interface Bake extends GLTF {
  manifest: Manifest;
  /** A `toneMappingExposure` that suits the light. */
  exposure: number;
  /** An object shows its first lower detail once it is smaller than this share of the view's height. 0: never. */
  detailSize: number;
  /** Lights an object and its descendants from the probes, wherever they go. It changes their materials. */
  light<T extends Object3D>(object: T): T;
  /** Makes the baked sky the background of a scene. A bake without a sky leaves the scene alone. */
  showSky(scene: Scene): void;
  /** Plays the loops of `flicker`, `pulse` and `strobe` to a time. Until it is called, they are fully on. */
  update(seconds: number): void;
  /** Switches or dims a style: 0 is off, and 1 is as it was baked. */
  setLevel(style: string, level: number): void;
  /** Captures what surfaces reflect, from a place in the world. The default is near the middle of the level. */
  captureReflections(renderer: Renderer, position?: Vector3): void;
  /** Frees the textures that hold the light. */
  dispose(): void;
}

/** Loads a folder that `lumel bake`, `lumel export` or `lumel convert` wrote. */
export function loadBake(url: string, options?: BakeOptions | GLTFLoader): Promise<Bake>;
