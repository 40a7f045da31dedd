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

vec3 pageTexel(ivec2 texel) {
  ivec3 size = textureSize(page, 0);
  texel = clamp(texel, ivec2(0), size.xy - 1);
  vec3 sum = vec3(0.0);
  for (int layer = 0; layer < size.z; layer++) sum += loopValues[layer] * texelFetch(page, ivec3(texel, layer), 0).rgb;
  return sum * pageScale;
}

vec4 splineWeights(float share) {
  vec2 t = vec2(share, 1.0 - share);
  vec2 outer = t * t * t / 6.0, inner = 2.0 / 3.0 - t * t * (1.0 - t / 2.0);
  return vec4(outer.y, inner, outer.x);
}

// The look-up of lib/picture/bicubic.c, which explains it.
vec3 pageBicubic(vec2 place) {
  const float SHARPENING = 0.25, OUTLIER_VARIANCES = 16.0, TINY = 1e-30;
  vec2 first = floor(place - 0.5), share = place - 0.5 - first;
  vec4 across = splineWeights(share.x), down = splineWeights(share.y);
  vec3 texels[16], mean = vec3(0.0), peak = vec3(TINY), variance = vec3(TINY), thirdMoment = vec3(0.0);
  for (int i = 0; i < 16; i++) {
    texels[i] = pageTexel(ivec2(first) + ivec2(i & 3, i >> 2) - 1);
    mean += across[i & 3] * down[i >> 2] * texels[i];
    peak = max(peak, texels[i]);
  }
  for (int i = 0; i < 16; i++) {
    vec3 deviation = (texels[i] - mean) / peak, weighted = across[i & 3] * down[i >> 2] * deviation * deviation;
    variance += weighted;
    thirdMoment += weighted * deviation;
  }
  vec3 skew = thirdMoment / variance;
  vec3 sharpened = mean - peak * SHARPENING * skew / max(skew * skew / (OUTLIER_VARIANCES * variance), 1.0);
  vec3 least = min(min(texels[5], texels[6]), min(texels[9], texels[10]));
  vec3 most = max(max(texels[5], texels[6]), max(texels[9], texels[10]));
  return clamp(sharpened, least, most);
}

// Texels that are no larger than pixels show no stairs, so they take the cheaper look-up.
vec3 pageIrradiance(vec2 place) {
  float smallness = smoothstep(0.5, 1.0, min(length(dFdx(place)), length(dFdy(place))));
  vec3 light = pageBilinear(place);
  if (smallness < 1.0) light = mix(pageBicubic(place), light, smallness);
  return light;
}

// 0 unused, 1 padding, 2 buried, 3 buried and sampled nearby, 4 valid.
int texelState(vec2 place) {
  ivec2 texel = clamp(ivec2(place), ivec2(0), textureSize(page, 0).xy - 1);
  return int(texelFetch(page, ivec3(texel, 0), 0).a * 4.0 + 0.5);
}
