// The light that the daemon has streamed so far: layout, tiles and probes.
import { PROBE_BLOCK, type ProbeChange, type TileChange, type Update } from '../wire/messages';
import { creationOf, type ItemOf } from './items';
import { Layout } from './layout';
import { Scene } from './scene';
import type { Schema } from './schema';

const STYLE_LIMIT = 1024; // higher layers are the optional outputs

/** One place of a page, with its layers by style. */
export interface Tile {
  x: number;
  y: number;
  layers: Map<number, { scale: number; halves: Uint16Array }>;
}

export class PageLight {
  readonly tiles = new Map<string, Tile>();
  /** Whoever draws the page empties it. */
  readonly changed = new Set<Tile>();

  take({ layer, x, y, scale, halves }: TileChange): void {
    const tile = this.tiles.get(`${x} ${y}`) ?? ({ x, y, layers: new Map() } as Tile);
    if (halves) tile.layers.set(layer, { scale, halves: new Uint16Array(halves.slice().buffer) });
    else tile.layers.delete(layer);
    this.tiles.set(`${x} ${y}`, tile);
    this.changed.add(tile);
  }
}

export class GridLight {
  /** As it was baked, which lags behind the scene. Nothing while its slot is empty. */
  grid?: ItemOf<'grid'>;
  /** By style, then by the number of the block. */
  readonly blocks = new Map<number, Map<number, Float32Array>>();
  /** What the probes see, by the number of the block. */
  readonly visibility = new Map<number, Uint32Array>();
  hasChanged = true;
  hasNewVisibility = true;

  takeVisibility({ start, data }: ProbeChange): void {
    if (data) this.visibility.set(start / PROBE_BLOCK, new Uint32Array(data.slice().buffer));
    else this.visibility.delete(start / PROBE_BLOCK);
    this.hasNewVisibility = true;
  }

  take({ start, style = 0, data }: ProbeChange): void {
    const blocks = this.blocks.get(style) ?? new Map<number, Float32Array>();
    if (data) blocks.set(start / PROBE_BLOCK, new Float32Array(data.slice().buffer));
    else blocks.delete(start / PROBE_BLOCK);
    this.blocks.set(style, blocks);
    this.hasChanged = true;
  }
}

export class BakedLight {
  readonly layout = new Layout();
  /** Rises when the layout or the grids change. */
  revision = 0;
  /** Received so far. */
  tileCount = 0;
  blockCount = 0;
  styles: string[] = [];
  warnings: string[] = [];
  private readonly pages: PageLight[] = [];
  private readonly slots: GridLight[] = [];

  constructor(private readonly schema: Schema) {}

  page(number: number): PageLight {
    return (this.pages[number] ??= new PageLight());
  }

  get grids(): GridLight[] {
    return this.slots.filter(({ grid }) => grid);
  }

  private slot(number: number): GridLight {
    return (this.slots[number] ??= new GridLight());
  }

  take(update: Update): void {
    if (update.layout) this.layout.take(update.layout);
    if (update.grids) this.takeGrids(update.grids);
    if (update.layout || update.grids) this.revision++;
    for (const tile of update.tiles ?? []) {
      if (tile.layer < STYLE_LIMIT) this.page(tile.page).take(tile);
    }
    const blocks = [...(update.probes ?? []), ...(update.styled_probes ?? [])];
    for (const block of blocks) this.slot(block.grid).take(block);
    for (const block of update.probe_visibility ?? []) this.slot(block.grid).takeVisibility(block);
    this.blockCount += blocks.length + (update.probe_visibility?.length ?? 0);
    this.tileCount += update.tiles?.length ?? 0;
    this.styles = update.styles ?? this.styles;
    this.warnings = update.warnings ?? this.warnings;
  }

  private takeGrids(edits: NonNullable<Update['grids']>): void {
    const grids = new Scene(this.schema);
    grids.apply(edits.filter((edit) => edit !== null).map(creationOf));
    for (let number = 0; number < Math.max(edits.length, this.slots.length); number++) {
      Object.assign(this.slot(number), {
        grid: grids.get('grid', edits[number]?.id),
        hasChanged: true,
        hasNewVisibility: true,
      });
    }
  }
}
