// The baked light in the shaders of WebGLRenderer. nodes.ts has the same functions for WebGPURenderer.
import type { WebGLProgramParametersWithUniforms } from 'three';
import { LARGEST_HALF } from './images';
import { GRID_TEXELS, PROBE_TEXELS, TEXTURE_WIDTH } from './probes';
import type { Shared, Source } from './shading';
import { HOLD_TOLERANCE, LAST_REFLECTION_LEVEL, OUTLIER_VARIANCES, SH, SHARPENING, TINY } from './shading';

const COMMON = `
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

const PAGE = `
uniform sampler2D lumelDirectional;
uniform highp sampler2DArray lumelStyled;
uniform vec4 lumelStyledWeights;

vec3 lumelTexel(ivec2 texel, float staticWeight) {
  vec3 sum = staticWeight * texelFetch(lightMap, texel, 0).rgb;
#if LUMEL_LAYERS > 0
  for (int i = 0; i < LUMEL_LAYERS; i++) sum += lumelStyledWeights[i] * texelFetch(lumelStyled, ivec3(texel, i), 0).rgb;
#endif
  return sum;
}

vec4 lumelSplineWeights(float share) {
  vec2 t = vec2(share, 1.0 - share);
  vec2 outer = t * t * t / 6.0, inner = 2.0 / 3.0 - t * t * (1.0 - t / 2.0);
  return vec4(outer.y, inner, outer.x);
}

vec3 lumelBicubic(vec2 place, float staticWeight) {
  vec4 across = lumelSplineWeights(fract(place.x)), down = lumelSplineWeights(fract(place.y));
  ivec2 first = ivec2(floor(place)) - 1, last = textureSize(lightMap, 0) - 1;
  vec3 texels[16], mean = vec3(0.0), peak = vec3(${TINY}), variance = vec3(${TINY}), thirdMoment = vec3(0.0);
  for (int i = 0; i < 16; i++) {
    texels[i] = lumelTexel(clamp(first + ivec2(i & 3, i >> 2), ivec2(0), last), staticWeight);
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
  return clamp(sharpened, least, most);
}

// A back that shares its front's texels takes the direction reversed.
float lumelRelief(vec3 normal, vec3 bumped) {
  vec3 direction = texture(lumelDirectional, vLightMapUv).rgb;
  float level = dot(direction, lumelLevelNormal(normal)), tilted = dot(direction, lumelLevelNormal(bumped));
  return max(1.0 + (level < 0.0 ? -tilted : tilted), 0.0) / (1.0 + abs(level));
}

// Texels that are no larger than pixels show no stairs, so they stay bilinear.
vec3 lumelPageIrradiance(vec3 normal, vec3 bumped) {
  float staticWeight = lumelStatic;
#if LUMEL_DIRECTIONAL && (defined(USE_NORMALMAP) || defined(USE_BUMPMAP))
  staticWeight *= lumelRelief(normal, bumped);
#endif
  vec3 light = staticWeight * texture(lightMap, vLightMapUv).rgb;
#if LUMEL_LAYERS > 0
  for (int i = 0; i < LUMEL_LAYERS; i++) light += lumelStyledWeights[i] * texture(lumelStyled, vec3(vLightMapUv, i)).rgb;
#endif
  vec2 place = vLightMapUv * vec2(textureSize(lightMap, 0)) - 0.5;
  float smallness = smoothstep(0.5, 1.0, min(length(dFdx(place)), length(dFdy(place))));
  if (smallness < 1.0) light = mix(lumelBicubic(place, staticWeight), light, smallness);
  return light * lightMapIntensity;
}`;

const PROBES = `
uniform highp sampler2D lumelProbes;

vec4 lumelProbeTexel(int index) {
  return texelFetch(lumelProbes, ivec2(index % ${TEXTURE_WIDTH}, index / ${TEXTURE_WIDTH}), 0);
}

// The irradiance from one probe, before it is clamped.
vec3 lumelProbe(int first, vec3 n) {
  float weights[9] = float[](${SH[0]}, ${SH[1]} * n.y, ${SH[1]} * n.z, ${SH[1]} * n.x, ${SH[2]} * n.x * n.y,
    ${SH[2]} * n.y * n.z, ${SH[3]} * (3.0 * n.z * n.z - 1.0), ${SH[2]} * n.x * n.z, ${SH[4]} * (n.x * n.x - n.y * n.y));
  vec3 sum = vec3(0.0);
  for (int i = 0; i < 9; i++) sum += weights[i] * lumelProbeTexel(first + i).rgb;
  return sum;
}

// The look-up of lumel_probes_sample, in the space of the bake.
vec3 lumelProbeIrradiance(vec3 point, vec3 normal) {
  int grid = 0;
  float nearest = 1.0 / ${TINY};
  for (int at = 0; at < ${GRID_TEXELS} * LUMEL_GRIDS; at += ${GRID_TEXELS}) {
    vec3 middle = lumelProbeTexel(at).xyz, size = lumelProbeTexel(at + 1).xyz;
    float outside = length(max(abs(point - middle) - 0.5 * size - ${HOLD_TOLERANCE} * (size + abs(middle)), 0.0));
    if (outside < nearest) {
      nearest = outside;
      grid = at;
    }
  }
  vec4 middle = lumelProbeTexel(grid), spacing = lumelProbeTexel(grid + 2);
  vec3 counts = lumelProbeTexel(grid + 3).xyz, last = counts - 1.0;
  vec3 place = clamp((point - middle.xyz) / spacing.xyz + 0.5 * (normal + last), vec3(0.0), last);
  vec3 sum = vec3(0.0);
  for (int corner = 0; corner < 8; corner++) {
    vec3 side = vec3(corner & 1, corner >> 1 & 1, corner >> 2);
    vec3 shares = mix(1.0 - fract(place), fract(place), side), steps = min(floor(place) + side, last);
    float probe = steps.x + counts.x * (steps.y + counts.y * steps.z);
    sum += shares.x * shares.y * shares.z * lumelProbe(int(middle.w + ${PROBE_TEXELS}.0 * probe), normal);
  }
  float fade = spacing.w > 0.0 ? 1.0 - smoothstep(0.0, spacing.w, nearest) : 1.0;
  return max(sum, 0.0) * lumelProbeTexel(grid + 1).w * fade;
}`;

// three.js must not add the light map again. A material that has an environment map reflects that.
const LIGHTING = `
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

/** All that differs between the programs of two sources. */
export function glslDefines({ page, probes }: Source): string {
  if (!page) return probes ? `#define LUMEL_GRIDS ${probes.grids.length}\n` : '';
  const layers = page.styled?.texture.image.depth ?? 0;
  return `#define LUMEL_LAYERS ${layers}\n#define LUMEL_DIRECTIONAL ${page.directional ? 1 : 0}\n`;
}

export function patchGlsl(shader: WebGLProgramParametersWithUniforms, source: Source, shared: Shared): void {
  const { page, probes } = source;
  const functions = page ? `#ifdef USE_LIGHTMAP${PAGE}\n#endif` : probes ? PROBES : '';
  shader.fragmentShader = shader.fragmentShader
    .replace('void main()', `${glslDefines(source)}${COMMON}\n${functions}\n$&`)
    .replace('#include <lights_fragment_maps>', `${LIGHTING}\n$&`);
  Object.assign(shader.uniforms, shared, {
    lumelDirectional: { value: page?.directional },
    lumelStyled: { value: page?.styled?.texture },
    lumelStyledWeights: { value: page?.styled?.weights },
    lumelProbes: { value: probes?.texture },
  });
}
