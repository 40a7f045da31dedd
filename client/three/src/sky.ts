// The sky that the scene was baked under.
import * as THREE from 'three';
import type { GLTF } from 'three/addons/loaders/GLTFLoader.js';
import type { Triple } from '../lumel.js';
import { halfTexture, type Pixels, readExr, readPng } from './images';

const PNG_FIRST_BYTE = 0x89;
const PLAIN_HEIGHT = 4; // pixels

interface SkyExtras {
  lumel_sky?: Triple | { bufferView: number };
  lumel_sky_color?: Triple;
  lumel_sky_intensity?: number;
  lumel_sky_rotation?: number;
}

export interface Sky {
  background: THREE.Texture;
  backgroundIntensity: number;
  rotation: number;
}

async function skyPixels({ parser }: GLTF, given: NonNullable<SkyExtras['lumel_sky']>): Promise<Pixels> {
  if (Array.isArray(given)) {
    // A background that is a Color would not be exposed or tone-mapped in WebGL.
    const [width, height] = [2 * PLAIN_HEIGHT, PLAIN_HEIGHT];
    return { data: Float32Array.from({ length: 4 * width * height }, (_, i) => given[i % 4] ?? 1), width, height };
  }
  const bytes = (await parser.getDependency('bufferView', given.bufferView)) as ArrayBuffer;
  if (new Uint8Array(bytes)[0] !== PNG_FIRST_BYTE) return readExr(bytes);
  const color = new THREE.Color();
  return readPng(bytes, (value) => color.setScalar(value).convertSRGBToLinear().r);
}

export async function loadSky(gltf: GLTF): Promise<Sky | undefined> {
  const extras = gltf.scene.userData as SkyExtras;
  const given = extras.lumel_sky ?? extras.lumel_sky_color;
  if (!given) return undefined;
  const { texture, scale } = halfTexture(await skyPixels(gltf, given));
  return {
    background: Object.assign(texture, { mapping: THREE.EquirectangularReflectionMapping, flipY: true }),
    backgroundIntensity: scale * (extras.lumel_sky_intensity ?? 1),
    rotation: extras.lumel_sky_rotation ?? 0,
  };
}

export function showSky(sky: Sky, scene: THREE.Scene, level: number): void {
  scene.background = sky.background;
  scene.backgroundIntensity = level * sky.backgroundIntensity;
  scene.backgroundRotation.set(0, sky.rotation, 0);
}
