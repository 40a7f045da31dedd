// The light map's pages on the GPU. Tiles go up one by one as they change.
// Steady styles are summed here when a switch moves; those with loops get layers, so animating them uploads nothing.
import { Box2, DataArrayTexture, DataTexture, Vector2, Vector3, type WebGLRenderer } from 'three';
import type { BakedLight, PageLight, Tile } from '../model/baked_light';
import type { StyleMix } from '../model/styles';
import { type Size, TILE_SIDE } from '../wire/messages';
import { Cache } from './cache';
import { filteredHalves, HALF_VALUES, toHalf } from './halves';

const LAYERS_WITH_LOOPS = 4;
const TILE_VALUES = TILE_SIDE * TILE_SIDE * 4;
const NO_LIGHT = new Uint16Array(TILE_VALUES);

/** The steady levels by style; a style with a loop has none. */
type Levels = (number | undefined)[];

/** The halves of `weight` times the weighted sum of the layers, with the alpha of layer 0. */
function blend(tile: Tile, weightOf: (style: number) => number): Uint16Array {
  const terms = [...tile.layers].map(([style, { scale, halves }]) => ({ halves, weight: weightOf(style) * scale }));
  const lit = terms.filter(({ weight }) => weight > 0);
  const base = tile.layers.get(0)?.halves ?? NO_LIGHT;
  if (lit.length === 1 && lit[0].weight === 1 && lit[0].halves === base) return base;
  const sum = new Float32Array(TILE_VALUES);
  for (const { halves, weight } of lit) {
    for (let i = 0; i < TILE_VALUES; i++) sum[i] += weight * HALF_VALUES[halves[i]];
  }
  return base.map((half, i) => (i % 4 === 3 ? half : toHalf(sum[i])));
}

export class PageTexture {
  readonly uniforms = { page: { value: null as DataArrayTexture | null }, pageScale: { value: 1 } };
  private levels: Levels = [];

  constructor(
    readonly size: Size,
    private readonly light: PageLight,
  ) {}

  dispose(): void {
    this.uniforms.page.value?.dispose();
  }

  update(renderer: WebGLRenderer, levels: Levels): void {
    const { tiles, changed } = this.light;
    if (levels !== this.levels) {
      const isSwitched = (style: number) => levels[style] !== this.levels[style];
      for (const tile of tiles.values()) if ([...tile.layers.keys()].some(isSwitched)) changed.add(tile);
      this.levels = levels;
    }
    if (changed.size === 0 && this.uniforms.page.value) return;
    const stale = this.reshape() ? tiles.values() : changed;
    for (const tile of stale) this.upload(renderer, tile);
    changed.clear();
  }

  /** Makes a new texture if the light needs other layers or another scale. True if it did. */
  private reshape(): boolean {
    let [depth, scale] = [1, 1];
    for (const tile of this.light.tiles.values()) {
      for (const [style, layer] of tile.layers) {
        if (this.levels[style] === undefined) depth = LAYERS_WITH_LOOPS;
        scale = Math.max(scale, 2 ** Math.ceil(Math.log2(layer.scale)));
      }
    }
    const { page, pageScale } = this.uniforms;
    if (page.value?.image.depth === depth && pageScale.value === scale) return false;
    this.dispose();
    page.value = filteredHalves(new DataArrayTexture(null, this.size.width, this.size.height, depth));
    page.value.source.dataReady = false;
    pageScale.value = scale;
    return true;
  }

  private upload(renderer: WebGLRenderer, tile: Tile): void {
    const texture = this.uniforms.page.value!;
    const [x, y] = [tile.x * TILE_SIDE, tile.y * TILE_SIDE];
    const inside = new Vector2(this.size.width - x, this.size.height - y).clampScalar(0, TILE_SIDE);
    if (inside.x === 0 || inside.y === 0) return;
    for (let layer = 0; layer < texture.image.depth; layer++) {
      const level = (style: number) => (layer === 0 ? (this.levels[style] ?? 0) : Number(style === layer));
      const halves = blend(tile, (style) => level(style) / this.uniforms.pageScale.value);
      const source = new DataTexture(halves, TILE_SIDE, TILE_SIDE);
      renderer.copyTextureToTexture(source, texture, new Box2(new Vector2(), inside), new Vector3(x, y, layer));
    }
  }
}

export class PageTextures {
  pages: PageTexture[] = [];
  private readonly cache = new Cache<PageTexture>();
  private levels: Levels = [];

  update(renderer: WebGLRenderer, light: BakedLight, mix: StyleMix): void {
    const levels = light.styles.map((name, number) => (mix.hasLoop(number) ? undefined : mix.level(name)));
    if (levels.join() !== this.levels.join()) this.levels = levels;
    this.pages = light.layout.pages.map((size, number) => {
      const page = light.page(number);
      return this.cache.obtain(`${number}`, [page, size.width, size.height], () => new PageTexture(size, page));
    });
    this.cache.sweep();
    for (const page of this.pages) page.update(renderer, this.levels);
  }
}
