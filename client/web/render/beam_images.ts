// The profiles and maps of live lamps, resampled to one size so that a single sampler serves them all.
import { Color, DataArrayTexture, MathUtils } from 'three';
import { peakOf } from '../model/beams';
import type { Profile, Values } from '../model/items';
import { filteredHalves, toHalf } from './halves';

const SIDE = 256;

export type BeamSource = Profile | Values['image'];

type Sampler = (u: number, v: number) => number[];

function profileSampler(profile: Profile): Sampler {
  const {
    rows,
    columns,
    candela: { floats },
  } = profile;
  const peak = peakOf(profile);
  return (u, v) => {
    const [row, column] = [v * (rows - 1), u * columns];
    const [top, left] = [Math.floor(row), Math.floor(column)];
    const along = (at: number) =>
      MathUtils.lerp(floats[at * columns + left], floats[at * columns + ((left + 1) % columns)], column - left);
    return Array<number>(3).fill(MathUtils.lerp(along(top), along(top + 1), row - top) / peak);
  };
}

function imageSampler({ width, height, format, pixels }: Values['image']): Sampler {
  const floats = format === 'linear' ? pixels.floats : undefined;
  const color = new Color();
  return (u, v) => {
    const pixel = Math.floor(v * height) * width + Math.floor(u * width);
    if (floats) return color.fromArray(floats, 3 * pixel).toArray();
    return color
      .fromArray(pixels.bytes, 4 * pixel)
      .multiplyScalar(1 / 255)
      .convertSRGBToLinear()
      .toArray();
  };
}

/** A layer for each source. */
export function beamImages(sources: BeamSource[]): DataArrayTexture {
  const depth = Math.max(sources.length, 1);
  const halves = new Uint16Array(4 * SIDE * SIDE * depth);
  sources.forEach((source, layer) => {
    const sample = 'candela' in source ? profileSampler(source) : imageSampler(source);
    for (let i = 0; i < SIDE * SIDE; i++) {
      const color = sample(((i % SIDE) + 0.5) / SIDE, (Math.floor(i / SIDE) + 0.5) / SIDE);
      halves.set(color.map(toHalf), 4 * (layer * SIDE * SIDE + i));
    }
  });
  return filteredHalves(new DataArrayTexture(halves, SIDE, SIDE, depth));
}
