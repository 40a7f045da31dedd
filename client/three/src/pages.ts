// The pages of the light map, with their styles and their directional layers.
import type { Texture } from 'three';
import type { PageEntry } from '../lumel.js';
import type { Folder } from './folder';
import { halfTexture, lightTexture, readExr, readPng, type Scaled } from './images';
import { loadStyledTiles, StyledLayers } from './styled_layers';
import type { Styles } from './styles';

export interface Page extends Scaled {
  width: number;
  height: number;
  directional?: Texture;
  styled?: StyledLayers;
}

async function loadDirectional(folder: Folder, name: string): Promise<Texture> {
  const bytes = await folder.bytes(name);
  return halfTexture(folder.manifest.encoding ? await readPng(bytes, (value) => 2 * value - 1) : readExr(bytes))
    .texture;
}

async function loadPage(folder: Folder, entry: PageEntry): Promise<Page> {
  const { encoding } = folder.manifest;
  const [{ texture, scale }, directional] = await Promise.all([
    folder.bytes(entry.lightmap).then((bytes) => lightTexture(bytes, encoding?.name, entry.clean_levels)),
    entry.directional ? loadDirectional(folder, entry.directional) : undefined,
  ]);
  texture.channel = 1;
  return { texture, scale: scale * (encoding?.scale ?? 1), width: entry.width, height: entry.height, directional };
}

export async function loadPages(folder: Folder, styles: Styles): Promise<Page[]> {
  const entries = folder.manifest.pages;
  const [tiles, ...pages] = await Promise.all([
    loadStyledTiles(folder),
    ...entries.map((entry) => loadPage(folder, entry)),
  ]);
  pages.forEach((page, number) => {
    const own = tiles.filter((tile) => tile.page === number);
    if (own.length > 0) page.styled = new StyledLayers(entries[number], page.scale, own, styles);
  });
  return pages;
}
