// The shape of a light's beam.
import type { Profile, Values } from './items';
import type { Scene } from './scene';

const WIDEST_FRAME = 1.57;

/** Half the sides of an area light; or of the rectangle that a projector or a map fills, a metre away. */
export function extentOf(scene: Scene, light: Values['light']): [number, number] {
  const { type, shape, radius = 0, size = [1, 1], angle, outer, aspect, map } = light;
  if (type === 'area') return shape === 'disc' ? [radius, radius] : [size[0] / 2, size[1] / 2];
  const image = map === undefined ? undefined : scene.get('image', map)?.values;
  const height = Math.tan(Math.min(outer ?? angle ?? 0, WIDEST_FRAME));
  return [height * (aspect || (image ? image.width / image.height : 1)), height];
}

/** The candela of a profile in its brightest direction. */
export function peakOf({ candela }: Profile): number {
  return candela.floats.reduce((a, b) => Math.max(a, b));
}

/** The lights whose direct part is left out of the bake, for an engine to draw. */
export function isLive(scene: Scene, { mode }: Values['light']): boolean {
  return mode === 'indirect' || (mode === 'baked' && scene.only('settings').values.indirect_only);
}
