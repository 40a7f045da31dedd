// What the shaders of both renderers share: glsl.ts serves WebGLRenderer, and nodes.ts WebGPURenderer.
import type { IUniform, Matrix4, Texture } from 'three';
import type { Page } from './pages';
import type { Probes } from './probes';

/** Keeps a divisor above 0. */
export const TINY = 1e-30;

/** A point this near to a grid's box, relative to the box's coordinates, is in it, whatever the rounding. */
export const HOLD_TOLERANCE = 1e-5;

/** The mipmap of the reflections in which each face is one texel, and stands for the irradiance from its side. */
export const LAST_REFLECTION_LEVEL = 7;

export interface Shared {
  /** From the world to the space of the bake, in which the probes and the directional layer are. */
  lumelToLevel: IUniform<Matrix4>;
  lumelStatic: IUniform<number>;
  /** Multiplies all baked light, while reflections are captured. */
  lumelGain: IUniform<number>;
  lumelReflections: IUniform<Texture | null>;
  /** The radiance of a texel of 1 in the reflections; 0 while there are none. */
  lumelReflectionScale: IUniform<number>;
}

/** Where a material takes its light from. With neither, it gets none. */
export interface Source {
  page?: Page;
  probes?: Probes;
}
