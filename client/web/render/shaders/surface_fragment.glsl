#include <common>
#include <color_pars_fragment>
#include <uv_pars_fragment>
#include <map_pars_fragment>
#include <alphatest_pars_fragment>
#include <emissivemap_pars_fragment>
#include <lights_pars_begin>
#include <shadowmap_pars_fragment>
#include <lumel_tone>
#include <lumel_page>
#include <lumel_grid>
#include <lumel_live>

// In the order of SHADINGS in shading.ts.
const int LIT = 0, LIGHT = 1, DENSITY = 2, VALIDITY = 3, METER = 4;
const float UNLIT_GREY = 0.35;

uniform int shading;
uniform vec3 diffuse, emissive;
uniform float opacity, emissionLevel, density;
uniform vec2 pieceCorner;
uniform bool hasLight; // false until the first preview

varying vec2 vTexel;
varying vec3 vPoint, vFacing;

// Only to show a shape where there is no light to do so.
float relief(vec3 normal) {
  return 0.72 + dot(normal, vec3(0.09, 0.22, 0.14));
}

vec3 bakedIrradiance(vec3 normal) {
#if defined(LIT_BY_PAGE)
  if (hasLight) return pageIrradiance(vTexel + pieceCorner);
#elif defined(LIT_BY_GRID)
  if (hasLight) return gridIrradiance(vPoint, normal);
#else
  if (hasLight) return vec3(0.0); // as an engine shows it
#endif
  return vec3(shading == METER ? 0.0 : white * UNLIT_GREY * relief(normal));
}

// A checker of texels: green at the scene's density, blue at half of it, red at twice.
vec3 densityColor() {
  float texels = abs(determinant(mat2(dFdx(vTexel), dFdy(vTexel))));
  float octaves = log2(sqrt(texels / length(cross(dFdx(vPoint), dFdy(vPoint)))) / density);
  vec3 extreme = octaves < 0.0 ? vec3(0.05, 0.2, 0.95) : vec3(0.95, 0.1, 0.05);
  float checker = mod(floor(vTexel.x) + floor(vTexel.y), 2.0);
  float blur = smoothstep(0.4, 1.0, length(fwidth(vTexel)));
  return mix(vec3(0.1, 0.7, 0.16), extreme, min(abs(octaves), 1.0)) * mix(0.6, 1.0, mix(checker, 0.5, blur));
}

vec3 falseColor() {
#ifdef LIT_BY_PAGE
  const vec3 STATES[5] = vec3[](vec3(0.9, 0.02, 0.9), vec3(0.05, 0.2, 0.95), vec3(0.95, 0.04, 0.03),
    vec3(0.95, 0.6, 0.03), vec3(0.14, 0.6, 0.18));
  return shading == DENSITY ? densityColor() : STATES[texelState(vTexel + pieceCorner)];
#else
  return vec3(UNLIT_GREY);
#endif
}

void main() {
  vec4 diffuseColor = vec4(diffuse, opacity);
  vec3 totalEmissiveRadiance = emissive * emissionLevel;
  #include <map_fragment>
  #include <color_fragment>
  #include <emissivemap_fragment>
  #include <alphatest_fragment>
#ifdef OPAQUE
  diffuseColor.a = 1.0;
#endif

  vec3 front = normalize(vFacing);
  vec3 seen = gl_FrontFacing ? front : -front;
  vec3 irradiance = bakedIrradiance(seen) + liveIrradiance(vPoint, seen);
  vec3 light = irradiance / white;
  vec3 color = soften(shading == LIT ? diffuseColor.rgb * light + totalEmissiveRadiance * PI / white : light);
  if (shading == DENSITY || shading == VALIDITY)
    color = falseColor() * relief(front) * (1.0 - 0.75 / (1.0 + luminance(light) / 0.4));
  gl_FragColor = toScreen(color, diffuseColor.a);
  // As meter.ts reads it.
  if (shading == METER) gl_FragColor = vec4(log2(luminance(irradiance) + 1e-9) / 64.0 + 0.375, 1.0, 0.0, diffuseColor.a);
}
