// Where each object's texels are in the atlas.
import { keyOf } from '../wire/bulk';
import type { LayoutChange, Place, Size } from '../wire/messages';

export interface Unwrap {
  key: string;
  pieces: Size[];
  trianglePieces: Uint32Array;
  uvs: Float32Array;
}

/** Immutable. */
export interface Placing {
  id: string;
  unwrap: Unwrap;
  places: Place[];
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
      const trianglePieces = new Uint32Array(sent.triangle_pieces.slice().buffer);
      unwraps.set(key, { key, pieces: sent.pieces, trianglePieces, uvs: new Float32Array(sent.uvs.slice().buffer) });
    }
    this.slots.length = change.slots;
    for (const object of change.objects ?? []) {
      this.slots[object.slot] =
        object.id === undefined
          ? undefined
          : { id: object.id, unwrap: unwraps.get(keyOf(object.unwrap))!, places: object.places };
    }
    this.byId = new Map(this.slots.flatMap((placing) => (placing ? [[placing.id, placing] as const] : [])));
    this.density = change.density;
    this.pages = change.pages;
  }
}
