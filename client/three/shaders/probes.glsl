// The look-up of lib/runtime/probe_visibility.h, which explains it. The loader and the browser editor share this file.
uniform highp usampler2D lumelVisibility; // the probes' records as they are stored, in 12 texels each

struct LumelGrid {
  vec3 middle, spacing, counts;
  vec4 rotation;
  int first; // the number of its first probe
};

const float LUMEL_FADE = 0.02, LUMEL_SEARCH = 1.4, LUMEL_AMPLE_WEIGHT = 0.1, LUMEL_LEAST_WEIGHT = 1e-10;

// Whoever includes this file defines it.
vec3 lumelCoefficient(int probe, int number);

// The irradiance from one probe, before it is clamped.
vec3 lumelProbe(int probe, vec3 n) {
  vec3 band1 = 1.023328 * n.yzx, pairs = 0.858086 * n.xyx * n.yzz;
  float weights[9] = float[](0.886227, band1.x, band1.y, band1.z, pairs.x, pairs.y,
    0.247708 * (3.0 * n.z * n.z - 1.0), pairs.z, 0.429043 * (n.x * n.x - n.y * n.y));
  vec3 sum = vec3(0.0);
  for (int i = 0; i < 9; i++) sum += weights[i] * lumelCoefficient(probe, i);
  return sum;
}

// Undoes a rotation.
vec3 lumelTurnBack(vec4 rotation, vec3 vector) {
  return vector + 2.0 * cross(rotation.xyz, cross(rotation.xyz, vector) - rotation.w * vector);
}

uvec4 lumelVisibilityTexel(int probe, int number) {
  int index = 12 * probe + number, width = textureSize(lumelVisibility, 0).x;
  return texelFetch(lumelVisibility, ivec2(index % width, index / width), 0);
}

uint lumelMask(int probe, vec2 vertex) {
  int index = int(vertex.x + 5.0) + 11 * int(vertex.y + 5.0);
  return lumelVisibilityTexel(probe, 4 + index / 16)[index / 4 % 4] >> 8 * (index % 4) & 255u;
}

// The share of a probe's light that reaches an offset, and the depth at which that is hidden.
vec2 lumelSees(int probe, vec3 offset) {
  float size = dot(abs(offset), vec3(1.0));
  vec2 place = (abs(offset.xy) + max(-offset.z, 0.0)) * 5.0 / (size + 1e-20);
  vec2 first = min(floor(place), 4.0), within = place - first, signs = 2.0 * step(0.0, offset.xy) - 1.0;
  float beyond = within.x + within.y - 1.0;
  vec3 shares = vec3(abs(beyond), beyond > 0.0 ? 1.0 - within.yx : within);
  uvec3 masks = uvec3(lumelMask(probe, signs * (first + float(beyond > 0.0))),
    lumelMask(probe, signs * (first + vec2(1.0, 0.0))), lumelMask(probe, signs * (first + vec2(0.0, 1.0))));
  vec2 seen = vec2(1.0, 0.0);
  for (int number = 0; (masks.x | masks.y | masks.z) >> number != 0u; number++) {
    uvec4 texel = lumelVisibilityTexel(probe, number / 2);
    uvec4 words = (number % 2 == 0 ? texel.xxyy : texel.zzww) >> uvec4(0, 16, 0, 16) & 65535u;
    vec4 occluder = (vec4(words) - 32768.0) / 8192.0;
    float behind = dot(occluder, vec4(offset, -1.0)) + (number == 7 ? size : 0.0);
    float open = dot(shares, vec3(~masks >> number & 1u));
    seen.x *= open + (1.0 - open) * clamp(-behind / LUMEL_FADE, 0.0, 1.0);
    seen.y = max(seen.y, behind * (1.0 - open));
  }
  return seen;
}

// The irradiance from a grid, before its intensity and its fade. The passes are the three of probe_blend_at.
vec3 lumelGridIrradiance(LumelGrid grid, vec3 point, vec3 normal) {
  vec3 last = grid.counts - 1.0, facing = lumelTurnBack(grid.rotation, normal);
  vec3 own = lumelTurnBack(grid.rotation, point - grid.middle) / grid.spacing + 0.5 * last;
  vec3 eye = own + LUMEL_FADE * facing;
  vec4 sum = vec4(0.0);
  for (int pass = 0; pass < 3; pass++) {
    float scale = vec3(1.0, LUMEL_AMPLE_WEIGHT, LUMEL_LEAST_WEIGHT)[pass] - sum.w;
    if (scale <= 0.0) break;
    vec3 place = clamp(pass == 0 ? own + 0.5 * facing : eye, vec3(0.0), last);
    int width = pass == 0 ? 2 : 3;
    vec3 first = pass == 0 ? floor(place) : floor(place - 0.5);
    for (int i = 0; i < width * width * width; i++) {
      vec3 steps = first + vec3(i % width, i / width % width, i / (width * width));
      vec3 shares = max(1.0 - abs(place - steps) / (pass == 0 ? 1.0 : LUMEL_SEARCH), 0.0);
      float share = shares.x * shares.y * shares.z;
      if (share <= 0.0 || steps != clamp(steps, vec3(0.0), last)) continue;
      int probe = grid.first + int(steps.x + grid.counts.x * (steps.y + grid.counts.y * steps.z));
      vec2 seen = lumelSees(probe, eye - steps);
      float weight = pass < 2 ? seen.x : pow(LUMEL_FADE / (LUMEL_FADE + min(seen.y, 2.0)), 4.0);
      weight *= scale * (pass == 0 ? share : share * share);
      if (weight > 0.0) sum += weight * vec4(lumelProbe(probe, normal), 1.0);
    }
  }
  return max(sum.rgb / sum.w, 0.0);
}
