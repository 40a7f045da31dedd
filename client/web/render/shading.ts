// What all of the editor's shaders share: their common chunks, and the uniforms that are the same for a whole frame.
import { type IUniform, ShaderChunk, Vector4 } from 'three';
import bicubic from '../../three/shaders/bicubic.glsl';
import probes from '../../three/shaders/probes.glsl';
import type { Editor } from '../model/editor';
import grid from './shaders/grid.glsl';
import live from './shaders/live.glsl';
import page from './shaders/page.glsl';
import tone from './shaders/tone.glsl';

Object.assign(ShaderChunk, {
  lumel_grid: probes + grid,
  lumel_live: live,
  lumel_page: bicubic + page,
  lumel_tone: tone,
});

export const SHADINGS = ['lit', 'light', 'density', 'validity', 'meter'] as const;
export const SELECTION_COLOR = 0xffa733;

export type Uniforms = Record<string, IUniform>;

export class Shading {
  readonly uniforms = {
    shading: { value: 0 },
    white: { value: 1 },
    density: { value: 1 },
    hasLight: { value: false },
    loopValues: { value: new Vector4() },
  };
  /** What multiplies each style in this frame, by its number. */
  values: number[] = [];
  private readonly byName = new Map<string, IUniform<number>>();
  private names: string[] = [];

  valueOf(style: string | undefined): number {
    return this.values[style === undefined ? 0 : this.names.indexOf(style)] ?? 1;
  }

  /** A uniform that follows valueOf(). */
  styleUniform(style: string | undefined): IUniform<number> {
    const name = style ?? '';
    if (!this.byName.has(name)) this.byName.set(name, { value: this.valueOf(style) });
    return this.byName.get(name)!;
  }

  show(shading: string): void {
    this.uniforms.shading.value = Math.max(
      SHADINGS.findIndex((name) => name === shading),
      0,
    );
  }

  update({ session, mix, choices, shownWhite }: Editor, seconds: number): void {
    this.names = session.light.styles;
    this.values = this.names.map((_, number) => mix.value(this.names, number, seconds));
    for (const [name, uniform] of this.byName) uniform.value = this.valueOf(name || undefined);
    this.uniforms.loopValues.value.set(1, this.values[1], this.values[2], this.values[3]);
    this.uniforms.white.value = shownWhite;
    this.uniforms.density.value = session.light.layout.density;
    this.uniforms.hasLight.value = session.light.tileCount > 0;
    this.show(choices.view);
  }
}
