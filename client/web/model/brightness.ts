// Roughly how much light a lamp or the sky gives, to tell when the exposure hides it.
import { Color } from 'three';
import { peakOf } from './beams';
import type { Item, Values } from './items';
import type { Scene } from './scene';

export const LAMP_DISTANCE = 2; // metres
const SKY_SAMPLES = 4099; // a prime, so that they fall in no column of an image

const skyRadiances = new WeakMap<Values['image'], number>();

/** The mean of each pixel's largest channel. */
function meanRadiance(image: Values['image']): number {
  if (skyRadiances.has(image)) return skyRadiances.get(image)!;
  const { width, height, format, pixels } = image;
  const floats = format === 'linear' ? pixels.floats : undefined;
  const color = new Color();
  let sum = 0;
  for (let sample = 0; sample < SKY_SAMPLES; sample++) {
    const pixel = Math.floor((sample * width * height) / SKY_SAMPLES);
    if (floats) color.fromArray(floats, 3 * pixel);
    else
      color
        .fromArray(pixels.bytes, 4 * pixel)
        .multiplyScalar(1 / 255)
        .convertSRGBToLinear();
    sum += Math.max(color.r, color.g, color.b);
  }
  skyRadiances.set(image, sum / SKY_SAMPLES);
  return sum / SKY_SAMPLES;
}

function lightLux({
  type,
  color,
  intensity,
  profile,
  peak,
  shape,
  radius = 0,
  size = [1, 1],
}: Values['light']): number {
  const strength = intensity * Math.max(...color);
  if (type === 'sun') return strength;
  const area = shape === 'disc' ? Math.PI * radius ** 2 : size[0] * size[1];
  const candela = strength * (type === 'area' ? area : profile ? (peak ?? peakOf(profile)) : 1);
  return Math.min(candela / LAMP_DISTANCE ** 2, type === 'area' ? Math.PI * strength : Infinity);
}

/** The irradiance under the open sky, or at LAMP_DISTANCE in a lamp's beam. It is 0 for all that gives no light. */
export function luxOf(scene: Scene, item: Item): number {
  if (item.kind === 'light') return item.values.mode === 'off' ? 0 : lightLux(item.values);
  if (item.kind !== 'environment') return 0;
  const { color, image: id, intensity } = item.values;
  const image = id === undefined ? undefined : scene.get('image', id);
  return Math.PI * intensity * (image ? meanRadiance(image.values) : Math.max(...color));
}
