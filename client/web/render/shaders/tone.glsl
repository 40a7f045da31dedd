// From light to the screen, as `lumel render` does it.
uniform float white; // the irradiance that is shown as white

const vec3 BACKDROP = vec3(0.011, 0.012, 0.016);

// Colours above the shoulder approach white gradually.
vec3 soften(vec3 color) {
  const float SHOULDER = 0.7;
  vec3 excess = max(color - SHOULDER, 0.0);
  return min(color, SHOULDER) + (1.0 - SHOULDER) * excess / (excess + 1.0 - SHOULDER);
}

vec4 toScreen(vec3 color, float alpha) {
  return linearToOutputTexel(vec4(color, alpha));
}
