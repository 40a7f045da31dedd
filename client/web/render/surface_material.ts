// The material of one batch of one object. three.js supplies textures and shadow maps, and our shaders the light.
import {
  DoubleSide,
  FrontSide,
  MeshLambertMaterial,
  type Texture,
  type WebGLProgramParametersWithUniforms,
} from 'three';
import type { Values } from '../model/items';
import fragmentShader from './shaders/surface_fragment.glsl';
import vertexShader from './shaders/surface_vertex.glsl';
import type { Uniforms } from './shading';

const GLASS_OPACITY = 0.25; // so that clear glass can be seen
const SHADOW_OPACITY = 0.5; // a shadow map has no half shadows: what is clearer casts none

export interface SurfaceLook {
  values: Values['material'];
  map?: Texture;
  emissiveMap?: Texture;
}

export class SurfaceMaterial extends MeshLambertMaterial {
  constructor(
    source: 'PAGE' | 'GRID' | 'NOTHING',
    private readonly extras: Uniforms,
    vertexColors: boolean,
  ) {
    super({ vertexColors, shadowSide: DoubleSide, forceSinglePass: true });
    this.defines = { [`LIT_BY_${source}`]: '' };
  }

  get castsShadow(): boolean {
    return this.opacity >= SHADOW_OPACITY;
  }

  override onBeforeCompile(shader: WebGLProgramParametersWithUniforms): void {
    Object.assign(shader, { vertexShader, fragmentShader });
    Object.assign(shader.uniforms, this.extras);
  }

  wear({ values, map, emissiveMap }: SurfaceLook, hasTwins = false): this {
    const { albedo, emission, alpha, alpha_mode: mode, alpha_cutoff: cutoff, transmission } = values;
    this.color.fromArray(albedo);
    this.emissive.fromArray(emission);
    return Object.assign(this, {
      map: map ?? null,
      emissiveMap: emissiveMap ?? null,
      side: values.double_sided && !hasTwins ? DoubleSide : FrontSide,
      opacity: (mode === 'opaque' ? 1 : alpha) * Math.max(1 - transmission, GLASS_OPACITY),
      alphaTest: mode === 'mask' ? cutoff : 0,
      transparent: mode === 'blend' || transmission > 0,
      needsUpdate: true,
    });
  }
}
