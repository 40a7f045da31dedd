// The probe look-up as nodes for WebGPURenderer. shaders/probes.glsl has the same functions for WebGLRenderer.
import type * as WebGPU from 'three/webgpu';
import { GRID_TEXELS, PROBE_TEXELS, type Probes, TEXTURE_WIDTH, VISIBILITY_TEXELS } from './probes';
import { HOLD_TOLERANCE, TINY } from './shading';

type Float = WebGPU.Node<'float'>;
type Uint = WebGPU.Node<'uint'>;
type Vec2 = WebGPU.Node<'vec2'>;
type Vec3 = WebGPU.Node<'vec3'>;
type Vec4 = WebGPU.Node<'vec4'>;

/** The basis of each band, times its weight in irradiance. The last two are those of 3z² - 1 and x² - y². */
const SH = [0.886227, 1.023328, 0.858086, 0.247708, 0.429043];

// lib/runtime/probe_visibility.h explains these.
const OCCLUDERS = 8;
const [ZERO, UNIT] = [32768, 8192];
const MAP_STEPS = 5;
const [FADE, SEARCH, AMPLE_WEIGHT, LEAST_WEIGHT] = [0.02, 1.4, 0.1, 1e-10];
const OCCLUDER_WORDS = 2;

export class ProbeNodes {
  private readonly light: WebGPU.TextureNode;
  private readonly visibility: WebGPU.TextureNode;

  constructor(
    private readonly tsl: (typeof WebGPU)['TSL'],
    private readonly probes: Probes,
  ) {
    this.light = tsl.texture(probes.texture);
    this.visibility = tsl.texture(probes.visibility);
  }

  /** The look-up of lumel_volumes_sample, in the space of the bake. */
  irradiance(levelPoint: Vec3, normal: Vec3): Vec3 {
    const { float, If, Loop, mix, smoothstep, vec3 } = this.tsl;
    const [point, grid, nearest] = [levelPoint.toVar(), float(0).toVar(), float(1 / TINY).toVar()];
    Loop(this.probes.grids.length, ({ i }) => {
      const at = float(i).mul(GRID_TEXELS).toVar();
      const [middle, size, rotation] = [0, 1, 4].map((k) => this.texel(at.add(k)).toVar());
      const reach = size.xyz.mul(0.5).add(size.xyz.add(middle.xyz.abs().dot(vec3(1))).mul(HOLD_TOLERANCE));
      const outside = this.turnBack(rotation, point.sub(middle.xyz)).abs().sub(reach).max(0).length().toVar();
      If(outside.lessThan(nearest), () => {
        nearest.assign(outside);
        grid.assign(at);
      });
    });
    const [middle, size, spacing, counts, rotation] = [0, 1, 2, 3, 4].map((k) => this.texel(grid.add(k)).toVar());
    const offset = this.turnBack(rotation, point.sub(middle.xyz));
    const own = offset.div(spacing.xyz).add(counts.xyz.sub(1).mul(0.5)).toVar();
    const blend = this.blend(middle.w, counts.xyz, own, this.turnBack(rotation, normal), normal);
    const fade = mix(float(1), smoothstep(0, 1, nearest.div(spacing.w.max(TINY))).oneMinus(), spacing.w.sign());
    return blend.max(0).mul(size.w).mul(fade);
  }

  private texel(index: Float, image = this.light): Vec4 {
    const { ivec2, vec2 } = this.tsl;
    return image.load(ivec2(vec2(index.mod(TEXTURE_WIDTH), index.div(TEXTURE_WIDTH))));
  }

  private turnBack(rotation: Vec4, vector: Vec3): Vec3 {
    const inner = rotation.xyz.cross(vector).sub(vector.mul(rotation.w));
    return vector.add(rotation.xyz.cross(inner).mul(2)).toVar();
  }

  /** What each coefficient adds to the irradiance. */
  private shWeights({ x, y, z }: Vec3): Float[] {
    const band1 = [y, z, x].map((axis) => axis.mul(SH[1]));
    const [xy, yz, xz] = [x.mul(y), y.mul(z), x.mul(z)].map((pair) => pair.mul(SH[2]));
    const [zonal, sectoral] = [z.mul(z).mul(3).sub(1).mul(SH[3]), x.mul(x).sub(y.mul(y)).mul(SH[4])];
    return [this.tsl.float(SH[0]), ...band1, xy, yz, zonal, xz, sectoral].map((weight) => weight.toVar());
  }

  private probeIrradiance(probe: Float, weights: Float[]): Vec3 {
    const first = probe.mul(PROBE_TEXELS).add(GRID_TEXELS * this.probes.grids.length);
    return weights.map((weight, k): Vec3 => this.texel(first.add(k)).rgb.mul(weight)).reduce((a, b) => a.add(b));
  }

  /** One word of a probe's visibility. */
  private word(probe: Float, number: Float): Uint {
    const texel = this.texel(probe.mul(VISIBILITY_TEXELS).add(number.div(4).floor()), this.visibility);
    const words = texel.toVar() as unknown as { element(index: Uint): Uint };
    return words.element(this.tsl.uint(number.mod(4))).toVar();
  }

  private bits(word: Uint, first: Float | number, count: number): Float {
    const { float, uint } = this.tsl;
    return float(word.shiftRight(uint(first as Float)).bitAnd(uint(2 ** count - 1)));
  }

  private mask(probe: Float, vertex: Vec2): Float {
    const { x, y } = vertex.add(MAP_STEPS);
    const index = x.add(y.mul(2 * MAP_STEPS + 1)).toVar();
    const number = index.div(4).floor();
    return this.bits(this.word(probe, number.add(OCCLUDERS * OCCLUDER_WORDS)), index.mod(4).mul(8), 8);
  }

  /** The share of a probe's light that reaches an offset, and the depth at which that is hidden. */
  private sees(probe: Float, offset: Vec3): [Float, Float] {
    const { float, mix, step, vec2, vec3, vec4 } = this.tsl;
    const size = offset.abs().dot(vec3(1)).toVar();
    const place = offset.xy.abs().sub(offset.z.min(0)).mul(MAP_STEPS).div(size.add(TINY)).toVar();
    const first = place.floor().min(MAP_STEPS - 1);
    const [within, signs] = [place.sub(first).toVar(), vec2(step(0, offset.x), step(0, offset.y)).mul(2).sub(1)];
    const beyond = within.x.add(within.y).sub(1).toVar();
    const isFar = step(0, beyond).toVar();
    const shares = vec3(beyond.abs(), mix(within, within.yx.oneMinus(), isFar)).toVar();
    const [a, b, c] = [vec2(isFar), vec2(1, 0), vec2(0, 1)].map((way) => this.mask(probe, first.add(way).mul(signs)));
    const [masks, number, visible, depth] = [
      vec3(a, b, c).toVar(),
      float(0).toVar(),
      float(1).toVar(),
      float(0).toVar(),
    ];
    this.loopWhile(masks.dot(vec3(1)).greaterThan(0), () => {
      const [xy, zw] = [0, 1].map((k) => this.word(probe, number.mul(OCCLUDER_WORDS).add(k)));
      const words = vec4(this.bits(xy, 0, 16), this.bits(xy, 16, 16), this.bits(zw, 0, 16), this.bits(zw, 16, 16));
      const planar = words.sub(ZERO).div(UNIT).dot(vec4(offset, -1));
      const behind = planar.add(size.mul(step(OCCLUDERS - 1, number))).toVar();
      const open = shares.dot(masks.mod(2).oneMinus()).toVar();
      visible.mulAssign(mix(open, float(1), behind.div(-FADE).clamp(0, 1)));
      depth.assign(depth.max(behind.mul(open.oneMinus())));
      masks.assign(masks.div(2).floor());
      number.addAssign(1);
    });
    return [visible, depth];
  }

  private loopWhile(condition: WebGPU.Node<'bool'>, body: () => void): void {
    (this.tsl.Loop as unknown as typeof this.loopWhile)(condition, body);
  }

  /** `own` is the point's place in the grid, and `facing` its normal there. The passes are those of probe_blend_at. */
  private blend(firstProbe: Float, counts: Vec3, own: Vec3, facing: Vec3, normal: Vec3): Vec3 {
    const { float, If, vec3, vec4 } = this.tsl;
    const [last, eye, weights] = [counts.sub(1).toVar(), own.add(facing.mul(FADE)).toVar(), this.shWeights(normal)];
    const [sum, pass, scale] = [vec4(0).toVar(), float(0).toVar(), float(1).toVar()];
    const unclamped = own.add(facing.mul(0.5)).toVar();
    this.loopWhile(scale.greaterThan(0).and(pass.lessThan(3)), () => {
      const place = unclamped.clamp(vec3(0), last).toVar();
      const isSearch = pass.min(1).toVar();
      const [width, first] = [isSearch.add(2).toVar(), place.sub(isSearch.mul(0.5)).floor().toVar()];
      const i = float(0).toVar();
      this.loopWhile(i.lessThan(width.mul(width).mul(width)), () => {
        const rows = vec3(i.add(0.5)).div(vec3(1, width, width.mul(width)));
        const steps = first.add(rows.mod(width).floor()).toVar();
        const shares = place
          .sub(steps)
          .abs()
          .div(isSearch.mul(SEARCH - 1).add(1))
          .oneMinus()
          .max(0)
          .toVar();
        const share = shares.x.mul(shares.y).mul(shares.z).toVar();
        If(share.greaterThan(0).and(steps.distance(steps.clamp(vec3(0), last)).lessThan(0.5)), () => {
          const probe = steps.z.mul(counts.y).add(steps.y).mul(counts.x).add(steps.x).add(firstProbe).toVar();
          const [visible, depth] = this.sees(probe, eye.sub(steps).toVar());
          const seen = pass.lessThan(2).select(visible, float(FADE).div(depth.min(2).add(FADE)).pow4());
          const weight = share.mul(share.max(isSearch.oneMinus())).mul(scale).mul(seen);
          sum.addAssign(vec4(this.probeIrradiance(probe, weights), 1).mul(weight));
        });
        i.addAssign(1);
      });
      scale.assign(pass.lessThan(1).select(float(AMPLE_WEIGHT), float(LEAST_WEIGHT)).sub(sum.w));
      unclamped.assign(eye);
      pass.addAssign(1);
    });
    return sum.rgb.div(sum.w);
  }
}
