// A grid of probes, read as lib/runtime/probe_formulas.h reads it.
uniform highp sampler2D probes; // a row is a block; a probe is nine texels, whose alpha says that it is valid
uniform vec3 gridMiddle, gridSize, gridSpacing, gridCounts;
uniform float gridIntensity, gridFalloff;

vec4 probeTexel(int index, int coefficient) {
  return texelFetch(probes, ivec2(index % 64 * 9 + coefficient, index / 64), 0);
}

vec3 probeIrradiance(int index, vec3 n) {
  vec3 band1 = 2.0 * PI / 3.0 * 0.488603 * n.yzx;
  vec3 pairs = PI / 4.0 * 1.092548 * n.xyx * n.yzz;
  float weights[9] = float[](PI * 0.282095, band1.x, band1.y, band1.z, pairs.x, pairs.y,
    PI / 4.0 * 0.315392 * (3.0 * n.z * n.z - 1.0), pairs.z, PI / 4.0 * 0.546274 * (n.x * n.x - n.y * n.y));
  vec3 sum = vec3(0.0);
  for (int i = 0; i < 9; i++) sum += weights[i] * probeTexel(index, i).rgb;
  return sum;
}

vec3 probePosition(int index) {
  ivec3 counts = ivec3(gridCounts);
  vec3 steps = vec3(index % counts.x, index / counts.x % counts.y, index / (counts.x * counts.y));
  return gridMiddle + (steps - 0.5 * (gridCounts - 1.0)) * gridSpacing;
}

vec3 gridIrradiance(vec3 point, vec3 normal) {
  vec3 last = gridCounts - 1.0;
  vec3 place = clamp((point - gridMiddle) / gridSpacing + 0.5 * (normal + last), vec3(0.0), last);
  vec3 sum = vec3(0.0);
  for (int corner = 0; corner < 8; corner++) {
    vec3 side = vec3(corner & 1, corner >> 1 & 1, corner >> 2);
    vec3 shares = mix(1.0 - fract(place), fract(place), side);
    vec3 steps = min(floor(place) + side, last);
    int index = int(steps.x + gridCounts.x * (steps.y + gridCounts.y * steps.z));
    sum += shares.x * shares.y * shares.z * probeIrradiance(index, normal);
  }
  float outside = length(max(abs(point - gridMiddle) - 0.5 * gridSize, 0.0));
  float fade = gridFalloff > 0.0 ? 1.0 - smoothstep(0.0, gridFalloff, outside) : 1.0;
  return max(sum, 0.0) * gridIntensity * fade;
}
