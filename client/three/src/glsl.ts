// The baked light in the shaders of WebGLRenderer. nodes.ts has the same functions for WebGPURenderer.
import type { WebGLProgramParametersWithUniforms } from 'three';
import bicubic from '../shaders/bicubic.glsl';
import probeLookUp from '../shaders/probes.glsl';
import { LARGEST_HALF } from './images';
import { GRID_TEXELS, PROBE_TEXELS, TEXTURE_WIDTH } from './probes';
import type { Shared, Source } from './shading';
import { HOLD_TOLERANCE, LAST_REFLECTION_LEVEL, TINY } from './shading';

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
${bicubic}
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

const PROBES = `
${probeLookUp}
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
    lumelVisibility: { value: probes?.visibility },
  });
}
