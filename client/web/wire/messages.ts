// The replies that the page reads. docs/protocol.md specifies the daemon's, and docs/editor.md those of `lumel view`.

export type Quality = 'none' | 'preview' | 'final';
export type Triple = [number, number, number];
export type Fields = Record<string, unknown>;
export type Edit = { op: string; id?: string } & Fields;

export const TILE_SIDE = 32;
export const PROBE_BLOCK = 64;

export interface Failure {
  code: string;
  message: string;
}

export interface Progress {
  version: number;
  quality: Quality;
  fraction: number;
  rays: number;
  seconds: number;
}

export interface Size {
  width: number;
  height: number;
}

export interface Place {
  page?: number;
  x: number;
  y: number;
}

/** Where triangles lie in the pieces of an unwrap. */
export interface Faces {
  pieces: Size[];
  triangle_pieces: Uint8Array;
  uvs: Uint8Array;
}

export interface LayoutChange {
  density: number;
  pages: Size[];
  slots: number;
  unwraps?: (Faces & { key: Uint8Array; backs?: Faces & { triangles: Uint8Array } })[];
  objects?: (
    | { slot: number; id?: undefined }
    | { slot: number; id: string; unwrap: Uint8Array; places: Place[]; back_places?: Place[] }
  )[];
}

export interface TileChange {
  page: number;
  layer: number;
  x: number;
  y: number;
  scale: number;
  halves?: Uint8Array;
}

export interface ProbeChange {
  grid: number;
  start: number;
  style?: number;
  data?: Uint8Array;
}

export interface Update {
  reset: boolean;
  layout?: LayoutChange;
  grids?: (Edit | null)[];
  styles?: string[];
  white: number;
  tiles?: TileChange[];
  probes?: ProbeChange[];
  styled_probes?: ProbeChange[];
  probe_visibility?: ProbeChange[];
  warnings?: string[];
  progress: Progress;
  failure?: Failure;
  held?: Progress;
  version: number;
  goal: Quality;
  paused: boolean;
  /** The driver is compiling the kernels. */
  compiling?: boolean;
  cursor: Uint8Array;
}

export interface Fetched {
  version: number;
  edits: Edit[];
  blobs: { hash: Uint8Array; size: number }[];
}

export interface FieldRule {
  name: string;
  initial?: unknown;
  least?: number;
  most?: number;
  /** True if `least` itself is refused. */
  above?: boolean;
  whole?: boolean;
  choices?: string[];
  light_types?: string[];
}

export interface Viewpoint {
  eye: Triple;
  target: Triple;
}

export interface Description {
  scene: string;
  from_file: boolean;
  folder: string;
  show: string | null;
  camera?: Viewpoint;
  loops: Uint8Array[];
  most_probes: number;
  fields: Record<string, FieldRule[]>;
}
