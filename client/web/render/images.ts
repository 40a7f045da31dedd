// The scene's images as textures.
import {
  ClampToEdgeWrapping,
  DataTexture,
  LinearFilter,
  LinearMipmapLinearFilter,
  MirroredRepeatWrapping,
  RepeatWrapping,
  SRGBColorSpace,
} from 'three';
import type { TextureUse, Values } from '../model/items';
import { filteredHalves, toHalf } from './halves';

const WRAPPINGS = { repeat: RepeatWrapping, clamp: ClampToEdgeWrapping, mirror: MirroredRepeatWrapping };
const ANISOTROPY = 8;

/** Its first row is at v = 0, as in glTF. */
export function imageTexture({ width, height, format, pixels }: Values['image']): DataTexture {
  if (format === 'linear') {
    const { floats } = pixels;
    const halves = new Uint16Array(4 * width * height).fill(toHalf(1));
    floats.forEach((value, i) => (halves[i + Math.floor(i / 3)] = toHalf(value)));
    return filteredHalves(new DataTexture(halves, width, height));
  }
  return Object.assign(new DataTexture(pixels.bytes, width, height), {
    colorSpace: SRGBColorSpace,
    generateMipmaps: true,
    minFilter: LinearMipmapLinearFilter,
    magFilter: LinearFilter,
    anisotropy: ANISOTROPY,
    needsUpdate: true,
  });
}

/** A view of an image's texture that shares its pixels. */
export function usedTexture(image: DataTexture, use: TextureUse): DataTexture {
  const { offset: [u, v] = [0, 0], scale: [across, down] = [1, 1], rotation = 0 } = use;
  const [cosine, sine] = [Math.cos(rotation), Math.sin(rotation)];
  const texture = image.clone();
  texture.matrix.set(cosine * across, sine * down, u, -sine * across, cosine * down, v, 0, 0, 1);
  const [wrapS, wrapT] = [WRAPPINGS[use.wrap_s ?? 'repeat'], WRAPPINGS[use.wrap_t ?? 'repeat']];
  return Object.assign(texture, { channel: use.uv_set ?? 0, wrapS, wrapT, matrixAutoUpdate: false });
}
