// A page of the light map. Its first layer is the sum of the steady styles; any others are the styles with loops.
uniform highp sampler2DArray page;
uniform float pageScale;
uniform vec4 loopValues;

// `place` is in texels from the top left.
vec3 pageBilinear(vec2 place) {
  ivec3 size = textureSize(page, 0);
  vec3 sum = vec3(0.0);
  for (int layer = 0; layer < size.z; layer++)
    sum += loopValues[layer] * textureLod(page, vec3(place / vec2(size.xy), layer), 0.0).rgb;
  return sum * pageScale;
}

vec3 lumelTexel(ivec2 texel, float weight) {
  ivec3 size = textureSize(page, 0);
  texel = clamp(texel, ivec2(0), size.xy - 1);
  vec3 sum = vec3(0.0);
  for (int layer = 0; layer < size.z; layer++) sum += loopValues[layer] * texelFetch(page, ivec3(texel, layer), 0).rgb;
  return sum * weight;
}

vec3 pageIrradiance(vec2 place) {
  return lumelFilter(pageBilinear(place), place - 0.5, pageScale);
}

// 0 unused, 1 padding, 2 buried, 3 buried and sampled nearby, 4 valid.
int texelState(vec2 place) {
  ivec2 texel = clamp(ivec2(place), ivec2(0), textureSize(page, 0).xy - 1);
  return int(texelFetch(page, ivec3(texel, 0), 0).a * 4.0 + 0.5);
}
