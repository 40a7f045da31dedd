// Every grid of probes, with its styles mixed, in one texture of floats that the shaders read by index.
//
// It starts with GRID_TEXELS for each grid: position and the number of its first probe; size and intensity; spacing and
// falloff; counts; rotation. A probe is PROBE_TEXELS, one for each coefficient. A second texture has what each probe sees.
import * as THREE from 'three';
import { type Grid, PROBE_FLOATS, probeCount, VISIBILITY_WORDS } from './probe_files';
import { STATIC, type Styles } from './styles';

export const TEXTURE_WIDTH = 2048;
export const GRID_TEXELS = 5;
export const PROBE_TEXELS = 9;
export const VISIBILITY_TEXELS = VISIBILITY_WORDS / 4;

const volume = ({ size }: Grid) => size[0] * size[1] * size[2];
const turnOf = ({ rotation }: Grid) => new THREE.Quaternion().fromArray(rotation ?? [0, 0, 0, 1]).normalize();

function spacing({ size, counts, placement }: Grid): number[] {
  return counts.map((count, axis) => size[axis] / (placement === 'centres' || count === 1 ? count : count - 1));
}

function visibilityTexture(grids: Grid[], isPlain: boolean): THREE.DataTexture {
  const total = grids.reduce((sum, grid) => sum + probeCount(grid), 0);
  const height = Math.ceil((total * VISIBILITY_TEXELS) / TEXTURE_WIDTH);
  const all = new Uint32Array(4 * TEXTURE_WIDTH * height);
  let first = 0;
  for (const grid of isPlain ? [] : grids) {
    grid.visibility?.probes.forEach((probe, i) => {
      const words = grid.visibility!.words.subarray(VISIBILITY_WORDS * i, VISIBILITY_WORDS * (i + 1));
      all.set(words, VISIBILITY_WORDS * (first + probe));
    });
    first += probeCount(grid);
  }
  const texture = new THREE.DataTexture(all, TEXTURE_WIDTH, height, THREE.RGBAIntegerFormat, THREE.UnsignedIntType);
  return Object.assign(texture, { needsUpdate: true });
}

export class Probes {
  readonly visibility: THREE.DataTexture;
  readonly texture: THREE.DataTexture;
  /** In order of preference, so a point uses the first of those that are nearest to it. */
  readonly grids: Grid[];
  private readonly floats: Float32Array;

  constructor(grids: Grid[], styles: Styles, isPlain: boolean) {
    this.grids = [...grids].sort((a, b) => b.priority - a.priority || volume(a) - volume(b));
    const texels = grids.reduce((sum, grid) => sum + GRID_TEXELS + PROBE_TEXELS * probeCount(grid), 0);
    const height = Math.ceil(texels / TEXTURE_WIDTH);
    this.floats = new Float32Array(4 * TEXTURE_WIDTH * height);
    this.texture = new THREE.DataTexture(this.floats, TEXTURE_WIDTH, height, THREE.RGBAFormat, THREE.FloatType);
    this.visibility = visibilityTexture(this.grids, isPlain);
    let next = 0;
    this.grids.forEach((grid, number) => {
      const { position, size, intensity, falloff, counts } = grid;
      const first = GRID_TEXELS * grids.length + PROBE_TEXELS * next;
      const header = [
        ...position,
        next,
        ...size,
        intensity,
        ...spacing(grid),
        falloff,
        ...counts,
        0,
        ...turnOf(grid).toArray(),
      ];
      this.floats.set(header, 4 * GRID_TEXELS * number);
      next += probeCount(grid);
      styles.follow((values, hasChanged) => {
        if (hasChanged(STATIC) || grid.styles?.some(({ style }) => hasChanged(style))) this.mix(grid, first, values);
      });
    });
  }

  /** The place of the probe nearest to a point, of those that are not buried. */
  nearest(point: THREE.Vector3): THREE.Vector3 | undefined {
    let [best, least]: [THREE.Vector3 | undefined, number] = [undefined, Infinity];
    for (const grid of this.grids) {
      const { position, counts } = grid;
      const [steps, turn, middle] = [spacing(grid), turnOf(grid), new THREE.Vector3(...position)];
      for (let probe = 0; probe < probeCount(grid); probe++) {
        const cell = [probe, probe / counts[0], probe / (counts[0] * counts[1])];
        const along = (axis: number) => (Math.floor(cell[axis]) % counts[axis]) - (counts[axis] - 1) / 2;
        const place = new THREE.Vector3(...steps.map((step, axis) => along(axis) * step));
        place.applyQuaternion(turn).add(middle);
        if (grid.valid[probe] && place.distanceTo(point) < least) [best, least] = [place, place.distanceTo(point)];
      }
    }
    return best;
  }

  private mix(grid: Grid, first: number, values: number[]): void {
    const floats = this.floats.subarray(4 * first, 4 * (first + PROBE_TEXELS * probeCount(grid))).fill(0);
    const add = (probe: number, sh: ArrayLike<number>, source: number, weight: number) => {
      for (let i = 0, to = 4 * PROBE_TEXELS * probe; i < PROBE_FLOATS; i++, to += i % 3 ? 1 : 2) {
        floats[to] += weight * sh[PROBE_FLOATS * source + i];
      }
    };
    for (let probe = 0; probe < probeCount(grid); probe++) add(probe, grid.sh, probe, values[STATIC]);
    for (const { style, probes, sh } of grid.styles ?? []) {
      for (let i = 0; values[style] > 0 && i < probes.length; i++) add(probes[i], sh, i, values[style]);
    }
    this.texture.needsUpdate = true;
  }
}
