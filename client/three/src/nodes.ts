// The baked light as nodes for WebGPURenderer. glsl.ts has the same functions for WebGLRenderer.
import * as THREE from 'three';
import type * as WebGPU from 'three/webgpu';
import { LARGEST_HALF } from './images';
import type { Page } from './pages';
import { ProbeNodes } from './probe_nodes';
import type { Shared, Source } from './shading';
import { LAST_REFLECTION_LEVEL, TINY } from './shading';

// Of the bicubic look-up, which lib/picture/bicubic.c explains.
const SHARPENING = 0.25;
const OUTLIER_VARIANCES = 16;

export type WebGpuModule = typeof WebGPU;
type Float = WebGPU.Node<'float'>;
type Vec2 = WebGPU.Node<'vec2'>;
type Vec3 = WebGPU.Node<'vec3'>;

interface Builder {
  material: Partial<WebGPU.MeshStandardNodeMaterial>;
  environmentNode: unknown;
  context: { radiance: Vec3 };
}

/** The import map of a page that draws with WebGL need not have it, and one for WebGPU may call it "three". */
export async function importWebGpu(): Promise<WebGpuModule | undefined> {
  return 'TSL' in THREE ? (THREE as unknown as WebGpuModule) : import('three/webgpu').catch(() => undefined);
}

const sum = (terms: Vec3[]) => terms.reduce((a, b) => a.add(b));

export class LightNodes {
  private readonly tsl: WebGpuModule['TSL'];
  private readonly cube: WebGPU.CubeTextureNode;

  constructor(
    module: WebGpuModule,
    private readonly shared: Shared,
  ) {
    this.tsl = module.TSL;
    const empty = Object.assign(new THREE.CubeTexture(), { isRenderTargetTexture: true });
    this.cube = this.tsl.cubeTexture(empty);
    this.cube.onRenderUpdate(() => (shared.lumelReflections.value as THREE.CubeTexture | null) ?? empty);
  }

  /** A `lightMapNode`, which also adds the reflections unless the material has an environment map. */
  create({ page, probes }: Source): Vec3 {
    const { Fn, normalWorld, positionWorld, vec3 } = this.tsl;
    return Fn((builder) => {
      const { material, environmentNode, context } = builder as unknown as Builder;
      let light: Vec3 = vec3(0);
      if (page && material.lightMap) light = this.pageIrradiance(page, !!(material.normalMap ?? material.bumpMap));
      if (probes)
        light = new ProbeNodes(this.tsl, probes).irradiance(
          this.toLevel(positionWorld, 1),
          this.levelNormal(normalWorld),
        );
      light = light.mul(this.number(this.shared.lumelGain)).toVar();
      const hasEnvironment = material.envMap ?? material.envNode ?? environmentNode;
      if ('metalness' in material && !hasEnvironment) context.radiance.addAssign(this.reflection(light));
      return light;
    })();
  }

  private number(uniform: THREE.IUniform<number>): Float {
    return this.tsl.uniform(0).onRenderUpdate(() => uniform.value);
  }

  private toLevel(world: Vec3, w: number): Vec3 {
    const matrix = this.tsl.uniform(new THREE.Matrix4()).onRenderUpdate(() => this.shared.lumelToLevel.value);
    return matrix.mul(this.tsl.vec4(world, w)).xyz;
  }

  private levelNormal(world: Vec3): Vec3 {
    return this.toLevel(world, 0).normalize().toVar();
  }

  /** reflections.ts explains it. */
  private reflection(light: Vec3): Vec3 {
    const { cameraWorldMatrix, float, mix, normalView, positionViewDirection, roughness, vec4 } = this.tsl;
    const scale = this.number(this.shared.lumelReflectionScale);
    const captured = (viewDirection: Vec3, level: Float) => {
      const texel = this.cube.sample(cameraWorldMatrix.mul(vec4(viewDirection, 0)).xyz).level(level);
      return texel.rgb.clamp(0, LARGEST_HALF).mul(scale).toVar();
    };
    const [here, there] = [light.div(Math.PI), captured(normalView, float(LAST_REFLECTION_LEVEL))];
    const direction = mix(positionViewDirection.negate().reflect(normalView), normalView, roughness.pow4());
    const mirrored = captured(direction, roughness.mul(float(2).sub(roughness)).mul(LAST_REFLECTION_LEVEL));
    const spread = mix(float(1), roughness, scale.sign());
    return mirrored.mul(here.min(there)).div(there.add(TINY)).add(here.sub(there).max(0).mul(spread));
  }

  private splineWeights(share: Float): Float[] {
    const outer = (t: Float) => t.mul(t).mul(t).div(6).toVar();
    const inner = (t: Float) =>
      t
        .mul(t)
        .mul(t.div(2).sub(1))
        .add(2 / 3)
        .toVar();
    return [outer(share.oneMinus()), inner(share), inner(share.oneMinus()), outer(share)];
  }

  private bicubic(place: Vec2, texelAt: (at: Vec2) => Vec3): Vec3 {
    const [across, down] = [place.x, place.y].map((along) => this.splineWeights(along.fract()));
    const weights = down.flatMap((y) => across.map((x) => x.mul(y)));
    const texels = weights.map((_, i) => texelAt(place.floor().add(this.tsl.vec2((i & 3) - 1, (i >> 2) - 1))).toVar());
    const most = (values: Vec3[]) => values.reduce((a, b) => a.max(b));
    const mean = sum(texels.map((texel, i) => texel.mul(weights[i]))).toVar();
    const peak = most(texels).max(TINY).toVar();
    const deviations = texels.map((texel) => texel.sub(mean).div(peak));
    const weighted = deviations.map((deviation, i) => deviation.mul(weights[i]).mul(deviation));
    const variance = sum(weighted).add(TINY).toVar();
    const skew = sum(weighted.map((term, i) => term.mul(deviations[i]))).div(variance);
    const fade = skew.mul(skew).div(variance.mul(OUTLIER_VARIANCES)).max(1);
    const inner: Vec3[] = [5, 6, 9, 10].map((i) => texels[i]);
    const least = inner.reduce((a, b) => a.min(b));
    return mean.sub(peak.mul(SHARPENING).mul(skew).div(fade)).clamp(least, most(inner));
  }

  /** A back that shares its front's texels takes the direction reversed. */
  private relief(directional: THREE.Texture): Float {
    const { normalWorld, normalWorldGeometry: front, texture, uv } = this.tsl;
    const direction = texture(directional, uv(1)).rgb;
    const level = direction.dot(this.levelNormal(front.mul(front.dot(normalWorld).sign()))).toVar();
    const tilted = direction.dot(this.levelNormal(normalWorld)).toVar();
    return level.lessThan(0).select(tilted.negate(), tilted).add(1).max(0).div(level.abs().add(1));
  }

  /** Texels that are no larger than pixels show no stairs, so they stay bilinear. */
  private pageIrradiance({ texture: page, width, height, directional, styled }: Page, isBumped: boolean): Vec3 {
    const { If, int, ivec2, materialReference, mix, smoothstep, texture, uniform, uv, vec2 } = this.tsl;
    const level = this.number(this.shared.lumelStatic);
    const staticWeight = (directional && isBumped ? level.mul(this.relief(directional)) : level).toVar();
    const { x, y, z, w } = uniform(styled?.weights ?? new THREE.Vector4());
    const [base, layers] = [texture(page), styled && texture(styled.texture)];
    const mixed = (read: (image: WebGPU.TextureNode) => WebGPU.TextureNode) => {
      const weights = [x, y, z, w].slice(0, styled?.texture.image.depth ?? 0);
      const terms = weights.map((weight, layer) => read(layers!).depth(int(layer)).rgb.mul(weight));
      return sum([read(base).rgb.mul(staticWeight), ...terms]);
    };
    const light = mixed((image) => image.sample(uv(1))).toVar();
    const place = uv(1).mul(vec2(width, height)).sub(0.5).toVar();
    const smallness = smoothstep(0.5, 1, place.dFdx().length().min(place.dFdy().length())).toVar();
    If(smallness.lessThan(1), () => {
      const last = vec2(width - 1, height - 1);
      const texelAt = (at: Vec2) => mixed((image) => image.load(ivec2(at.clamp(vec2(0), last))));
      light.assign(mix(this.bicubic(place, texelAt), light, smallness));
    });
    return light.mul(materialReference('lightMapIntensity', 'float') as unknown as Float);
  }
}
