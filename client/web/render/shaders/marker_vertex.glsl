uniform float size;

attribute vec3 tint;
attribute float isGrid;

varying vec3 vTint;
varying float vIsGrid;

void main() {
  vTint = tint;
  vIsGrid = isGrid;
  gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
  gl_PointSize = size;
}
