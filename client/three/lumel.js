// Loads a Lumel bake into three.js. `make three` writes this file from client/three/src.

// client/three/src/index.ts
import * as THREE10 from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

// client/three/src/details.ts
import * as THREE6 from "three";

// client/three/src/level.ts
import * as THREE5 from "three";

// client/three/src/lighting.ts
import * as THREE4 from "three";

// client/three/shaders/bicubic.glsl
var bicubic_default = "// The look-up of lib/picture/bicubic.c, which explains it. The loader and the browser editor share this file.\n\n// Whoever includes it defines this. The texel may lie off the page, and `weight` is passed on.\nvec3 lumelTexel(ivec2 texel, float weight);\n\nvec4 lumelSplineWeights(float share) {\n  vec2 t = vec2(share, 1.0 - share);\n  vec2 outer = t * t * t / 6.0, inner = 2.0 / 3.0 - t * t * (1.0 - t / 2.0);\n  return vec4(outer.y, inner, outer.x);\n}\n\n// `place` is in texels from the middle of the first.\nvec3 lumelBicubic(vec2 place, float weight) {\n  const float SHARPENING = 0.25, OUTLIER_VARIANCES = 16.0, TINY = 1e-30;\n  vec4 across = lumelSplineWeights(fract(place.x)), down = lumelSplineWeights(fract(place.y));\n  vec3 texels[16], mean = vec3(0.0), peak = vec3(TINY), variance = vec3(TINY), thirdMoment = vec3(0.0);\n  for (int i = 0; i < 16; i++) {\n    texels[i] = lumelTexel(ivec2(floor(place)) + ivec2(i & 3, i >> 2) - 1, weight);\n    mean += across[i & 3] * down[i >> 2] * texels[i];\n    peak = max(peak, texels[i]);\n  }\n  for (int i = 0; i < 16; i++) {\n    vec3 deviation = (texels[i] - mean) / peak, weighted = across[i & 3] * down[i >> 2] * deviation * deviation;\n    variance += weighted;\n    thirdMoment += weighted * deviation;\n  }\n  vec3 skew = thirdMoment / variance;\n  vec3 sharpened = mean - peak * SHARPENING * skew / max(skew * skew / (OUTLIER_VARIANCES * variance), 1.0);\n  vec3 least = min(min(texels[5], texels[6]), min(texels[9], texels[10]));\n  vec3 most = max(max(texels[5], texels[6]), max(texels[9], texels[10]));\n  return clamp(sharpened, least, most);\n}\n\n// Refines a bilinear look-up. Texels that are no larger than pixels show no stairs, so they keep it.\nvec3 lumelFilter(vec3 bilinear, vec2 place, float weight) {\n  float smallness = smoothstep(0.5, 1.0, min(length(dFdx(place)), length(dFdy(place))));\n  if (smallness >= 1.0) return bilinear;\n  return mix(lumelBicubic(place, weight), bilinear, smallness);\n}\n";

// client/three/shaders/probes.glsl
var probes_default = "// The look-up of lib/runtime/probe_visibility.h, which explains it. The loader and the browser editor share this file.\nuniform highp usampler2D lumelVisibility; // the probes' records as they are stored, in 12 texels each\n\nstruct LumelGrid {\n  vec3 middle, spacing, counts;\n  vec4 rotation;\n  int first; // the number of its first probe\n};\n\nconst float LUMEL_FADE = 0.02, LUMEL_SEARCH = 1.4, LUMEL_AMPLE_WEIGHT = 0.1, LUMEL_LEAST_WEIGHT = 1e-10;\n\n// Whoever includes this file defines it.\nvec3 lumelCoefficient(int probe, int number);\n\n// The irradiance from one probe, before it is clamped.\nvec3 lumelProbe(int probe, vec3 n) {\n  vec3 band1 = 1.023328 * n.yzx, pairs = 0.858086 * n.xyx * n.yzz;\n  float weights[9] = float[](0.886227, band1.x, band1.y, band1.z, pairs.x, pairs.y,\n    0.247708 * (3.0 * n.z * n.z - 1.0), pairs.z, 0.429043 * (n.x * n.x - n.y * n.y));\n  vec3 sum = vec3(0.0);\n  for (int i = 0; i < 9; i++) sum += weights[i] * lumelCoefficient(probe, i);\n  return sum;\n}\n\n// Undoes a rotation.\nvec3 lumelTurnBack(vec4 rotation, vec3 vector) {\n  return vector + 2.0 * cross(rotation.xyz, cross(rotation.xyz, vector) - rotation.w * vector);\n}\n\nuvec4 lumelVisibilityTexel(int probe, int number) {\n  int index = 12 * probe + number, width = textureSize(lumelVisibility, 0).x;\n  return texelFetch(lumelVisibility, ivec2(index % width, index / width), 0);\n}\n\nuint lumelMask(int probe, vec2 vertex) {\n  int index = int(vertex.x + 5.0) + 11 * int(vertex.y + 5.0);\n  return lumelVisibilityTexel(probe, 4 + index / 16)[index / 4 % 4] >> 8 * (index % 4) & 255u;\n}\n\n// The share of a probe's light that reaches an offset, and the depth at which that is hidden.\nvec2 lumelSees(int probe, vec3 offset) {\n  float size = dot(abs(offset), vec3(1.0));\n  vec2 place = (abs(offset.xy) + max(-offset.z, 0.0)) * 5.0 / (size + 1e-20);\n  vec2 first = min(floor(place), 4.0), within = place - first, signs = 2.0 * step(0.0, offset.xy) - 1.0;\n  float beyond = within.x + within.y - 1.0;\n  vec3 shares = vec3(abs(beyond), beyond > 0.0 ? 1.0 - within.yx : within);\n  uvec3 masks = uvec3(lumelMask(probe, signs * (first + float(beyond > 0.0))),\n    lumelMask(probe, signs * (first + vec2(1.0, 0.0))), lumelMask(probe, signs * (first + vec2(0.0, 1.0))));\n  vec2 seen = vec2(1.0, 0.0);\n  for (int number = 0; (masks.x | masks.y | masks.z) >> number != 0u; number++) {\n    uvec4 texel = lumelVisibilityTexel(probe, number / 2);\n    uvec4 words = (number % 2 == 0 ? texel.xxyy : texel.zzww) >> uvec4(0, 16, 0, 16) & 65535u;\n    vec4 occluder = (vec4(words) - 32768.0) / 8192.0;\n    float behind = dot(occluder, vec4(offset, -1.0)) + (number == 7 ? size : 0.0);\n    float open = dot(shares, vec3(~masks >> number & 1u));\n    seen.x *= open + (1.0 - open) * clamp(-behind / LUMEL_FADE, 0.0, 1.0);\n    seen.y = max(seen.y, behind * (1.0 - open));\n  }\n  return seen;\n}\n\n// The irradiance from a grid, before its intensity and its fade. The passes are the three of probe_blend_at.\nvec3 lumelGridIrradiance(LumelGrid grid, vec3 point, vec3 normal) {\n  vec3 last = grid.counts - 1.0, facing = lumelTurnBack(grid.rotation, normal);\n  vec3 own = lumelTurnBack(grid.rotation, point - grid.middle) / grid.spacing + 0.5 * last;\n  vec3 eye = own + LUMEL_FADE * facing;\n  vec4 sum = vec4(0.0);\n  for (int pass = 0; pass < 3; pass++) {\n    float scale = vec3(1.0, LUMEL_AMPLE_WEIGHT, LUMEL_LEAST_WEIGHT)[pass] - sum.w;\n    if (scale <= 0.0) break;\n    vec3 place = clamp(pass == 0 ? own + 0.5 * facing : eye, vec3(0.0), last);\n    int width = pass == 0 ? 2 : 3;\n    vec3 first = pass == 0 ? floor(place) : floor(place - 0.5);\n    for (int i = 0; i < width * width * width; i++) {\n      vec3 steps = first + vec3(i % width, i / width % width, i / (width * width));\n      vec3 shares = max(1.0 - abs(place - steps) / (pass == 0 ? 1.0 : LUMEL_SEARCH), 0.0);\n      float share = shares.x * shares.y * shares.z;\n      if (share <= 0.0 || steps != clamp(steps, vec3(0.0), last)) continue;\n      int probe = grid.first + int(steps.x + grid.counts.x * (steps.y + grid.counts.y * steps.z));\n      vec2 seen = lumelSees(probe, eye - steps);\n      float weight = pass < 2 ? seen.x : pow(LUMEL_FADE / (LUMEL_FADE + min(seen.y, 2.0)), 4.0);\n      weight *= scale * (pass == 0 ? share : share * share);\n      if (weight > 0.0) sum += weight * vec4(lumelProbe(probe, normal), 1.0);\n    }\n  }\n  return max(sum.rgb / sum.w, 0.0);\n}\n";

// client/three/src/images.ts
import * as THREE from "three";
import { read as readKtx2, VK_FORMAT_BC6H_UFLOAT_BLOCK } from "three/addons/libs/ktx-parse.module.js";
import { EXRLoader } from "three/addons/loaders/EXRLoader.js";
import { HDRLoader } from "three/addons/loaders/HDRLoader.js";
var LARGEST_HALF = 65504;
function readExr(bytes) {
  const { data: upsideDown, width, height } = new EXRLoader().setDataType(THREE.FloatType).parse(bytes);
  const data = new Float32Array(upsideDown.length);
  const row = 4 * width;
  for (let y = 0; y < height; y++) data.set(upsideDown.subarray(y * row, (y + 1) * row), (height - 1 - y) * row);
  return { data, width, height };
}
function withContext(read) {
  const gl = new OffscreenCanvas(1, 1).getContext("webgl2");
  try {
    gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
    const target = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, target);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, target, 0);
    return read(gl);
  } finally {
    gl.getExtension("WEBGL_lose_context")?.loseContext();
  }
}
async function readPng(bytes, decode2) {
  const image = await createImageBitmap(new Blob([bytes]), { premultiplyAlpha: "none", colorSpaceConversion: "none" });
  const { width, height } = image;
  const raw = new Uint8Array(4 * width * height);
  withContext((gl) => {
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
    gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, raw);
  });
  return { data: new Float32Array(raw).map((value, i) => decode2(value / 255, raw[i | 3] / 255)), width, height };
}
function ktx2Levels(bytes, count) {
  const { vkFormat, pixelWidth, pixelHeight, levels } = readKtx2(new Uint8Array(bytes));
  const isBc6h = vkFormat === VK_FORMAT_BC6H_UFLOAT_BLOCK;
  const mipmaps = levels.slice(0, count).map(({ levelData }, level) => ({
    data: isBc6h ? levelData : new Uint32Array(levelData.slice().buffer),
    width: Math.max(pixelWidth >> level, 1),
    height: Math.max(pixelHeight >> level, 1)
  }));
  return { isBc6h, mipmaps };
}
function drawCopy(gl, width, height) {
  const program = gl.createProgram();
  const sources = {
    [gl.VERTEX_SHADER]: "void main() { gl_Position = vec4(4 * ivec2(gl_VertexID & 1, gl_VertexID >> 1) - 1, 0, 1); }",
    [gl.FRAGMENT_SHADER]: `uniform highp sampler2D image;
      out highp vec4 color;
      void main() { color = texelFetch(image, ivec2(gl_FragCoord), 0); }`
  };
  for (const [stage, source] of Object.entries(sources)) {
    const shader = gl.createShader(Number(stage));
    gl.shaderSource(shader, `#version 300 es
${source}`);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  gl.viewport(0, 0, width, height);
  gl.drawArrays(gl.TRIANGLES, 0, 3);
}
function decodeKtx2(bytes) {
  const { isBc6h, mipmaps } = ktx2Levels(bytes, 1);
  const { data: packed, width, height } = mipmaps[0];
  const data = new Float32Array(4 * width * height);
  withContext((gl) => {
    const bptc = gl.getExtension("EXT_texture_compression_bptc");
    if (!gl.getExtension("EXT_color_buffer_float") || isBc6h && !bptc) {
      throw new Error("this device cannot decode the KTX2 sheets of styles; convert the bake to hdr or rgbm");
    }
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32F, width, height, 0, gl.RGBA, gl.FLOAT, null);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    if (isBc6h) {
      gl.compressedTexImage2D(gl.TEXTURE_2D, 0, bptc.COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT_EXT, width, height, 0, packed);
    } else {
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGB9_E5, width, height, 0, gl.RGB, gl.UNSIGNED_INT_5_9_9_9_REV, packed);
    }
    drawCopy(gl, width, height);
    gl.readPixels(0, 0, width, height, gl.RGBA, gl.FLOAT, data);
  });
  return { data, width, height };
}
async function readLight(bytes, encoding = "exr") {
  if (encoding === "exr") return readExr(bytes);
  if (encoding === "hdr") return new HDRLoader().setDataType(THREE.FloatType).parse(bytes);
  if (encoding === "rgbm") return readPng(bytes, (value, alpha) => (value * alpha) ** 2);
  return decodeKtx2(bytes);
}
function toHalf(value) {
  return THREE.DataUtils.toHalfFloat(Math.min(value, LARGEST_HALF));
}
function filtered(texture) {
  const minFilter = texture.mipmaps.length > 1 ? THREE.LinearMipmapLinearFilter : THREE.LinearFilter;
  return Object.assign(texture, { minFilter, magFilter: THREE.LinearFilter, needsUpdate: true });
}
function halfTexture({ data, width, height }, scale) {
  scale ??= data.reduce((a, b) => Math.max(a, b), LARGEST_HALF) / LARGEST_HALF;
  const halves = new Uint16Array(data.length);
  for (let i = 0; i < data.length; i++) halves[i] = toHalf(data[i] / scale);
  const texture = new THREE.DataTexture(halves, width, height, THREE.RGBAFormat, THREE.HalfFloatType);
  return { texture: filtered(texture), scale };
}
async function lightTexture(bytes, encoding, levelCount = 1) {
  if (encoding !== "bc6h" && encoding !== "rgb9e5") {
    return halfTexture(await readLight(bytes, encoding), encoding === "rgbm" ? 1 / LARGEST_HALF : void 0);
  }
  const { isBc6h, mipmaps } = ktx2Levels(bytes, levelCount);
  const { data, width, height } = mipmaps[0];
  const texture = isBc6h ? new THREE.CompressedTexture(mipmaps, width, height, THREE.RGB_BPTC_UNSIGNED_Format) : new THREE.DataTexture(data, width, height, THREE.RGBFormat, THREE.UnsignedInt5999Type);
  return { texture: filtered(Object.assign(texture, { mipmaps })), scale: 1 };
}

// client/three/src/probes.ts
import * as THREE2 from "three";

// client/three/src/probe_files.ts
var PROBE_FLOATS = 27;
var VISIBILITY_WORDS = 48;
var MAGIC = "LUMELPRB";
var VERSION = 1;
var HEADER_BYTES = 16;
var WORD_BYTES = 4;
var probeCount = ({ counts }) => counts[0] * counts[1] * counts[2];
function decode(bytes, entries, url) {
  const damaged = () => new Error(`${url} is damaged, or belongs to another bake`);
  const text = (at, length) => String.fromCharCode(...new Uint8Array(bytes, at, length));
  if (bytes.byteLength < HEADER_BYTES || text(0, MAGIC.length) !== MAGIC) throw damaged();
  const [version, words] = new Uint32Array(bytes, MAGIC.length, 2);
  if (version > VERSION) return void 0;
  if (words * WORD_BYTES !== bytes.byteLength) throw damaged();
  const grids = entries.map((entry) => ({ ...entry, valid: [], sh: [], styles: [] }));
  for (let at = HEADER_BYTES; at < bytes.byteLength; ) {
    const [, number, style, size] = new Uint32Array(bytes, at, HEADER_BYTES / WORD_BYTES);
    const [tag, grid, start] = [text(at, WORD_BYTES), grids[number], at + HEADER_BYTES];
    if (!grid || start + size > bytes.byteLength) throw damaged();
    if (tag === "VALD") grid.valid = new Uint8Array(bytes, start, size);
    if (tag === "COEF") grid.sh = new Float32Array(bytes, start, size / WORD_BYTES);
    if (tag === "STYL") {
      const probes = new Uint32Array(bytes, start, size / WORD_BYTES / (1 + PROBE_FLOATS));
      const sh = new Float32Array(bytes, start + probes.byteLength, probes.length * PROBE_FLOATS);
      grid.styles.push({ style, probes, sh });
    }
    if (tag === "VISI") {
      const probes = new Uint32Array(bytes, start, size / WORD_BYTES / (1 + VISIBILITY_WORDS));
      if (probes.some((probe) => probe >= probeCount(grid))) throw damaged();
      const words2 = new Uint32Array(bytes, start + probes.byteLength, probes.length * VISIBILITY_WORDS);
      grid.visibility = { probes, words: words2 };
    }
    at = start + Math.ceil(size / WORD_BYTES) * WORD_BYTES;
  }
  if (grids.some((grid) => grid.sh.length !== probeCount(grid) * PROBE_FLOATS)) throw damaged();
  return grids;
}
async function loadGrids(folder) {
  const { grids: entries, binary_probes: name } = folder.manifest;
  if (entries.length === 0) return [];
  const grids = name ? decode(await folder.bytes(name), entries, folder.url + name) : void 0;
  return grids ?? (await folder.json("probes.json")).grids;
}

// client/three/src/styles.ts
var STATIC = 0;
var FIRST_SWITCHABLE = 4;
var STEPS_A_SECOND = 10;
var FULL = 255;
var LOOPS = [
  [FULL],
  [255, 255, 0, 255, 0, 0, 128, 0, 255, 255],
  [255, 245, 235, 225, 215, 225, 235, 245],
  [0, 255, 0, 255]
];
function loopValue(steps, seconds) {
  const place = seconds * STEPS_A_SECOND;
  const whole = Math.floor(place);
  const [from, to] = [whole, whole + 1].map((step) => steps.at(step % steps.length));
  return (from + (to - from) * (place - whole)) / FULL;
}
var Styles = class {
  constructor({ styles }) {
    this.followers = [];
    this.names = styles.map(({ name }) => name);
    this.levels = styles.map(() => 1);
    this.values = [...this.levels];
  }
  /** Calls it at once, too. */
  follow(follower) {
    this.followers.push(follower);
    follower(this.values, () => true);
  }
  /** Keeps a member of `owner` in proportion to a style, which the extra `lumel_style` may name. */
  scale(owner, member, name = "static") {
    const [full, style] = [owner[member], this.names.indexOf(name)];
    this.follow((values, hasChanged) => {
      if (hasChanged(style)) owner[member] = full * (values[style] ?? 1);
    });
  }
  setLevel(name, level) {
    const style = this.names.indexOf(name);
    if (style < 0) throw new RangeError(`the bake has no style "${name}"; it has ${this.names.join(", ")}`);
    if (!Number.isFinite(level) || level < 0) throw new RangeError(`the level of "${name}" must be 0 or more`);
    this.levels[style] = level;
    this.publish();
  }
  play(seconds) {
    if (!Number.isFinite(seconds)) throw new RangeError(`the time must be a number of seconds, and is ${seconds}`);
    this.seconds = seconds;
    this.publish();
  }
  publish() {
    const { seconds, values: before } = this;
    this.values = this.levels.map(
      (level, style) => seconds !== void 0 && style < FIRST_SWITCHABLE ? level * loopValue(LOOPS[style], seconds) : level
    );
    for (const follower of this.followers) follower(this.values, (style) => this.values[style] !== before[style]);
  }
};

// client/three/src/probes.ts
var TEXTURE_WIDTH = 2048;
var GRID_TEXELS = 5;
var PROBE_TEXELS = 9;
var VISIBILITY_TEXELS = VISIBILITY_WORDS / 4;
var volume = ({ size }) => size[0] * size[1] * size[2];
var turnOf = ({ rotation }) => new THREE2.Quaternion().fromArray(rotation ?? [0, 0, 0, 1]).normalize();
function spacing({ size, counts, placement }) {
  return counts.map((count, axis) => size[axis] / (placement === "centres" || count === 1 ? count : count - 1));
}
function visibilityTexture(grids, isPlain) {
  const total = grids.reduce((sum2, grid) => sum2 + probeCount(grid), 0);
  const height = Math.ceil(total * VISIBILITY_TEXELS / TEXTURE_WIDTH);
  const all = new Uint32Array(4 * TEXTURE_WIDTH * height);
  let first = 0;
  for (const grid of isPlain ? [] : grids) {
    grid.visibility?.probes.forEach((probe, i) => {
      const words = grid.visibility.words.subarray(VISIBILITY_WORDS * i, VISIBILITY_WORDS * (i + 1));
      all.set(words, VISIBILITY_WORDS * (first + probe));
    });
    first += probeCount(grid);
  }
  const texture = new THREE2.DataTexture(all, TEXTURE_WIDTH, height, THREE2.RGBAIntegerFormat, THREE2.UnsignedIntType);
  return Object.assign(texture, { needsUpdate: true });
}
var Probes = class {
  constructor(grids, styles, isPlain) {
    this.grids = [...grids].sort((a, b) => b.priority - a.priority || volume(a) - volume(b));
    const texels = grids.reduce((sum2, grid) => sum2 + GRID_TEXELS + PROBE_TEXELS * probeCount(grid), 0);
    const height = Math.ceil(texels / TEXTURE_WIDTH);
    this.floats = new Float32Array(4 * TEXTURE_WIDTH * height);
    this.texture = new THREE2.DataTexture(this.floats, TEXTURE_WIDTH, height, THREE2.RGBAFormat, THREE2.FloatType);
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
        ...turnOf(grid).toArray()
      ];
      this.floats.set(header, 4 * GRID_TEXELS * number);
      next += probeCount(grid);
      styles.follow((values, hasChanged) => {
        if (hasChanged(STATIC) || grid.styles?.some(({ style }) => hasChanged(style))) this.mix(grid, first, values);
      });
    });
  }
  /** The place of the probe nearest to a point, of those that are not buried. */
  nearest(point) {
    let [best, least] = [void 0, Infinity];
    for (const grid of this.grids) {
      const { position, counts } = grid;
      const [steps, turn, middle] = [spacing(grid), turnOf(grid), new THREE2.Vector3(...position)];
      for (let probe = 0; probe < probeCount(grid); probe++) {
        const cell = [probe, probe / counts[0], probe / (counts[0] * counts[1])];
        const along = (axis) => Math.floor(cell[axis]) % counts[axis] - (counts[axis] - 1) / 2;
        const place = new THREE2.Vector3(...steps.map((step, axis) => along(axis) * step));
        place.applyQuaternion(turn).add(middle);
        if (grid.valid[probe] && place.distanceTo(point) < least) [best, least] = [place, place.distanceTo(point)];
      }
    }
    return best;
  }
  mix(grid, first, values) {
    const floats = this.floats.subarray(4 * first, 4 * (first + PROBE_TEXELS * probeCount(grid))).fill(0);
    const add = (probe, sh, source, weight) => {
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
};

// client/three/src/shading.ts
var TINY = 1e-30;
var HOLD_TOLERANCE = 1e-5;
var LAST_REFLECTION_LEVEL = 7;

// client/three/src/glsl.ts
var COMMON = `
uniform mat4 lumelToLevel;
uniform float lumelStatic, lumelGain, lumelReflectionScale;
uniform samplerCube lumelReflections;

vec3 lumelLevelNormal(vec3 viewNormal) {
  return normalize(mat3(lumelToLevel) * (viewNormal * mat3(viewMatrix)));
}

vec3 lumelCaptured(vec3 viewDirection, float level) {
  vec3 texel = textureLod(lumelReflections, viewDirection * mat3(viewMatrix), level).rgb;
  return lumelReflectionScale * clamp(texel, 0.0, ${LARGEST_HALF}.0);
}

// reflections.ts explains it.
vec3 lumelReflection(vec3 light, vec3 normal, vec3 toEye, float roughness) {
  const float LAST = ${LAST_REFLECTION_LEVEL}.0;
  vec3 here = light * RECIPROCAL_PI, there = lumelCaptured(normal, LAST);
  vec3 direction = mix(reflect(-toEye, normal), normal, pow4(roughness));
  vec3 mirrored = lumelCaptured(direction, LAST * roughness * (2.0 - roughness));
  return mirrored * min(here, there) / (there + ${TINY}) +
    max(here - there, 0.0) * (lumelReflectionScale > 0.0 ? roughness : 1.0);
}`;
var PAGE = `
${bicubic_default}
uniform sampler2D lumelDirectional;
uniform highp sampler2DArray lumelStyled;
uniform vec4 lumelStyledWeights;

vec3 lumelTexel(ivec2 texel, float staticWeight) {
  texel = clamp(texel, ivec2(0), textureSize(lightMap, 0) - 1);
  vec3 sum = staticWeight * texelFetch(lightMap, texel, 0).rgb;
#if LUMEL_LAYERS > 0
  for (int i = 0; i < LUMEL_LAYERS; i++) sum += lumelStyledWeights[i] * texelFetch(lumelStyled, ivec3(texel, i), 0).rgb;
#endif
  return sum;
}

// A back that shares its front's texels takes the direction reversed.
float lumelRelief(vec3 normal, vec3 bumped) {
  vec3 direction = texture(lumelDirectional, vLightMapUv).rgb;
  float level = dot(direction, lumelLevelNormal(normal)), tilted = dot(direction, lumelLevelNormal(bumped));
  return max(1.0 + (level < 0.0 ? -tilted : tilted), 0.0) / (1.0 + abs(level));
}

vec3 lumelPageIrradiance(vec3 normal, vec3 bumped) {
  float staticWeight = lumelStatic;
#if LUMEL_DIRECTIONAL && (defined(USE_NORMALMAP) || defined(USE_BUMPMAP))
  staticWeight *= lumelRelief(normal, bumped);
#endif
  vec3 light = staticWeight * texture(lightMap, vLightMapUv).rgb;
#if LUMEL_LAYERS > 0
  for (int i = 0; i < LUMEL_LAYERS; i++) light += lumelStyledWeights[i] * texture(lumelStyled, vec3(vLightMapUv, i)).rgb;
#endif
  return lumelFilter(light, vLightMapUv * vec2(textureSize(lightMap, 0)) - 0.5, staticWeight) * lightMapIntensity;
}`;
var PROBES = `
${probes_default}
uniform highp sampler2D lumelProbes;

vec4 lumelProbeTexel(int index) {
  return texelFetch(lumelProbes, ivec2(index % ${TEXTURE_WIDTH}, index / ${TEXTURE_WIDTH}), 0);
}

vec3 lumelCoefficient(int probe, int number) {
  return lumelProbeTexel(${GRID_TEXELS} * LUMEL_GRIDS + ${PROBE_TEXELS} * probe + number).rgb;
}

// The look-up of lumel_volumes_sample, in the space of the bake.
vec3 lumelProbeIrradiance(vec3 point, vec3 normal) {
  int chosen = 0;
  float nearest = 1.0 / ${TINY};
  for (int at = 0; at < ${GRID_TEXELS} * LUMEL_GRIDS; at += ${GRID_TEXELS}) {
    vec3 middle = lumelProbeTexel(at).xyz, size = lumelProbeTexel(at + 1).xyz;
    vec3 reach = 0.5 * size + ${HOLD_TOLERANCE} * (size + dot(abs(middle), vec3(1.0)));
    float outside = length(max(abs(lumelTurnBack(lumelProbeTexel(at + 4), point - middle)) - reach, 0.0));
    if (outside < nearest) {
      nearest = outside;
      chosen = at;
    }
  }
  vec4 middle = lumelProbeTexel(chosen), spacing = lumelProbeTexel(chosen + 2);
  LumelGrid grid = LumelGrid(middle.xyz, spacing.xyz, lumelProbeTexel(chosen + 3).xyz, lumelProbeTexel(chosen + 4),
    int(middle.w));
  float fade = spacing.w > 0.0 ? 1.0 - smoothstep(0.0, spacing.w, nearest) : 1.0;
  return lumelGridIrradiance(grid, point, normal) * lumelProbeTexel(chosen + 1).w * fade;
}`;
var LIGHTING = `
vec3 lumelLight = vec3(0.0);
#if defined(LUMEL_LAYERS) && defined(USE_LIGHTMAP)
  lumelLight = lumelGain * lumelPageIrradiance(nonPerturbedNormal, geometryNormal);
  #undef USE_LIGHTMAP
#elif defined(LUMEL_GRIDS)
  vec4 lumelPoint = lumelToLevel * vec4(cameraPosition + geometryPosition * mat3(viewMatrix), 1.0);
  lumelLight = lumelGain * lumelProbeIrradiance(lumelPoint.xyz, lumelLevelNormal(geometryNormal));
#endif
irradiance += lumelLight;
#if defined(STANDARD) && !defined(USE_ENVMAP)
  radiance += lumelReflection(lumelLight, geometryNormal, geometryViewDir, material.roughness);
#endif`;
function glslDefines({ page, probes }) {
  if (!page) return probes ? `#define LUMEL_GRIDS ${probes.grids.length}
` : "";
  const layers = page.styled?.texture.image.depth ?? 0;
  return `#define LUMEL_LAYERS ${layers}
#define LUMEL_DIRECTIONAL ${page.directional ? 1 : 0}
`;
}
function patchGlsl(shader, source, shared) {
  const { page, probes } = source;
  const functions = page ? `#ifdef USE_LIGHTMAP${PAGE}
#endif` : probes ? PROBES : "";
  shader.fragmentShader = shader.fragmentShader.replace("void main()", `${glslDefines(source)}${COMMON}
${functions}
$&`).replace("#include <lights_fragment_maps>", `${LIGHTING}
$&`);
  Object.assign(shader.uniforms, shared, {
    lumelDirectional: { value: page?.directional },
    lumelStyled: { value: page?.styled?.texture },
    lumelStyledWeights: { value: page?.styled?.weights },
    lumelProbes: { value: probes?.texture },
    lumelVisibility: { value: probes?.visibility }
  });
}

// client/three/src/nodes.ts
import * as THREE3 from "three";

// client/three/src/probe_nodes.ts
var SH = [0.886227, 1.023328, 0.858086, 0.247708, 0.429043];
var OCCLUDERS = 8;
var [ZERO, UNIT] = [32768, 8192];
var MAP_STEPS = 5;
var [FADE, SEARCH, AMPLE_WEIGHT, LEAST_WEIGHT] = [0.02, 1.4, 0.1, 1e-10];
var OCCLUDER_WORDS = 2;
var ProbeNodes = class {
  constructor(tsl, probes) {
    this.tsl = tsl;
    this.probes = probes;
    this.light = tsl.texture(probes.texture);
    this.visibility = tsl.texture(probes.visibility);
  }
  /** The look-up of lumel_volumes_sample, in the space of the bake. */
  irradiance(levelPoint, normal) {
    const { float, If, Loop, mix, smoothstep, vec3 } = this.tsl;
    const [point, grid, nearest] = [levelPoint.toVar(), float(0).toVar(), float(1 / TINY).toVar()];
    Loop(this.probes.grids.length, ({ i }) => {
      const at = float(i).mul(GRID_TEXELS).toVar();
      const [middle2, size2, rotation2] = [0, 1, 4].map((k) => this.texel(at.add(k)).toVar());
      const reach = size2.xyz.mul(0.5).add(size2.xyz.add(middle2.xyz.abs().dot(vec3(1))).mul(HOLD_TOLERANCE));
      const outside = this.turnBack(rotation2, point.sub(middle2.xyz)).abs().sub(reach).max(0).length().toVar();
      If(outside.lessThan(nearest), () => {
        nearest.assign(outside);
        grid.assign(at);
      });
    });
    const [middle, size, spacing2, counts, rotation] = [0, 1, 2, 3, 4].map((k) => this.texel(grid.add(k)).toVar());
    const offset = this.turnBack(rotation, point.sub(middle.xyz));
    const own = offset.div(spacing2.xyz).add(counts.xyz.sub(1).mul(0.5)).toVar();
    const blend = this.blend(middle.w, counts.xyz, own, this.turnBack(rotation, normal), normal);
    const fade = mix(float(1), smoothstep(0, 1, nearest.div(spacing2.w.max(TINY))).oneMinus(), spacing2.w.sign());
    return blend.max(0).mul(size.w).mul(fade);
  }
  texel(index, image = this.light) {
    const { ivec2, vec2 } = this.tsl;
    return image.load(ivec2(vec2(index.mod(TEXTURE_WIDTH), index.div(TEXTURE_WIDTH))));
  }
  turnBack(rotation, vector) {
    const inner = rotation.xyz.cross(vector).sub(vector.mul(rotation.w));
    return vector.add(rotation.xyz.cross(inner).mul(2)).toVar();
  }
  /** What each coefficient adds to the irradiance. */
  shWeights({ x, y, z }) {
    const band1 = [y, z, x].map((axis) => axis.mul(SH[1]));
    const [xy, yz, xz] = [x.mul(y), y.mul(z), x.mul(z)].map((pair) => pair.mul(SH[2]));
    const [zonal, sectoral] = [z.mul(z).mul(3).sub(1).mul(SH[3]), x.mul(x).sub(y.mul(y)).mul(SH[4])];
    return [this.tsl.float(SH[0]), ...band1, xy, yz, zonal, xz, sectoral].map((weight) => weight.toVar());
  }
  probeIrradiance(probe, weights) {
    const first = probe.mul(PROBE_TEXELS).add(GRID_TEXELS * this.probes.grids.length);
    return weights.map((weight, k) => this.texel(first.add(k)).rgb.mul(weight)).reduce((a, b) => a.add(b));
  }
  /** One word of a probe's visibility. */
  word(probe, number) {
    const texel = this.texel(probe.mul(VISIBILITY_TEXELS).add(number.div(4).floor()), this.visibility);
    const words = texel.toVar();
    return words.element(this.tsl.uint(number.mod(4))).toVar();
  }
  bits(word, first, count) {
    const { float, uint } = this.tsl;
    return float(word.shiftRight(uint(first)).bitAnd(uint(2 ** count - 1)));
  }
  mask(probe, vertex) {
    const { x, y } = vertex.add(MAP_STEPS);
    const index = x.add(y.mul(2 * MAP_STEPS + 1)).toVar();
    const number = index.div(4).floor();
    return this.bits(this.word(probe, number.add(OCCLUDERS * OCCLUDER_WORDS)), index.mod(4).mul(8), 8);
  }
  /** The share of a probe's light that reaches an offset, and the depth at which that is hidden. */
  sees(probe, offset) {
    const { float, mix, step, vec2, vec3, vec4 } = this.tsl;
    const size = offset.abs().dot(vec3(1)).toVar();
    const place = offset.xy.abs().sub(offset.z.min(0)).mul(MAP_STEPS).div(size.add(TINY)).toVar();
    const first = place.floor().min(MAP_STEPS - 1);
    const [within, signs] = [place.sub(first).toVar(), vec2(step(0, offset.x), step(0, offset.y)).mul(2).sub(1)];
    const beyond = within.x.add(within.y).sub(1).toVar();
    const isFar = step(0, beyond).toVar();
    const shares = vec3(beyond.abs(), mix(within, within.yx.oneMinus(), isFar)).toVar();
    const [a, b, c] = [vec2(isFar), vec2(1, 0), vec2(0, 1)].map((way) => this.mask(probe, first.add(way).mul(signs)));
    const [masks, number, visible, depth] = [
      vec3(a, b, c).toVar(),
      float(0).toVar(),
      float(1).toVar(),
      float(0).toVar()
    ];
    this.loopWhile(masks.dot(vec3(1)).greaterThan(0), () => {
      const [xy, zw] = [0, 1].map((k) => this.word(probe, number.mul(OCCLUDER_WORDS).add(k)));
      const words = vec4(this.bits(xy, 0, 16), this.bits(xy, 16, 16), this.bits(zw, 0, 16), this.bits(zw, 16, 16));
      const planar = words.sub(ZERO).div(UNIT).dot(vec4(offset, -1));
      const behind = planar.add(size.mul(step(OCCLUDERS - 1, number))).toVar();
      const open = shares.dot(masks.mod(2).oneMinus()).toVar();
      visible.mulAssign(mix(open, float(1), behind.div(-FADE).clamp(0, 1)));
      depth.assign(depth.max(behind.mul(open.oneMinus())));
      masks.assign(masks.div(2).floor());
      number.addAssign(1);
    });
    return [visible, depth];
  }
  loopWhile(condition, body) {
    this.tsl.Loop(condition, body);
  }
  /** `own` is the point's place in the grid, and `facing` its normal there. The passes are those of probe_blend_at. */
  blend(firstProbe, counts, own, facing, normal) {
    const { float, If, vec3, vec4 } = this.tsl;
    const [last, eye, weights] = [counts.sub(1).toVar(), own.add(facing.mul(FADE)).toVar(), this.shWeights(normal)];
    const [sum2, pass, scale] = [vec4(0).toVar(), float(0).toVar(), float(1).toVar()];
    const unclamped = own.add(facing.mul(0.5)).toVar();
    this.loopWhile(scale.greaterThan(0).and(pass.lessThan(3)), () => {
      const place = unclamped.clamp(vec3(0), last).toVar();
      const isSearch = pass.min(1).toVar();
      const [width, first] = [isSearch.add(2).toVar(), place.sub(isSearch.mul(0.5)).floor().toVar()];
      const i = float(0).toVar();
      this.loopWhile(i.lessThan(width.mul(width).mul(width)), () => {
        const rows = vec3(i.add(0.5)).div(vec3(1, width, width.mul(width)));
        const steps = first.add(rows.mod(width).floor()).toVar();
        const shares = place.sub(steps).abs().div(isSearch.mul(SEARCH - 1).add(1)).oneMinus().max(0).toVar();
        const share = shares.x.mul(shares.y).mul(shares.z).toVar();
        If(share.greaterThan(0).and(steps.distance(steps.clamp(vec3(0), last)).lessThan(0.5)), () => {
          const probe = steps.z.mul(counts.y).add(steps.y).mul(counts.x).add(steps.x).add(firstProbe).toVar();
          const [visible, depth] = this.sees(probe, eye.sub(steps).toVar());
          const seen = pass.lessThan(2).select(visible, float(FADE).div(depth.min(2).add(FADE)).pow4());
          const weight = share.mul(share.max(isSearch.oneMinus())).mul(scale).mul(seen);
          sum2.addAssign(vec4(this.probeIrradiance(probe, weights), 1).mul(weight));
        });
        i.addAssign(1);
      });
      scale.assign(pass.lessThan(1).select(float(AMPLE_WEIGHT), float(LEAST_WEIGHT)).sub(sum2.w));
      unclamped.assign(eye);
      pass.addAssign(1);
    });
    return sum2.rgb.div(sum2.w);
  }
};

// client/three/src/nodes.ts
var SHARPENING = 0.25;
var OUTLIER_VARIANCES = 16;
async function importWebGpu() {
  return "TSL" in THREE3 ? THREE3 : import("three/webgpu").catch(() => void 0);
}
var sum = (terms) => terms.reduce((a, b) => a.add(b));
var LightNodes = class {
  constructor(module, shared) {
    this.shared = shared;
    this.tsl = module.TSL;
    const empty = Object.assign(new THREE3.CubeTexture(), { isRenderTargetTexture: true });
    this.cube = this.tsl.cubeTexture(empty);
    this.cube.onRenderUpdate(() => shared.lumelReflections.value ?? empty);
  }
  /** A `lightMapNode`, which also adds the reflections unless the material has an environment map. */
  create({ page, probes }) {
    const { Fn, normalWorld, positionWorld, vec3 } = this.tsl;
    return Fn((builder) => {
      const { material, environmentNode, context } = builder;
      let light = vec3(0);
      if (page && material.lightMap) light = this.pageIrradiance(page, !!(material.normalMap ?? material.bumpMap));
      if (probes)
        light = new ProbeNodes(this.tsl, probes).irradiance(
          this.toLevel(positionWorld, 1),
          this.levelNormal(normalWorld)
        );
      light = light.mul(this.number(this.shared.lumelGain)).toVar();
      const hasEnvironment = material.envMap ?? material.envNode ?? environmentNode;
      if ("metalness" in material && !hasEnvironment) context.radiance.addAssign(this.reflection(light));
      return light;
    })();
  }
  number(uniform) {
    return this.tsl.uniform(0).onRenderUpdate(() => uniform.value);
  }
  toLevel(world, w) {
    const matrix = this.tsl.uniform(new THREE3.Matrix4()).onRenderUpdate(() => this.shared.lumelToLevel.value);
    return matrix.mul(this.tsl.vec4(world, w)).xyz;
  }
  levelNormal(world) {
    return this.toLevel(world, 0).normalize().toVar();
  }
  /** reflections.ts explains it. */
  reflection(light) {
    const { cameraWorldMatrix, float, mix, normalView, positionViewDirection, roughness, vec4 } = this.tsl;
    const scale = this.number(this.shared.lumelReflectionScale);
    const captured = (viewDirection, level) => {
      const texel = this.cube.sample(cameraWorldMatrix.mul(vec4(viewDirection, 0)).xyz).level(level);
      return texel.rgb.clamp(0, LARGEST_HALF).mul(scale).toVar();
    };
    const [here, there] = [light.div(Math.PI), captured(normalView, float(LAST_REFLECTION_LEVEL))];
    const direction = mix(positionViewDirection.negate().reflect(normalView), normalView, roughness.pow4());
    const mirrored = captured(direction, roughness.mul(float(2).sub(roughness)).mul(LAST_REFLECTION_LEVEL));
    const spread = mix(float(1), roughness, scale.sign());
    return mirrored.mul(here.min(there)).div(there.add(TINY)).add(here.sub(there).max(0).mul(spread));
  }
  splineWeights(share) {
    const outer = (t) => t.mul(t).mul(t).div(6).toVar();
    const inner = (t) => t.mul(t).mul(t.div(2).sub(1)).add(2 / 3).toVar();
    return [outer(share.oneMinus()), inner(share), inner(share.oneMinus()), outer(share)];
  }
  bicubic(place, texelAt) {
    const [across, down] = [place.x, place.y].map((along) => this.splineWeights(along.fract()));
    const weights = down.flatMap((y) => across.map((x) => x.mul(y)));
    const texels = weights.map((_, i) => texelAt(place.floor().add(this.tsl.vec2((i & 3) - 1, (i >> 2) - 1))).toVar());
    const most = (values) => values.reduce((a, b) => a.max(b));
    const mean = sum(texels.map((texel, i) => texel.mul(weights[i]))).toVar();
    const peak2 = most(texels).max(TINY).toVar();
    const deviations = texels.map((texel) => texel.sub(mean).div(peak2));
    const weighted = deviations.map((deviation, i) => deviation.mul(weights[i]).mul(deviation));
    const variance = sum(weighted).add(TINY).toVar();
    const skew = sum(weighted.map((term, i) => term.mul(deviations[i]))).div(variance);
    const fade = skew.mul(skew).div(variance.mul(OUTLIER_VARIANCES)).max(1);
    const inner = [5, 6, 9, 10].map((i) => texels[i]);
    const least = inner.reduce((a, b) => a.min(b));
    return mean.sub(peak2.mul(SHARPENING).mul(skew).div(fade)).clamp(least, most(inner));
  }
  /** A back that shares its front's texels takes the direction reversed. */
  relief(directional) {
    const { normalWorld, normalWorldGeometry: front, texture, uv } = this.tsl;
    const direction = texture(directional, uv(1)).rgb;
    const level = direction.dot(this.levelNormal(front.mul(front.dot(normalWorld).sign()))).toVar();
    const tilted = direction.dot(this.levelNormal(normalWorld)).toVar();
    return level.lessThan(0).select(tilted.negate(), tilted).add(1).max(0).div(level.abs().add(1));
  }
  /** Texels that are no larger than pixels show no stairs, so they stay bilinear. */
  pageIrradiance({ texture: page, width, height, directional, styled }, isBumped) {
    const { If, int, ivec2, materialReference, mix, smoothstep, texture, uniform, uv, vec2 } = this.tsl;
    const level = this.number(this.shared.lumelStatic);
    const staticWeight = (directional && isBumped ? level.mul(this.relief(directional)) : level).toVar();
    const { x, y, z, w } = uniform(styled?.weights ?? new THREE3.Vector4());
    const [base, layers] = [texture(page), styled && texture(styled.texture)];
    const mixed = (read) => {
      const weights = [x, y, z, w].slice(0, styled?.texture.image.depth ?? 0);
      const terms = weights.map((weight, layer) => read(layers).depth(int(layer)).rgb.mul(weight));
      return sum([read(base).rgb.mul(staticWeight), ...terms]);
    };
    const light = mixed((image) => image.sample(uv(1))).toVar();
    const place = uv(1).mul(vec2(width, height)).sub(0.5).toVar();
    const smallness = smoothstep(0.5, 1, place.dFdx().length().min(place.dFdy().length())).toVar();
    If(smallness.lessThan(1), () => {
      const last = vec2(width - 1, height - 1);
      const texelAt = (at) => mixed((image) => image.load(ivec2(at.clamp(vec2(0), last))));
      light.assign(mix(this.bicubic(place, texelAt), light, smallness));
    });
    return light.mul(materialReference("lightMapIntensity", "float"));
  }
};

// client/three/src/lighting.ts
var patched = /* @__PURE__ */ new WeakMap();
function materialsOf(object) {
  return object.isMesh ? [object.material].flat() : [];
}
function takesLight(material) {
  return "emissive" in material && "lightMap" in material;
}
var Lighting = class {
  constructor(level, probes, webGpu) {
    this.probes = probes;
    this.nodeOf = /* @__PURE__ */ new Map();
    const toLevel = new THREE4.Matrix4();
    this.shared = {
      lumelToLevel: {
        get value() {
          return toLevel.copy(level.matrixWorld).invert();
        }
      },
      lumelStatic: { value: 1 },
      lumelGain: { value: 1 },
      lumelReflections: { value: null },
      lumelReflectionScale: { value: 0 }
    };
    this.nodes = webGpu && new LightNodes(webGpu, this.shared);
  }
  fromPage(material, page) {
    Object.assign(material, { lightMap: page.texture, lightMapIntensity: page.scale });
    this.patch(material, { page });
  }
  /** It passes over materials that have a light map. */
  fromProbes(object) {
    object.traverse((descendant) => {
      for (const material of materialsOf(descendant).filter(takesLight)) {
        if (material.lightMap || patched.get(material)?.lighting === this) continue;
        this.patch(material, { probes: this.probes });
      }
    });
  }
  patch(material, source) {
    const { onBeforeCompile, key } = patched.get(material) ?? {
      onBeforeCompile: material.onBeforeCompile.bind(material),
      key: material.customProgramCacheKey()
    };
    if (patched.has(material)) material.dispose();
    patched.set(material, { onBeforeCompile, key, lighting: this });
    if (!this.nodeOf.has(source.page)) this.nodeOf.set(source.page, this.nodes?.create(source) ?? null);
    Object.assign(material, { lightMapNode: this.nodeOf.get(source.page), needsUpdate: true });
    if (material.isNodeMaterial) return;
    material.onBeforeCompile = (shader, renderer) => {
      onBeforeCompile(shader, renderer);
      patchGlsl(shader, source, this.shared);
    };
    material.customProgramCacheKey = () => key + glslDefines(source) + material.onBeforeCompile.toString();
  }
};

// client/three/src/level.ts
var DEFAULT_ALBEDO = 0.6;
function meshesOf({ scene, parser }) {
  const meshes = scene.getObjectsByProperty("isMesh", true);
  return meshes.map((mesh) => ({
    mesh,
    node: parser.associations.get(mesh)?.nodes === void 0 ? mesh.parent : mesh
  }));
}
function placeGeometry(shared, { scale, offset }) {
  const geometry = new THREE5.BufferGeometry().setIndex(shared.index);
  const { attributes, morphAttributes, morphTargetsRelative } = shared;
  const places = new THREE5.Float32BufferAttribute(2 * attributes.uv1.count, 2);
  for (let i = 0; i < places.count; i++) {
    places.setXY(i, attributes.uv1.getX(i) * scale[0] + offset[0], attributes.uv1.getY(i) * scale[1] + offset[1]);
  }
  return Object.assign(geometry, { attributes: { ...attributes, uv1: places }, morphAttributes, morphTargetsRelative });
}
function lightMeshes(gltf, pages, lighting) {
  const copies = /* @__PURE__ */ new Map();
  for (const { mesh, node } of meshesOf(gltf)) {
    const [material] = materialsOf(mesh);
    if (!takesLight(material)) continue;
    if (gltf.parser.associations.get(material)?.materials === void 0) {
      Object.assign(material, { metalness: 0 }).color.setScalar(DEFAULT_ALBEDO);
    }
    const place = node.userData.lumel_lightmap;
    if (!place) continue;
    const key = `${material.uuid} ${place.page}`;
    if (!copies.has(key)) {
      copies.set(key, material.clone());
      lighting.fromPage(copies.get(key), pages[place.page]);
    }
    mesh.material = copies.get(key);
    mesh.geometry = placeGeometry(mesh.geometry, place);
  }
  lighting.fromProbes(gltf.scene);
}
function styleSources(level, { settings }, styles) {
  const materials = /* @__PURE__ */ new Set();
  level.traverse((object) => {
    for (const material of materialsOf(object)) materials.add(material);
    if (!(object instanceof THREE5.Light)) return;
    const extra = (name) => object.userData[name] ?? object.parent.userData[name];
    const mode = extra("lumel_mode") ?? "baked";
    if (mode === "off" || mode === "baked" && !settings.indirect_only) object.layers.disableAll();
    else styles.scale(object, "intensity", extra("lumel_style"));
  });
  for (const material of [...materials].filter(takesLight)) {
    if (material.emissive.toArray().some(Boolean))
      styles.scale(material, "emissiveIntensity", material.userData.lumel_style);
  }
}

// client/three/src/details.ts
var DEFAULT_DETAIL_SIZE = 0.1;
function detailsOf(gltf) {
  const details = /* @__PURE__ */ new Map();
  for (const { mesh, node } of meshesOf(gltf)) {
    const extras = node.userData;
    const name = extras.lumel_id ?? extras.name ?? `node-${gltf.parser.associations.get(node)?.nodes}`;
    const id = name.replace(/\.piece-\d+$/, "");
    const detail = details.get(id) ?? { meshes: [], triangles: 0 };
    details.set(id, detail);
    detail.meshes.push(mesh);
    detail.triangles += (mesh.geometry.index ?? mesh.geometry.attributes.position).count / 3;
    detail.lowerOf ??= extras.lumel_lod_of;
  }
  return details;
}
var sphere = new THREE6.Sphere();
var Family = class {
  /** From the full detail to the lowest. */
  constructor(details) {
    this.details = details;
    // in the space of the first mesh
    this.hiddenLayers = /* @__PURE__ */ new Map();
    this.shown = -1;
    const { meshes } = details[0];
    const box = meshes.reduce((sum2, mesh) => sum2.expandByObject(mesh), new THREE6.Box3());
    this.bounds = box.getBoundingSphere(new THREE6.Sphere()).applyMatrix4(meshes[0].matrixWorld.clone().invert());
    this.show(0);
  }
  /** Each further detail takes over at half the size of the one before. */
  choose({ matrixWorldInverse, projectionMatrix }, firstSize) {
    sphere.copy(this.bounds).applyMatrix4(this.details[0].meshes[0].matrixWorld).applyMatrix4(matrixWorldInverse);
    const isPerspective = projectionMatrix.elements[15] === 0;
    const size = Math.abs(sphere.radius * projectionMatrix.elements[5]) / (isPerspective ? sphere.center.length() : 1);
    this.show(size < firstSize ? Math.min(Math.ceil(Math.log2(firstSize / size)), this.details.length - 1) : 0);
  }
  /** By their layers, since `visible` would hide their children too, and rays would still meet them. */
  show(level) {
    if (level === this.shown) return;
    this.shown = level;
    for (const [mesh, mask] of this.hiddenLayers) mesh.layers.mask = mask;
    this.hiddenLayers.clear();
    for (const mesh of this.details.flatMap(({ meshes }, other) => other === level ? [] : meshes)) {
      this.hiddenLayers.set(mesh, mesh.layers.mask);
      mesh.layers.disableAll();
    }
  }
};
var DetailSwitch = class extends THREE6.LOD {
  constructor(choose) {
    super();
    this.choose = choose;
    this.name = "lumel_details";
    this.layers.enableAll();
  }
  update(camera) {
    this.choose?.(camera);
    return true;
  }
};
function switchDetails(gltf, options) {
  const details = detailsOf(gltf);
  const lower = /* @__PURE__ */ new Map();
  for (const detail of [...details.values()].sort((a, b) => b.triangles - a.triangles)) {
    const { lowerOf: full } = detail;
    if (full && details.has(full)) lower.set(full, [...lower.get(full) ?? [], detail]);
  }
  if (lower.size === 0) return;
  gltf.scene.updateMatrixWorld();
  const families = [...lower].map(([full, others]) => new Family([details.get(full), ...others]));
  const { children } = gltf.scene.add(
    new DetailSwitch((camera) => families.forEach((family) => family.choose(camera, options.detailSize)))
  );
  children.unshift(children.pop());
}

// client/three/src/folder.ts
var FORMAT = 1;
async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status} ${response.statusText}`);
  return response;
}
var Folder = class _Folder {
  constructor(url, manifest) {
    this.url = url;
    this.manifest = manifest;
  }
  static async open(given) {
    const url = given.endsWith("/") ? given : `${given}/`;
    const manifest = await (await download(`${url}bake.json`)).json();
    if (manifest.format !== FORMAT) throw new Error(`${url}bake.json is not of format ${FORMAT}`);
    return new _Folder(url, manifest);
  }
  async bytes(name) {
    return (await download(this.url + name)).arrayBuffer();
  }
  async json(name) {
    return await (await download(this.url + name)).json();
  }
};

// client/three/src/styled_layers.ts
import * as THREE7 from "three";
var SIDE = 32;
var SHEET_COLUMNS = 32;
var HIGHEST_LEVEL = 16;
async function loadStyledTiles(folder) {
  const { styled_tiles: files, encoding } = folder.manifest;
  if (!files) return [];
  const [{ tiles }, ...sheets] = await Promise.all([
    folder.json(files.index),
    ...files.sheets.map(async (name) => readLight(await folder.bytes(name), encoding?.name))
  ]);
  const cut = (cell) => {
    const { data, width } = sheets[Math.floor(cell / SHEET_COLUMNS ** 2)];
    const [left, top] = [cell % SHEET_COLUMNS, Math.floor(cell / SHEET_COLUMNS) % SHEET_COLUMNS];
    const texels = new Float32Array(4 * SIDE * SIDE);
    for (let y = 0; y < SIDE; y++) {
      const start = 4 * ((top * SIDE + y) * width + left * SIDE);
      texels.set(data.subarray(start, start + 4 * SIDE), 4 * SIDE * y);
    }
    return texels.map((value, i) => i % 4 === 3 ? 0 : value * (encoding?.scale ?? 1));
  };
  return tiles.map((tile) => ({ ...tile, cells: tile.styles.map((_, i) => cut(tile.cell + i)) }));
}
var isSwitchable = (style) => style >= FIRST_SWITCHABLE;
var peak = (cell) => cell.reduce((a, b) => Math.max(a, b));
var StyledLayers = class {
  constructor(page, pageScale, tiles, styles) {
    this.page = page;
    this.tiles = tiles;
    /** What each layer's texels are multiplied by, to be in the units of the page's own. */
    this.weights = new THREE7.Vector4();
    // lux for a texel of 1
    this.isUploaded = false;
    const layers = [...new Set(tiles.flatMap((tile) => tile.styles.map((style) => Math.min(style, FIRST_SWITCHABLE))))];
    const brightest = tiles.reduce(
      (most, { cells }) => Math.max(
        most,
        cells.map(peak).reduce((a, b) => a + b)
      ),
      0
    );
    this.scale = HIGHEST_LEVEL * brightest / LARGEST_HALF || 1;
    this.halves = new Uint16Array(4 * page.width * page.height * layers.length);
    this.texture = filtered(new THREE7.DataArrayTexture(this.halves, page.width, page.height, layers.length));
    this.texture.type = THREE7.HalfFloatType;
    this.texture.onUpdate = () => this.isUploaded = true;
    layers.forEach((own, layer) => {
      if (isSwitchable(own)) this.followSwitches(layer, styles);
      else for (const tile of tiles) this.paint(tile, layer, (style) => Number(style === own));
    });
    styles.follow((values) => {
      const weight = (style) => (isSwitchable(style) ? 1 : values[style]) * this.scale / pageScale;
      layers.forEach((style, layer) => this.weights.setComponent(layer, weight(style)));
    });
  }
  followSwitches(layer, styles) {
    styles.follow((values, hasChanged) => {
      const stale = this.tiles.filter((tile) => tile.styles.some((style) => isSwitchable(style) && hasChanged(style)));
      if (stale.length === 0) return;
      for (const tile of stale) this.paint(tile, layer, (style) => isSwitchable(style) ? values[style] : 0);
      if (this.isUploaded) this.texture.addLayerUpdate(layer);
      this.texture.needsUpdate = true;
    });
  }
  paint(tile, layer, levelOf) {
    const sum2 = new Float32Array(4 * SIDE * SIDE);
    tile.cells.forEach((cell, index) => {
      const weight = levelOf(tile.styles[index]) / this.scale;
      for (let i = 0; weight > 0 && i < sum2.length; i++) sum2[i] += weight * cell[i];
    });
    const { width, height } = this.page;
    const length = 4 * Math.min(SIDE, width - tile.x);
    for (let y = 0; y < Math.min(SIDE, height - tile.y); y++) {
      const start = 4 * ((layer * height + tile.y + y) * width + tile.x);
      for (let i = 0; i < length; i++) this.halves[start + i] = toHalf(sum2[4 * SIDE * y + i]);
    }
  }
};

// client/three/src/pages.ts
async function loadDirectional(folder, name) {
  const bytes = await folder.bytes(name);
  return halfTexture(folder.manifest.encoding ? await readPng(bytes, (value) => 2 * value - 1) : readExr(bytes)).texture;
}
async function loadPage(folder, entry) {
  const { encoding } = folder.manifest;
  const [{ texture, scale }, directional] = await Promise.all([
    folder.bytes(entry.lightmap).then((bytes) => lightTexture(bytes, encoding?.name, entry.clean_levels)),
    entry.directional ? loadDirectional(folder, entry.directional) : void 0
  ]);
  texture.channel = 1;
  return { texture, scale: scale * (encoding?.scale ?? 1), width: entry.width, height: entry.height, directional };
}
async function loadPages(folder, styles) {
  const entries = folder.manifest.pages;
  const [tiles, ...pages] = await Promise.all([
    loadStyledTiles(folder),
    ...entries.map((entry) => loadPage(folder, entry))
  ]);
  pages.forEach((page, number) => {
    const own = tiles.filter((tile) => tile.page === number);
    if (own.length > 0) page.styled = new StyledLayers(entries[number], page.scale, own, styles);
  });
  return pages;
}

// client/three/src/reflections.ts
import * as THREE8 from "three";
var NEAR = 0.02;
function dimSources(level, gain) {
  const undos = /* @__PURE__ */ new Map();
  const dim = (owner, ...members) => {
    if (undos.has(owner)) return;
    const before = members.map((member) => owner[member]);
    undos.set(owner, () => members.forEach((member, i) => owner[member] = before[i]));
    for (const member of members) owner[member] *= gain;
  };
  level.traverse((object) => {
    if (object instanceof THREE8.Light) dim(object, "intensity");
    for (const material of materialsOf(object)) {
      if (takesLight(material)) dim(material, "emissiveIntensity");
      else if (material instanceof THREE8.MeshBasicMaterial) dim(material.color, "r", "g", "b");
    }
  });
  return () => undos.forEach((undo) => undo());
}
var Reflections = class {
  /** The capture holds radiance times `gain`, so that sunlight fits in half floats. */
  constructor(level, shared, gain, webGpu) {
    this.level = level;
    this.shared = shared;
    this.gain = gain;
    this.webGpu = webGpu;
  }
  /** `backdrop` is an empty scene with the sky, times the gain. */
  capture(renderer, backdrop, position, far) {
    const { shared, level, gain } = this;
    const Target = "isWebGPURenderer" in renderer ? this.webGpu?.CubeRenderTarget : THREE8.WebGLCubeRenderTarget;
    if (!Target) throw new Error("to capture reflections, the import map must name the build of this renderer");
    const options = { type: THREE8.HalfFloatType, generateMipmaps: true, minFilter: THREE8.LinearMipmapLinearFilter };
    const target = new Target(2 ** LAST_REFLECTION_LEVEL, options);
    const camera = new THREE8.CubeCamera(NEAR, far, target);
    camera.position.copy(position);
    backdrop.children.push(level);
    const { autoClear } = renderer;
    const restoreSources = dimSources(level, gain);
    try {
      renderer.autoClear = true;
      shared.lumelGain.value = gain;
      shared.lumelReflectionScale.value = 0;
      camera.update(renderer, backdrop);
    } finally {
      renderer.autoClear = autoClear;
      shared.lumelGain.value = 1;
      restoreSources();
    }
    this.dispose();
    this.target = target;
    shared.lumelReflections.value = target.texture;
    shared.lumelReflectionScale.value = 1 / gain;
  }
  dispose() {
    this.target?.dispose();
  }
};

// client/three/src/sky.ts
import * as THREE9 from "three";
var PNG_FIRST_BYTE = 137;
var PLAIN_HEIGHT = 4;
async function skyPixels({ parser }, given) {
  if (Array.isArray(given)) {
    const [width, height] = [2 * PLAIN_HEIGHT, PLAIN_HEIGHT];
    return { data: Float32Array.from({ length: 4 * width * height }, (_, i) => given[i % 4] ?? 1), width, height };
  }
  const bytes = await parser.getDependency("bufferView", given.bufferView);
  if (new Uint8Array(bytes)[0] !== PNG_FIRST_BYTE) return readExr(bytes);
  const color = new THREE9.Color();
  return readPng(bytes, (value) => color.setScalar(value).convertSRGBToLinear().r);
}
async function loadSky(gltf) {
  const extras = gltf.scene.userData;
  const given = extras.lumel_sky ?? extras.lumel_sky_color;
  if (!given) return void 0;
  const { texture, scale } = halfTexture(await skyPixels(gltf, given));
  return {
    background: Object.assign(texture, { mapping: THREE9.EquirectangularReflectionMapping, flipY: true }),
    backgroundIntensity: scale * (extras.lumel_sky_intensity ?? 1),
    rotation: extras.lumel_sky_rotation ?? 0
  };
}
function showSky(sky, scene, level) {
  scene.background = sky.background;
  scene.backgroundIntensity = level * sky.backgroundIntensity;
  scene.backgroundRotation.set(0, sky.rotation, 0);
}

// client/three/src/index.ts
function defaultViewpoint(level, bounds, probes) {
  const middle = bounds.getCenter(new THREE10.Vector3());
  const probe = probes?.nearest(level.worldToLocal(middle.clone()));
  return probe ? level.localToWorld(probe) : middle;
}
function assemble(gltf, { folder: { manifest }, styles, pages, probes, sky, webGpu }) {
  const level = gltf.scene;
  const exposure = Math.PI / (manifest.white || Math.PI);
  const lighting = new Lighting(level, probes, webGpu);
  const reflections = new Reflections(level, lighting.shared, exposure, webGpu);
  const { lumelStatic: staticLevel } = lighting.shared;
  const skyScenes = /* @__PURE__ */ new Set();
  lightMeshes(gltf, pages, lighting);
  styleSources(level, manifest, styles);
  styles.follow((values, hasChanged) => {
    staticLevel.value = values[STATIC];
    if (!sky || !hasChanged(STATIC)) return;
    for (const scene of skyScenes) if (scene.background === sky.background) showSky(sky, scene, staticLevel.value);
  });
  const bake = Object.assign(gltf, {
    manifest,
    exposure,
    detailSize: DEFAULT_DETAIL_SIZE,
    update: (seconds) => styles.play(seconds),
    setLevel: (style, value) => styles.setLevel(style, value),
    light(object) {
      lighting.fromProbes(object);
      return object;
    },
    showSky(scene) {
      skyScenes.add(scene);
      if (sky) showSky(sky, scene, staticLevel.value);
    },
    captureReflections(renderer, position) {
      level.updateWorldMatrix(true, true);
      const bounds = new THREE10.Box3().setFromObject(level);
      const eye = position ?? defaultViewpoint(level, bounds, probes);
      const backdrop = Object.assign(new THREE10.Scene(), { background: new THREE10.Color(0) });
      if (sky) showSky(sky, backdrop, staticLevel.value * reflections.gain);
      const { center, radius } = bounds.getBoundingSphere(new THREE10.Sphere());
      reflections.capture(renderer, backdrop, eye, center.distanceTo(eye) + Math.max(radius, 1));
    },
    dispose() {
      const textures = pages.flatMap(({ texture, directional, styled }) => [texture, directional, styled?.texture]);
      for (const part of [...textures, probes?.texture, probes?.visibility, sky?.background, reflections])
        part?.dispose();
    }
  });
  switchDetails(gltf, bake);
  level.addEventListener("childadded", ({ child }) => lighting.fromProbes(child));
  return bake;
}
async function loadBake(url, options = {}) {
  const {
    renderer,
    lookUp,
    gltfLoader = new GLTFLoader()
  } = "loadAsync" in options ? { gltfLoader: options } : options;
  const folder = await Folder.open(url);
  const styles = new Styles(folder.manifest);
  const [gltf, pages, grids, webGpu] = await Promise.all([
    gltfLoader.loadAsync(`${folder.url}scene.glb`),
    loadPages(folder, styles),
    loadGrids(folder),
    !renderer || "isWebGPURenderer" in renderer ? importWebGpu() : void 0
  ]);
  const probes = grids.length > 0 ? new Probes(grids, styles, lookUp === "plain") : void 0;
  const bake = assemble(gltf, { folder, styles, pages, probes, sky: await loadSky(gltf), webGpu });
  if (renderer && "isWebGPURenderer" in renderer) await renderer.init();
  if (renderer) bake.captureReflections(renderer);
  return bake;
}
export {
  loadBake
};
