// The look-up of lib/picture/bicubic.c, which explains it. The loader and the browser editor share this file.

// Whoever includes it defines this. The texel may lie off the page, and `weight` is passed on.
vec3 lumelTexel(ivec2 texel, float weight);

vec4 lumelSplineWeights(float share) {
  vec2 t = vec2(share, 1.0 - share);
  vec2 outer = t * t * t / 6.0, inner = 2.0 / 3.0 - t * t * (1.0 - t / 2.0);
  return vec4(outer.y, inner, outer.x);
}

// `place` is in texels from the middle of the first.
vec3 lumelBicubic(vec2 place, float weight) {
  const float SHARPENING = 0.25, OUTLIER_VARIANCES = 16.0, TINY = 1e-30;
  vec4 across = lumelSplineWeights(fract(place.x)), down = lumelSplineWeights(fract(place.y));
  vec3 texels[16], mean = vec3(0.0), peak = vec3(TINY), variance = vec3(TINY), thirdMoment = vec3(0.0);
  for (int i = 0; i < 16; i++) {
    texels[i] = lumelTexel(ivec2(floor(place)) + ivec2(i & 3, i >> 2) - 1, weight);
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

// Refines a bilinear look-up. Texels that are no larger than pixels show no stairs, so they keep it.
vec3 lumelFilter(vec3 bilinear, vec2 place, float weight) {
  float smallness = smoothstep(0.5, 1.0, min(length(dFdx(place)), length(dFdy(place))));
  if (smallness >= 1.0) return bilinear;
  return mix(lumelBicubic(place, weight), bilinear, smallness);
}
