// Where each object's texels are in the atlas.
import { keyOf } from '../wire/bulk';
import type { LayoutChange, Place, Size } from '../wire/messages';

/** The backs that have texels follow the mesh's triangles in `trianglePieces` and `uvs`. */
export interface Unwrap {
  key: string;
  pieces: Size[];
  trianglePieces: Uint32Array;
  uvs: Float32Array;
  /** The triangle whose back each is. */
  backs: Uint32Array;
}

/** Immutable. */
export interface Placing {
  id: string;
  unwrap: Unwrap;
  places: Place[];
}

function joined(first: Uint8Array = new Uint8Array(), second: Uint8Array = new Uint8Array()): ArrayBuffer {
  const bytes = new Uint8Array(first.length + second.length);
  bytes.set(first);
  bytes.set(second, first.length);
  return bytes.buffer;
}

export class Layout {
  density = 0;
  pages: Size[] = [];
  byId = new Map<string, Placing>();
  private readonly slots: (Placing | undefined)[] = [];

  take(change: LayoutChange): void {
    const unwraps = new Map([...this.byId.values()].map(({ unwrap }) => [unwrap.key, unwrap]));
    for (const sent of change.unwraps ?? []) {
      const key = keyOf(sent.key);
      unwraps.set(key, {
        key,
        pieces: [...sent.pieces, ...(sent.backs?.pieces ?? [])],
        trianglePieces: new Uint32Array(joined(sent.triangle_pieces, sent.backs?.triangle_pieces)),
        uvs: new Float32Array(joined(sent.uvs, sent.backs?.uvs)),
        backs: new Uint32Array(joined(sent.backs?.triangles)),
      });
    }
    this.slots.length = change.slots;
    for (const object of change.objects ?? []) {
      this.slots[object.slot] =
        object.id === undefined
          ? undefined
          : {
              id: object.id,
              unwrap: unwraps.get(keyOf(object.unwrap))!,
              places: [...object.places, ...(object.back_places ?? [])],
            };
    }
    this.byId = new Map(this.slots.flatMap((placing) => (placing ? [[placing.id, placing] as const] : [])));
    this.density = change.density;
    this.pages = change.pages;
  }
}
