varying vec2 vShare; // of the page, from its top left

void main() {
  vShare = vec2(uv.x, 1.0 - uv.y);
  gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
}
