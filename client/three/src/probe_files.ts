// Reads the probes from probes.bin, or else from probes.json.
import type { GridEntry } from '../lumel.js';
import type { Folder } from './folder';

export const PROBE_FLOATS = 27;
export const VISIBILITY_WORDS = 48;

const MAGIC = 'LUMELPRB';
const VERSION = 1;
const HEADER_BYTES = 16; // of the file, and of each chunk
const WORD_BYTES = 4;

export interface Grid extends GridEntry {
  valid: ArrayLike<number | boolean>;
  sh: ArrayLike<number>;
  styles?: { style: number; probes: ArrayLike<number>; sh: ArrayLike<number> }[];
  /** Of the probes that have a surface in sight. */
  visibility?: { probes: Uint32Array; words: Uint32Array };
}

export const probeCount = ({ counts }: GridEntry): number => counts[0] * counts[1] * counts[2];

/** Yields nothing for a later version. */
function decode(bytes: ArrayBuffer, entries: GridEntry[], url: string): Grid[] | undefined {
  const damaged = () => new Error(`${url} is damaged, or belongs to another bake`);
  const text = (at: number, length: number) => String.fromCharCode(...new Uint8Array(bytes, at, length));
  if (bytes.byteLength < HEADER_BYTES || text(0, MAGIC.length) !== MAGIC) throw damaged();
  const [version, words] = new Uint32Array(bytes, MAGIC.length, 2);
  if (version > VERSION) return undefined;
  if (words * WORD_BYTES !== bytes.byteLength) throw damaged();

  const grids = entries.map((entry): Grid => ({ ...entry, valid: [], sh: [], styles: [] }));
  for (let at = HEADER_BYTES; at < bytes.byteLength; ) {
    const [, number, style, size] = new Uint32Array(bytes, at, HEADER_BYTES / WORD_BYTES);
    const [tag, grid, start] = [text(at, WORD_BYTES), grids[number], at + HEADER_BYTES];
    if (!grid || start + size > bytes.byteLength) throw damaged();
    if (tag === 'VALD') grid.valid = new Uint8Array(bytes, start, size);
    if (tag === 'COEF') grid.sh = new Float32Array(bytes, start, size / WORD_BYTES);
    if (tag === 'STYL') {
      const probes = new Uint32Array(bytes, start, size / WORD_BYTES / (1 + PROBE_FLOATS));
      const sh = new Float32Array(bytes, start + probes.byteLength, probes.length * PROBE_FLOATS);
      grid.styles!.push({ style, probes, sh });
    }
    if (tag === 'VISI') {
      const probes = new Uint32Array(bytes, start, size / WORD_BYTES / (1 + VISIBILITY_WORDS));
      if (probes.some((probe) => probe >= probeCount(grid))) throw damaged();
      const words = new Uint32Array(bytes, start + probes.byteLength, probes.length * VISIBILITY_WORDS);
      grid.visibility = { probes, words };
    }
    at = start + Math.ceil(size / WORD_BYTES) * WORD_BYTES;
  }
  if (grids.some((grid) => grid.sh.length !== probeCount(grid) * PROBE_FLOATS)) throw damaged();
  return grids;
}

export async function loadGrids(folder: Folder): Promise<Grid[]> {
  const { grids: entries, binary_probes: name } = folder.manifest;
  if (entries.length === 0) return [];
  const grids = name ? decode(await folder.bytes(name), entries, folder.url + name) : undefined;
  return grids ?? (await folder.json<{ grids: Grid[] }>('probes.json')).grids;
}
