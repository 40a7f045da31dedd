// The probes on the GPU: they light what has no texels, and are drawn as spheres.
import {
  BufferGeometry,
  DataTexture,
  FloatType,
  GreaterDepth,
  Group,
  Points,
  Quaternion,
  RGBAFormat,
  RGBAIntegerFormat,
  ShaderMaterial,
  UnsignedIntType,
  Vector3,
} from 'three';
import type { BakedLight, GridLight } from '../model/baked_light';
import { countsOf, type Values } from '../model/items';
import { PROBE_BLOCK } from '../wire/messages';
import { Cache } from './cache';
import fragmentShader from './shaders/probe_fragment.glsl';
import vertexShader from './shaders/probe_vertex.glsl';
import type { Shading, Uniforms } from './shading';

const COEFFICIENTS = 9;
const PROBE_WORDS = 3 * COEFFICIENTS + 1; // on the wire; the last says whether it is valid
const VISIBILITY_TEXELS = 12;
const RADIUS_SHARE = 0.13; // of the distance between probes

export class ProbeGrid {
  readonly uniforms: Uniforms;
  /** The second draws the buried probes through whatever hides them. */
  readonly spheres: Points<BufferGeometry, ShaderMaterial>[];
  private readonly turn: Quaternion;
  private readonly visibility: DataTexture;
  private readonly texels: Float32Array;
  private readonly texture: DataTexture;
  private mixed = '';

  constructor(
    private readonly light: GridLight,
    readonly values: Values['grid'],
    shared: Uniforms,
  ) {
    const { position, size, placement, intensity, falloff } = values;
    const counts = countsOf(values);
    const total = counts[0] * counts[1] * counts[2];
    const [width, height] = [PROBE_BLOCK * COEFFICIENTS, Math.ceil(total / PROBE_BLOCK)];
    this.texels = new Float32Array(4 * width * height);
    this.texture = new DataTexture(this.texels, width, height, RGBAFormat, FloatType);
    const row = PROBE_BLOCK * VISIBILITY_TEXELS;
    this.visibility = new DataTexture(
      new Uint32Array(4 * row * height),
      row,
      height,
      RGBAIntegerFormat,
      UnsignedIntType,
    );
    this.turn = new Quaternion(...values.rotation).normalize();
    const spacing = size.map((side, axis) => side / Math.max(counts[axis] - Number(placement === 'corners'), 1));
    const given = {
      probes: this.texture,
      lumelVisibility: this.visibility,
      gridRotation: this.turn.toArray(),
      gridMiddle: position,
      gridSize: size,
      gridSpacing: spacing,
      gridCounts: counts,
      gridIntensity: intensity,
      gridFalloff: falloff,
    };
    this.uniforms = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, { value }]));

    const gap = Math.min(Math.max(...size), ...spacing.filter((_, axis) => counts[axis] > 1));
    const uniforms = { ...shared, ...this.uniforms, radius: { value: RADIUS_SHARE * gap } };
    const geometry = new BufferGeometry();
    geometry.setDrawRange(0, total);
    const hidden = { defines: { HIDDEN: true }, depthFunc: GreaterDepth, depthWrite: false, transparent: true };
    this.spheres = [{}, hidden].map((more) => {
      const material = new ShaderMaterial({ uniforms, vertexShader, fragmentShader, ...more });
      return Object.assign(new Points(geometry, material), { frustumCulled: false });
    });
  }

  dispose(): void {
    this.texture.dispose();
    this.visibility.dispose();
    for (const points of this.spheres) {
      points.removeFromParent();
      points.geometry.dispose();
      points.material.dispose();
    }
  }

  distanceTo(point: Vector3): number {
    const offset = point.clone().sub(new Vector3(...this.values.position));
    const along = offset.applyQuaternion(this.turn.clone().invert()).toArray();
    return Math.hypot(...along.map((side, axis) => Math.max(Math.abs(side) - this.values.size[axis] / 2, 0)));
  }

  private updateVisibility(): void {
    const { data, width, height } = this.visibility.image;
    const words = (data as Uint32Array).fill(0);
    for (const [number, block] of this.light.visibility) if (number < height) words.set(block, 4 * width * number);
    [this.light.hasNewVisibility, this.visibility.needsUpdate] = [false, true];
  }

  /** Sums the styles, each times its value. */
  update(values: number[]): void {
    if (this.light.hasNewVisibility) this.updateVisibility();
    const mixed = [...this.light.blocks.keys()].map((style) => values[style]).join();
    if (!this.light.hasChanged && mixed === this.mixed) return;
    this.texels.fill(0);
    for (const [style, blocks] of this.light.blocks) {
      for (const [number, words] of blocks) this.addBlock(number, words, values[style], style === 0);
    }
    [this.mixed, this.light.hasChanged, this.texture.needsUpdate] = [mixed, false, true];
  }

  private addBlock(number: number, words: Float32Array, weight: number, hasValidity: boolean): void {
    const flags = new Uint32Array(words.buffer);
    for (let probe = 0; probe < words.length / PROBE_WORDS; probe++) {
      const [from, to] = [probe * PROBE_WORDS, 4 * COEFFICIENTS * (number * PROBE_BLOCK + probe)];
      for (let i = 0; i < 3 * COEFFICIENTS; i++) this.texels[to + i + Math.floor(i / 3)] += weight * words[from + i];
      if (hasValidity) this.texels[to + 3] = Number(flags[from + PROBE_WORDS - 1] !== 0);
    }
  }
}

export class ProbeGrids {
  readonly spheres = new Group();
  readonly viewHeight = { value: 1 };
  private readonly cache = new Cache<ProbeGrid>();
  private grids: ProbeGrid[] = [];

  constructor(private readonly shading: Shading) {}

  update(light: BakedLight): void {
    const shared = { ...this.shading.uniforms, viewHeight: this.viewHeight };
    this.grids = light.grids.map((slot) => {
      const { id, values } = slot.grid!;
      const grid = this.cache.obtain(id, [slot, values], () => new ProbeGrid(slot, values, shared));
      if (!grid.spheres[0].parent) this.spheres.add(...grid.spheres);
      grid.update(this.shading.values);
      return grid;
    });
    this.cache.sweep();
  }

  /** Of those that hold the point, the one of highest priority, then the smallest; else the nearest. */
  choose(point: Vector3): ProbeGrid | undefined {
    const claims = this.grids.map((grid) => {
      const {
        size: [x, y, z],
        priority,
      } = grid.values;
      return { grid, distance: grid.distanceTo(point), priority, volume: x * y * z };
    });
    return claims.sort((a, b) => a.distance - b.distance || b.priority - a.priority || a.volume - b.volume)[0]?.grid;
  }
}
