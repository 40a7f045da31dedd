#include <common>
#include <uv_pars_vertex>
#include <color_pars_vertex>
#include <shadowmap_pars_vertex>

attribute vec2 texel; // in its piece of the light map

varying vec2 vTexel;
varying vec3 vPoint, vFacing;

void main() {
  #include <uv_vertex>
  #include <color_vertex>
  #include <beginnormal_vertex>
  #include <defaultnormal_vertex>
  #include <begin_vertex>
  #include <project_vertex>
  #include <worldpos_vertex>
  transformedNormal = normalize(transformedNormal);
  #include <shadowmap_vertex>
  vTexel = texel;
  vPoint = (modelMatrix * vec4(position, 1.0)).xyz;
  vFacing = transformedNormal * mat3(viewMatrix);
}
