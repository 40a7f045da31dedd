// Decodes the images of a bake, and makes textures of them.
import * as THREE from 'three';
import { read as readKtx2, VK_FORMAT_BC6H_UFLOAT_BLOCK } from 'three/addons/libs/ktx-parse.module.js';
import { EXRLoader } from 'three/addons/loaders/EXRLoader.js';
import { HDRLoader } from 'three/addons/loaders/HDRLoader.js';

export const LARGEST_HALF = 65504;

/** RGBA, with the first row on top. */
export interface Pixels {
  data: Float32Array;
  width: number;
  height: number;
}

/** A texture with its first row at v = 0, and the factor that makes its values the file's. */
export interface Scaled {
  texture: THREE.Texture;
  scale: number;
}

export function readExr(bytes: ArrayBuffer): Pixels {
  const { data: upsideDown, width, height } = new EXRLoader().setDataType(THREE.FloatType).parse(bytes) as Pixels;
  const data = new Float32Array(upsideDown.length);
  const row = 4 * width;
  for (let y = 0; y < height; y++) data.set(upsideDown.subarray(y * row, (y + 1) * row), (height - 1 - y) * row);
  return { data, width, height };
}

/** Calls `read` with a WebGL context of its own, which has a framebuffer and a texture bound. */
function withContext<T>(read: (gl: WebGL2RenderingContext) => T): T {
  const gl = new OffscreenCanvas(1, 1).getContext('webgl2')!;
  try {
    gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
    const target = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, target);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, target, 0);
    return read(gl);
  } finally {
    gl.getExtension('WEBGL_lose_context')?.loseContext();
  }
}

/** `decode` gets each byte and its pixel's alpha, from 0 to 1. A 2D canvas would multiply the colours by alpha. */
export async function readPng(bytes: ArrayBuffer, decode: (value: number, alpha: number) => number): Promise<Pixels> {
  const image = await createImageBitmap(new Blob([bytes]), { premultiplyAlpha: 'none', colorSpaceConversion: 'none' });
  const { width, height } = image;
  const raw = new Uint8Array(4 * width * height);
  withContext((gl) => {
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
    gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, raw);
  });
  return { data: new Float32Array(raw).map((value, i) => decode(value / 255, raw[i | 3] / 255)), width, height };
}

// KTX2Loader knows no BC6H, and needs a renderer.
function ktx2Levels(bytes: ArrayBuffer, count: number) {
  const { vkFormat, pixelWidth, pixelHeight, levels } = readKtx2(new Uint8Array(bytes));
  const isBc6h = vkFormat === VK_FORMAT_BC6H_UFLOAT_BLOCK;
  const mipmaps = levels
    .slice(0, count)
    .map(({ levelData }, level) => ({
      data: isBc6h ? levelData : new Uint32Array(levelData.slice().buffer),
      width: Math.max(pixelWidth >> level, 1),
      height: Math.max(pixelHeight >> level, 1),
    }));
  return { isBc6h, mipmaps };
}

/** Draws the bound texture into the framebuffer, texel for texel. */
function drawCopy(gl: WebGL2RenderingContext, width: number, height: number): void {
  const program = gl.createProgram();
  const sources = {
    [gl.VERTEX_SHADER]: 'void main() { gl_Position = vec4(4 * ivec2(gl_VertexID & 1, gl_VertexID >> 1) - 1, 0, 1); }',
    [gl.FRAGMENT_SHADER]: `uniform highp sampler2D image;
      out highp vec4 color;
      void main() { color = texelFetch(image, ivec2(gl_FragCoord), 0); }`,
  };
  for (const [stage, source] of Object.entries(sources)) {
    const shader = gl.createShader(Number(stage))!;
    gl.shaderSource(shader, `#version 300 es\n${source}`);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  gl.viewport(0, 0, width, height);
  gl.drawArrays(gl.TRIANGLES, 0, 3);
}

/** The GPU does the decoding. */
function decodeKtx2(bytes: ArrayBuffer): Pixels {
  const { isBc6h, mipmaps } = ktx2Levels(bytes, 1);
  const { data: packed, width, height } = mipmaps[0];
  const data = new Float32Array(4 * width * height);
  withContext((gl) => {
    const bptc = gl.getExtension('EXT_texture_compression_bptc');
    if (!gl.getExtension('EXT_color_buffer_float') || (isBc6h && !bptc)) {
      throw new Error('this device cannot decode the KTX2 sheets of styles; convert the bake to hdr or rgbm');
    }
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32F, width, height, 0, gl.RGBA, gl.FLOAT, null);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    if (isBc6h) {
      gl.compressedTexImage2D(gl.TEXTURE_2D, 0, bptc!.COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT_EXT, width, height, 0, packed);
    } else {
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGB9_E5, width, height, 0, gl.RGB, gl.UNSIGNED_INT_5_9_9_9_REV, packed);
    }
    drawCopy(gl, width, height);
    gl.readPixels(0, 0, width, height, gl.RGBA, gl.FLOAT, data);
  });
  return { data, width, height };
}

/** An image of light in a folder's encoding, before that encoding's scale. */
export async function readLight(bytes: ArrayBuffer, encoding = 'exr'): Promise<Pixels> {
  if (encoding === 'exr') return readExr(bytes);
  if (encoding === 'hdr') return new HDRLoader().setDataType(THREE.FloatType).parse(bytes) as Pixels;
  if (encoding === 'rgbm') return readPng(bytes, (value, alpha) => (value * alpha) ** 2);
  return decodeKtx2(bytes);
}

export function toHalf(value: number): number {
  return THREE.DataUtils.toHalfFloat(Math.min(value, LARGEST_HALF));
}

export function filtered<T extends THREE.Texture>(texture: T): T {
  const minFilter = texture.mipmaps.length > 1 ? THREE.LinearMipmapLinearFilter : THREE.LinearFilter;
  return Object.assign(texture, { minFilter, magFilter: THREE.LinearFilter, needsUpdate: true });
}

/** Not every device filters full floats, so the values are divided by `scale`, or by what makes them fit. */
export function halfTexture({ data, width, height }: Pixels, scale?: number): Scaled {
  scale ??= data.reduce((a, b) => Math.max(a, b), LARGEST_HALF) / LARGEST_HALF;
  const halves = new Uint16Array(data.length);
  for (let i = 0; i < data.length; i++) halves[i] = toHalf(data[i] / scale);
  const texture = new THREE.DataTexture(halves, width, height, THREE.RGBAFormat, THREE.HalfFloatType);
  return { texture: filtered(texture), scale };
}

/** KTX2 goes to the GPU as it is, with `levelCount` levels. */
export async function lightTexture(bytes: ArrayBuffer, encoding?: string, levelCount = 1): Promise<Scaled> {
  if (encoding !== 'bc6h' && encoding !== 'rgb9e5') {
    return halfTexture(await readLight(bytes, encoding), encoding === 'rgbm' ? 1 / LARGEST_HALF : undefined);
  }
  const { isBc6h, mipmaps } = ktx2Levels(bytes, levelCount);
  const { data, width, height } = mipmaps[0];
  const texture = isBc6h
    ? new THREE.CompressedTexture(mipmaps, width, height, THREE.RGB_BPTC_UNSIGNED_Format)
    : new THREE.DataTexture(data, width, height, THREE.RGBFormat, THREE.UnsignedInt5999Type);
  return { texture: filtered(Object.assign(texture, { mipmaps })), scale: 1 };
}
