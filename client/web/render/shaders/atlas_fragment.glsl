#include <lumel_tone>
#include <lumel_page>

varying vec2 vShare;

// Texels are drawn square. Where there are none, a faint checker shows the tiles.
void main() {
  vec2 place = floor(vShare * vec2(textureSize(page, 0).xy)) + 0.5;
  float checker = mod(floor(place.x / 32.0) + floor(place.y / 32.0), 2.0);
  vec3 color = texelState(place) == 0 ? BACKDROP * (2.0 + 0.6 * checker) : soften(pageBilinear(place) / white);
  gl_FragColor = toScreen(color, 1.0);
}
