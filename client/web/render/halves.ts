// Half floats, which every device can filter.
import { DataUtils, HalfFloatType, LinearFilter, type Texture } from 'three';

export const LARGEST_HALF = 65504;

/** Indexed by a half's bits. */
export const HALF_VALUES = Float32Array.from({ length: 1 << 16 }, (_, bits) => DataUtils.fromHalfFloat(bits));

export function toHalf(value: number): number {
  return DataUtils.toHalfFloat(Math.min(value, LARGEST_HALF));
}

export function filteredHalves<Made extends Texture>(texture: Made): Made {
  return Object.assign(texture, {
    type: HalfFloatType,
    minFilter: LinearFilter,
    magFilter: LinearFilter,
    needsUpdate: true,
  });
}
