// A grid of probes, for the look-up in the loader's probes.glsl.
uniform highp sampler2D probes; // a row is a block; a probe is nine texels, whose alpha says that it is valid
uniform vec3 gridMiddle, gridSize, gridSpacing, gridCounts;
uniform vec4 gridRotation;
uniform float gridIntensity, gridFalloff;

vec4 probeTexel(int index, int coefficient) {
  return texelFetch(probes, ivec2(index % 64 * 9 + coefficient, index / 64), 0);
}

vec3 lumelCoefficient(int probe, int number) {
  return probeTexel(probe, number).rgb;
}

vec3 probePosition(int index) {
  ivec3 counts = ivec3(gridCounts);
  vec3 steps = vec3(index % counts.x, index / counts.x % counts.y, index / (counts.x * counts.y));
  return gridMiddle + lumelTurnBack(vec4(-gridRotation.xyz, gridRotation.w), (steps - 0.5 * (gridCounts - 1.0)) * gridSpacing);
}

vec3 gridIrradiance(vec3 point, vec3 normal) {
  float outside = length(max(abs(lumelTurnBack(gridRotation, point - gridMiddle)) - 0.5 * gridSize, 0.0));
  float fade = gridFalloff > 0.0 ? 1.0 - smoothstep(0.0, gridFalloff, outside) : 1.0;
  LumelGrid grid = LumelGrid(gridMiddle, gridSpacing, gridCounts, gridRotation, 0);
  return lumelGridIrradiance(grid, point, normal) * gridIntensity * fade;
}
