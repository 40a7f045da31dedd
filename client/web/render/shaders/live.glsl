// The direct light of `indirect` lights, by the formulas of docs/lights.md. three.js supplies only the shadow maps.
#if NUM_POINT_LIGHT_SHADOWS > 0

// In the order of BEAMS in live_lights.ts.
const int POINT = 0, SPOT = 1, PROFILE = 2, PROJECTOR = 3, RECTANGLE = 4, DISC = 5;

struct Lamp {
  int beam;
  vec3 position, intensity;
  mat3 toLocal;
  vec2 cone;   // 1 - cos(outer), which keeps its precision in a narrow beam, and how much of that fades
  vec2 extent; // half of the frame, a metre away; or half of an area light
  float range, fade;
  int profileLayer, mapLayer; // in `beamImages`, or -1
};

uniform Lamp lamps[NUM_POINT_LIGHT_SHADOWS];
uniform highp sampler2DArray beamImages;

// `ray` is a unit direction in the lamp's frame.
vec3 frameFilter(Lamp lamp, vec3 ray) {
  vec2 fromMiddle = vec2(ray.x, -ray.y) / (-2.0 * ray.z * lamp.extent);
  float inside = 0.5 - max(abs(fromMiddle.x), abs(fromMiddle.y));
  if (ray.z >= 0.0 || inside <= 0.0) return vec3(0.0);
  vec3 map = lamp.mapLayer < 0 ? vec3(1.0) : textureLod(beamImages, vec3(fromMiddle + 0.5, lamp.mapLayer), 0.0).rgb;
  return map * (lamp.beam == PROJECTOR ? saturate(2.0 * inside / lamp.fade) : 1.0);
}

vec3 beamShare(Lamp lamp, vec3 ray) {
  vec3 share = vec3(1.0);
  vec3 chord = ray + vec3(0.0, 0.0, 1.0);
  if (lamp.beam == SPOT) share *= pow2(saturate((lamp.cone.x - 0.5 * dot(chord, chord)) / lamp.cone.y));
  if (lamp.beam == PROFILE) {
    vec2 angles = vec2(fract(atan(ray.y, ray.x) / PI2), acos(clamp(-ray.z, -1.0, 1.0)) / PI);
    share = textureLod(beamImages, vec3(angles, lamp.profileLayer), 0.0).rgb;
  }
  return lamp.beam == PROJECTOR || lamp.mapLayer >= 0 ? share * frameFilter(lamp, ray) : share;
}

// The direction from `point` to a corner, lifted onto the horizon if it is below. A disc is a 12-gon of its area.
vec3 areaCorner(Lamp lamp, int corner, vec3 point, vec3 normal) {
  float angle = lamp.beam == DISC ? float(corner) * PI / 6.0 : (float(corner) + 0.5) * PI_HALF;
  vec2 place = vec2(cos(angle), sin(angle)) * lamp.extent * sqrt(lamp.beam == DISC ? PI / 3.0 : 2.0);
  vec3 toward = vec3(place, 0.0) - point;
  return normalize(toward - normal * min(dot(toward, normal), 0.0));
}

// Lambert's formula for a polygon of unit radiance, in the lamp's frame.
float areaIrradiance(Lamp lamp, vec3 point, vec3 normal) {
  if (point.z >= 0.0) return 0.0;
  float sum = 0.0;
  vec3 from = areaCorner(lamp, 0, point, normal);
  for (int corner = 1; corner <= (lamp.beam == DISC ? 12 : 4); corner++) {
    vec3 to = areaCorner(lamp, corner, point, normal);
    vec3 across = cross(from, to);
    sum += atan(length(across), dot(from, to)) * dot(across, normal) / max(length(across), 1e-9);
    from = to;
  }
  return max(0.5 * sum, 0.0);
}

vec3 lampIrradiance(Lamp lamp, vec3 point, vec3 normal) {
  vec3 local = lamp.toLocal * (point - lamp.position);
  if (lamp.beam >= RECTANGLE) return lamp.intensity * areaIrradiance(lamp, local, lamp.toLocal * normal);
  float reach = max(length(local), 1e-3);
  float cosine = saturate(dot(normal, lamp.position - point) / reach);
  float fade = lamp.range > 0.0 ? saturate(1.0 - pow4(reach / lamp.range)) : 1.0;
  return lamp.intensity * beamShare(lamp, local / reach) * cosine * fade / (reach * reach);
}

// The point steps off its surface by a few texels of the shadow map, so that it does not shade itself.
float lampShadow(samplerCubeShadow map, PointLightShadow shadow, vec3 fromLamp, vec3 normal) {
  fromLamp += normal * length(fromLamp) * 2.0 * (shadow.shadowRadius + 1.0) / shadow.shadowMapSize.x;
  return getPointShadow(map, shadow.shadowMapSize, shadow.shadowIntensity, 0.0, shadow.shadowRadius,
    vec4(fromLamp, 1.0), shadow.shadowCameraNear, shadow.shadowCameraFar);
}

#endif
#if NUM_SUN_LIGHT_SHADOWS > 0

// The same step, which is longer in the far cascade.
float sunShadow(sampler2DShadow map, SunLightShadow shadow, int sun) {
  int cascade = sun * SUN_LIGHT_CASCADES;
  cascade += int(vSunShadowWorldPosition.w > sunShadowCascade[cascade].z);
  float texelsAMetre = length(transpose(sunShadowMatrix[cascade])[0].xyz) * shadow.shadowMapSize.x;
  shadow.shadowNormalBias = (shadow.shadowRadius + 1.0) / texelsAMetre;
  return getSunShadow(map, shadow, sun);
}

#endif

// In world space. Samplers take only constant indices, so three.js unrolls the loops.
vec3 liveIrradiance(vec3 point, vec3 normal) {
  vec3 sum = vec3(0.0), light;
#if NUM_POINT_LIGHT_SHADOWS > 0
  #pragma unroll_loop_start
  for (int i = 0; i < NUM_POINT_LIGHT_SHADOWS; i++) {
    light = lampIrradiance(lamps[i], point, normal);
    if (light != vec3(0.0))
      sum += light * lampShadow(pointShadowMap[i], pointLightShadows[i], point - lamps[i].position, normal);
  }
  #pragma unroll_loop_end
#endif
#if NUM_SUN_LIGHT_SHADOWS > 0
  #pragma unroll_loop_start
  for (int i = 0; i < NUM_SUN_LIGHT_SHADOWS; i++) {
    light = sunLights[i].color * saturate(dot(mat3(viewMatrix) * normal, sunLights[i].direction));
    if (light != vec3(0.0)) sum += light * sunShadow(sunShadowMap[i], sunLightShadows[i], UNROLLED_LOOP_INDEX);
  }
  #pragma unroll_loop_end
#endif
  return sum;
}
