uniform float size, opacity;

varying vec3 vTint;
varying float vIsGrid;

// Each yields the distance to its figure, in the marker's radii.
float bulb(vec2 at) {
  const float EIGHTH = 0.785398;
  float angle = mod(atan(at.y, at.x) + EIGHTH / 2.0, EIGHTH) - EIGHTH / 2.0;
  vec2 inSector = length(at) * vec2(cos(angle), sin(angle));
  return min(length(at) - 0.28, length(inSector - vec2(clamp(inSector.x, 0.5, 0.66), 0.0)) - 0.06);
}

float dots(vec2 at) {
  return length(at - 0.42 * clamp(round(at / 0.42), -1.0, 1.0)) - 0.12;
}

void main() {
  vec2 at = 2.0 * gl_PointCoord - 1.0;
  float pixel = 2.0 / size;
  float figure = clamp(0.5 - (vIsGrid > 0.5 ? dots(at) : bulb(at)) / pixel, 0.0, 1.0);
  float badge = clamp((1.0 - length(at)) / pixel, 0.0, 1.0);
  gl_FragColor = linearToOutputTexel(vec4(mix(vec3(0.01), vTint, figure), opacity * badge * mix(0.72, 1.0, figure)));
}
