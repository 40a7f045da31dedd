// The styled light of a page, as the layers of an array texture. The switchable styles are summed into one layer when a
// switch moves. Each style with a loop has a layer of its own, so animating it uploads nothing.
import * as THREE from 'three';
import type { PageEntry } from '../lumel.js';
import type { Folder } from './folder';
import { filtered, LARGEST_HALF, readLight, toHalf } from './images';
import { FIRST_SWITCHABLE, type Styles } from './styles';

const SIDE = 32; // of a tile
const SHEET_COLUMNS = 32;
const HIGHEST_LEVEL = 16; // of a switchable style, before half floats clip it

interface TileEntry {
  page: number;
  x: number;
  y: number;
  cell: number;
  styles: number[];
}

export interface StyledTile extends TileEntry {
  cells: Float32Array[]; // RGBA in lux, for each of `styles`
}

export async function loadStyledTiles(folder: Folder): Promise<StyledTile[]> {
  const { styled_tiles: files, encoding } = folder.manifest;
  if (!files) return [];
  const [{ tiles }, ...sheets] = await Promise.all([
    folder.json<{ tiles: TileEntry[] }>(files.index),
    ...files.sheets.map(async (name) => readLight(await folder.bytes(name), encoding?.name)),
  ]);
  const cut = (cell: number) => {
    const { data, width } = sheets[Math.floor(cell / SHEET_COLUMNS ** 2)];
    const [left, top] = [cell % SHEET_COLUMNS, Math.floor(cell / SHEET_COLUMNS) % SHEET_COLUMNS];
    const texels = new Float32Array(4 * SIDE * SIDE);
    for (let y = 0; y < SIDE; y++) {
      const start = 4 * ((top * SIDE + y) * width + left * SIDE);
      texels.set(data.subarray(start, start + 4 * SIDE), 4 * SIDE * y);
    }
    return texels.map((value, i) => (i % 4 === 3 ? 0 : value * (encoding?.scale ?? 1)));
  };
  return tiles.map((tile) => ({ ...tile, cells: tile.styles.map((_, i) => cut(tile.cell + i)) }));
}

const isSwitchable = (style: number) => style >= FIRST_SWITCHABLE;
const peak = (cell: Float32Array) => cell.reduce((a, b) => Math.max(a, b));

export class StyledLayers {
  readonly texture: THREE.DataArrayTexture;
  /** What each layer's texels are multiplied by, to be in the units of the page's own. */
  readonly weights = new THREE.Vector4();
  private readonly halves: Uint16Array;
  private readonly scale: number; // lux for a texel of 1
  private isUploaded = false;

  constructor(
    private readonly page: PageEntry,
    pageScale: number,
    private readonly tiles: StyledTile[],
    styles: Styles,
  ) {
    const layers = [...new Set(tiles.flatMap((tile) => tile.styles.map((style) => Math.min(style, FIRST_SWITCHABLE))))];
    const brightest = tiles.reduce(
      (most, { cells }) =>
        Math.max(
          most,
          cells.map(peak).reduce((a, b) => a + b),
        ),
      0,
    );
    this.scale = (HIGHEST_LEVEL * brightest) / LARGEST_HALF || 1;
    this.halves = new Uint16Array(4 * page.width * page.height * layers.length);
    this.texture = filtered(new THREE.DataArrayTexture(this.halves, page.width, page.height, layers.length));
    this.texture.type = THREE.HalfFloatType;
    this.texture.onUpdate = () => (this.isUploaded = true);
    layers.forEach((own, layer) => {
      if (isSwitchable(own)) this.followSwitches(layer, styles);
      else for (const tile of tiles) this.paint(tile, layer, (style) => Number(style === own));
    });
    styles.follow((values) => {
      const weight = (style: number) => ((isSwitchable(style) ? 1 : values[style]) * this.scale) / pageScale;
      layers.forEach((style, layer) => this.weights.setComponent(layer, weight(style)));
    });
  }

  private followSwitches(layer: number, styles: Styles): void {
    styles.follow((values, hasChanged) => {
      const stale = this.tiles.filter((tile) => tile.styles.some((style) => isSwitchable(style) && hasChanged(style)));
      if (stale.length === 0) return;
      for (const tile of stale) this.paint(tile, layer, (style) => (isSwitchable(style) ? values[style] : 0));
      if (this.isUploaded) this.texture.addLayerUpdate(layer);
      this.texture.needsUpdate = true;
    });
  }

  private paint(tile: StyledTile, layer: number, levelOf: (style: number) => number): void {
    const sum = new Float32Array(4 * SIDE * SIDE);
    tile.cells.forEach((cell, index) => {
      const weight = levelOf(tile.styles[index]) / this.scale;
      for (let i = 0; weight > 0 && i < sum.length; i++) sum[i] += weight * cell[i];
    });
    const { width, height } = this.page;
    const length = 4 * Math.min(SIDE, width - tile.x);
    for (let y = 0; y < Math.min(SIDE, height - tile.y); y++) {
      const start = 4 * ((layer * height + tile.y + y) * width + tile.x);
      for (let i = 0; i < length; i++) this.halves[start + i] = toHalf(sum[4 * SIDE * y + i]);
    }
  }
}
