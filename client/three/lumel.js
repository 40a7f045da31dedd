// Loads a bake folder into three.js, as `lumel bake` wrote it or as `lumel convert` did.
//
//     scene.add((await loadBake('baked/')).scene);
import * as THREE from 'three';
import { read as readKtx2, VK_FORMAT_BC6H_UFLOAT_BLOCK } from 'three/addons/libs/ktx-parse.module.js';
import { EXRLoader } from 'three/addons/loaders/EXRLoader.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { HDRLoader } from 'three/addons/loaders/HDRLoader.js';

const DEFAULT_ALBEDO = 0.6;
const LARGEST_HALF = 65504;
const SHARPENING = 0.25;
const OUTLIER_VARIANCES = 16;
const TINY = 1e-30;

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status} ${response.statusText}`);
  return response;
}

// Each reader yields a texture with its first row at v = 0, and the factor that makes its values the file's.

// Not every device filters full floats, so a page that is too bright for halves is scaled down.
function floatPage({ data, width, height }, flipY) {
  const factor = Math.max(1, data.reduce((a, b) => Math.max(a, b)) / LARGEST_HALF);
  const halves = Uint16Array.from(data, (value) => THREE.DataUtils.toHalfFloat(Math.min(value / factor, LARGEST_HALF)));
  const texture = new THREE.DataTexture(halves, width, height, THREE.RGBAFormat, THREE.HalfFloatType);
  return [Object.assign(texture, { flipY }), factor];
}

// A 2D canvas would multiply the colours by alpha, so the bytes are read back through WebGL.
async function readRgbm(bytes) {
  const image = await createImageBitmap(new Blob([bytes]), { premultiplyAlpha: 'none', colorSpaceConversion: 'none' });
  const { width, height } = image;
  const gl = new OffscreenCanvas(1, 1).getContext('webgl2');
  const texture = gl.createTexture();
  const pixels = new Uint8Array(4 * width * height);
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
  gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
  gl.getExtension('WEBGL_lose_context').loseContext();
  const data = Float32Array.from(pixels, (value, i) => LARGEST_HALF * (value * pixels[i | 3] / 255 ** 2) ** 2);
  return [floatPage({ data, width, height }, false)[0], 1 / LARGEST_HALF];
}

// KTX2Loader knows no BC6H, and needs a renderer.
function readKtx2Page(bytes, { clean_levels: cleanLevels }) {
  const { vkFormat, pixelWidth: width, pixelHeight: height, levels } = readKtx2(new Uint8Array(bytes));
  const isBc6h = vkFormat === VK_FORMAT_BC6H_UFLOAT_BLOCK;
  const mipmaps = levels.slice(0, cleanLevels).map(({ levelData }, level) => ({
    data: isBc6h ? levelData : new Uint32Array(levelData.slice().buffer),
    width: Math.max(width >> level, 1),
    height: Math.max(height >> level, 1),
  }));
  const texture = isBc6h
    ? new THREE.CompressedTexture(mipmaps, width, height, THREE.RGB_BPTC_UNSIGNED_Format)
    : new THREE.DataTexture(mipmaps[0].data, width, height, THREE.RGBFormat, THREE.UnsignedInt5999Type);
  return [Object.assign(texture, { mipmaps }), 1];
}

const READERS = {
  exr: (bytes) => floatPage(new EXRLoader().setDataType(THREE.FloatType).parse(bytes), true),
  hdr: (bytes) => floatPage(new HDRLoader().setDataType(THREE.FloatType).parse(bytes), false),
  rgbm: readRgbm,
  rgb9e5: readKtx2Page,
  bc6h: readKtx2Page,
};

async function loadPage(folder, page, tsl, { name = 'exr', scale = 1 } = {}) {
  const bytes = await (await download(folder + page.lightmap)).arrayBuffer();
  const [texture, factor] = await READERS[name](bytes, page);
  const minFilter = texture.mipmaps.length > 1 ? THREE.LinearMipmapLinearFilter : THREE.LinearFilter;
  Object.assign(texture, { channel: 1, minFilter, magFilter: THREE.LinearFilter, needsUpdate: true });
  const lightMapNode = tsl ? bicubicNode(tsl, texture) : null;
  return { lightMap: texture, lightMapIntensity: scale * factor, lightMapNode, onBeforeCompile: filterInGlsl };
}

// The look-up of lib/picture/bicubic.c, which explains it. Texels that are no larger than pixels show no stairs, so they
// stay bilinear.
const BICUBIC_GLSL = `
vec4 lumelSplineWeights(float share) {
  vec2 t = vec2(share, 1.0 - share);
  vec2 outer = t * t * t / 6.0, inner = 2.0 / 3.0 - t * t * (1.0 - t / 2.0);
  return vec4(outer.y, inner, outer.x);
}

vec4 lumelBicubic(sampler2D page, vec2 uv) {
  ivec2 size = textureSize(page, 0);
  vec2 place = uv * vec2(size) - 0.5, first = floor(place);
  float smallness = smoothstep(0.5, 1.0, min(length(dFdx(place)), length(dFdy(place))));
  vec4 bilinear = texture(page, uv);
  if (smallness == 1.0) return bilinear;
  vec4 across = lumelSplineWeights(place.x - first.x), down = lumelSplineWeights(place.y - first.y);
  vec3 texels[16], mean = vec3(0.0), peak = vec3(${TINY}), variance = vec3(${TINY}), thirdMoment = vec3(0.0);
  for (int i = 0; i < 16; i++) {
    texels[i] = texelFetch(page, clamp(ivec2(first) + ivec2(i & 3, i >> 2) - 1, ivec2(0), size - 1), 0).rgb;
    mean += across[i & 3] * down[i >> 2] * texels[i];
    peak = max(peak, texels[i]);
  }
  for (int i = 0; i < 16; i++) {
    vec3 deviation = (texels[i] - mean) / peak, weighted = across[i & 3] * down[i >> 2] * deviation * deviation;
    variance += weighted;
    thirdMoment += weighted * deviation;
  }
  vec3 skew = thirdMoment / variance;
  vec3 sharpened = mean - peak * ${SHARPENING} * skew / max(skew * skew / (${OUTLIER_VARIANCES}.0 * variance), 1.0);
  vec3 least = min(min(texels[5], texels[6]), min(texels[9], texels[10]));
  vec3 most = max(max(texels[5], texels[6]), max(texels[9], texels[10]));
  vec3 light = clamp(sharpened, least, most);
  return vec4(mix(light, bilinear.rgb, smallness), 1.0);
}`;

function filterInGlsl(shader) {
  shader.fragmentShader = shader.fragmentShader
    .replace('void main()', `${BICUBIC_GLSL}\nvoid main()`)
    .replace('#include <lights_fragment_maps>', `
      #ifdef USE_LIGHTMAP
        irradiance += lumelBicubic(lightMap, vLightMapUv).rgb * lightMapIntensity;
        #undef USE_LIGHTMAP
      #endif
      $&`);
}

// The same for WebGPURenderer.
function bicubicNode(tsl, page) {
  const { Fn, If, float, ivec2, materialLightMap, materialReference, textureLoad, uv, vec2, vec3 } = tsl;
  const { width, height } = page.image;
  const sum = (terms) => terms.reduce((a, b) => a.add(b));
  const splineWeights = (share) => {
    const outer = (t) => t.mul(t).mul(t).div(6).toVar();
    const inner = (t) => float(2 / 3).sub(t.mul(t).mul(t.div(2).oneMinus())).toVar();
    return [outer(share.oneMinus()), inner(share), inner(share.oneMinus()), outer(share)];
  };
  return Fn(() => {
    const place = uv(1).mul(vec2(width, height)).sub(0.5).toVar();
    const smallness = tsl.smoothstep(0.5, 1, place.dFdx().length().min(place.dFdy().length())).toVar();
    const light = vec3(materialLightMap).toVar();
    If(smallness.lessThan(1), () => {
      const [across, down] = [place.x, place.y].map((along) => splineWeights(along.fract()));
      const weights = down.flatMap((y) => across.map((x) => x.mul(y)));
      const texels = weights.map((_, i) => {
        const at = place.floor().add(vec2((i & 3) - 1, (i >> 2) - 1)).clamp(vec2(0), vec2(width - 1, height - 1));
        return textureLoad(page, ivec2(at)).rgb.toVar();
      });
      const mean = sum(texels.map((texel, i) => texel.mul(weights[i]))).toVar();
      const peak = tsl.max(...texels).max(TINY).toVar();
      const deviations = texels.map((texel) => texel.sub(mean).div(peak));
      const weighted = deviations.map((deviation, i) => deviation.mul(weights[i]).mul(deviation));
      const variance = sum(weighted).add(TINY).toVar();
      const thirdMoment = sum(weighted.map((term, i) => term.mul(deviations[i]))).toVar();
      const skew = thirdMoment.div(variance);
      const fade = skew.mul(skew).div(variance.mul(OUTLIER_VARIANCES)).max(1);
      const inner = [5, 6, 9, 10].map((i) => texels[i]);
      const sharpened = mean.sub(peak.mul(SHARPENING).mul(skew).div(fade));
      const bounded = sharpened.clamp(tsl.min(...inner), tsl.max(...inner));
      light.assign(tsl.mix(bounded.mul(materialReference('lightMapIntensity', 'float')), light, smallness));
    });
    return light;
  })();
}

// Instances share a geometry, but each has a place of its own in the page.
function placeGeometry(shared, { scale, offset }) {
  const geometry = new THREE.BufferGeometry().setIndex(shared.index);
  const { attributes, morphAttributes, morphTargetsRelative } = shared;
  const places = new THREE.Float32BufferAttribute(2 * attributes.uv1.count, 2);
  for (let i = 0; i < places.count; i++) {
    places.setXY(i, attributes.uv1.getX(i) * scale[0] + offset[0], attributes.uv1.getY(i) * scale[1] + offset[1]);
  }
  return Object.assign(geometry, { attributes: { ...attributes, uv1: places }, morphAttributes, morphTargetsRelative });
}

function applyPages({ scene, parser }, pages) {
  const materials = new Map();
  const isNode = (object) => parser.associations.get(object)?.nodes !== undefined;
  scene.traverse((mesh) => {
    // A node with several primitives becomes a group of meshes.
    const place = (isNode(mesh) ? mesh : mesh.parent)?.userData.lumel_lightmap;
    if (!mesh.isMesh || !place || mesh.material.isMeshBasicMaterial) return;
    const key = `${mesh.material.uuid} ${place.page}`;
    if (!materials.has(key)) {
      const material = Object.assign(mesh.material.clone(), pages[place.page]);
      // glTF's default material is a white metal, which a light map would leave black.
      if (parser.associations.get(mesh.material)?.materials === undefined) {
        Object.assign(material, { metalness: 0 }).color.setScalar(DEFAULT_ALBEDO);
      }
      materials.set(key, material);
    }
    mesh.material = materials.get(key);
    mesh.geometry = placeGeometry(mesh.geometry, place);
  });
}

// Only a light whose direct part was left out of the bake may shine.
function hideBakedLights({ scene }, settings) {
  scene.traverse((object) => {
    if (!object.isLight) return;
    const mode = object.userData.lumel_mode ?? object.parent.userData.lumel_mode ?? 'baked';
    if (mode === 'off' || (mode === 'baked' && !settings.indirect_only)) object.layers.disableAll();
  });
}

// Yields GLTFLoader's result, with `manifest` (bake.json) and `exposure`, a toneMappingExposure that suits the light.
export async function loadBake(url, gltfLoader = new GLTFLoader()) {
  const folder = url.endsWith('/') ? url : `${url}/`;
  const manifest = await (await download(`${folder}bake.json`)).json();
  // A page that draws with WebGL alone need not have three.js's nodes in its import map.
  const tsl = THREE.TSL ?? (await import('three/webgpu').catch(() => null))?.TSL;
  const [gltf, ...pages] = await Promise.all([
    gltfLoader.loadAsync(`${folder}scene.glb`),
    ...manifest.pages.map((page) => loadPage(folder, page, tsl, manifest.encoding)),
  ]);
  applyPages(gltf, pages);
  hideBakedLights(gltf, manifest.settings);
  return Object.assign(gltf, { manifest, exposure: Math.PI / (manifest.white || Math.PI) });
}
