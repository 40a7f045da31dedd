#include <common>
#include <lumel_grid>

uniform float radius, viewHeight;

flat varying int vProbe;

void main() {
  vProbe = gl_VertexID;
  gl_Position = projectionMatrix * viewMatrix * vec4(probePosition(gl_VertexID), 1.0);
  gl_PointSize = radius * projectionMatrix[1][1] * viewHeight / gl_Position.w;
}
