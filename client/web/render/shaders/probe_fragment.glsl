#include <common>
#include <lumel_tone>
#include <lumel_grid>

const vec3 BURIED = vec3(0.8, 0.03, 0.02);
#ifdef HIDDEN
const float OPACITY = 0.7;
#else
const float OPACITY = 1.0;
#endif

flat varying int vProbe;

// A square point, shaded as a white sphere.
void main() {
  vec2 across = vec2(2.0, -2.0) * (gl_PointCoord - 0.5);
  if (dot(across, across) > 1.0) discard;
  float depth = sqrt(1.0 - dot(across, across));
  vec3 irradiance = max(lumelProbe(vProbe, vec3(across, depth) * mat3(viewMatrix)), 0.0) * gridIntensity;
  bool isValid = probeTexel(vProbe, 0).a > 0.0;
#ifdef HIDDEN
  if (isValid) discard;
#endif
  gl_FragColor = toScreen(isValid ? soften(irradiance / white) : BURIED * (0.3 + 0.7 * depth), OPACITY);
}
