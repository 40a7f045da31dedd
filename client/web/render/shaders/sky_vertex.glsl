varying vec3 vDirection;

// A square that fills the screen, behind everything.
void main() {
  vDirection = vec3(position.xy / vec2(projectionMatrix[0][0], projectionMatrix[1][1]), -1.0) * mat3(viewMatrix);
  gl_Position = vec4(position.xy, 1.0, 1.0);
}
