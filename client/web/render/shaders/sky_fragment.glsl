#include <common>
#include <lumel_tone>

uniform sampler2D image;
uniform bool hasImage;
uniform vec3 radiance;
uniform float rotation;

varying vec3 vDirection;

void main() {
  vec3 toward = normalize(vDirection);
  vec2 uv = vec2((atan(toward.z, toward.x) + rotation) / PI2 + 0.5, acos(clamp(toward.y, -1.0, 1.0)) / PI);
  vec3 sky = radiance * (hasImage ? textureLod(image, uv, 0.0).rgb : vec3(1.0));
  gl_FragColor = toScreen(max(soften(sky * PI / white), BACKDROP), 1.0);
}
