// A badge for each light and grid, which is faint where something hides it.
import {
  BufferGeometry,
  type Camera,
  Color,
  Float32BufferAttribute,
  Group,
  Points,
  ShaderMaterial,
  type Vector2,
  Vector3,
} from 'three';
import { isSameItem, type ItemOf, type Reference } from '../model/items';
import type { Scene } from '../model/scene';
import fragmentShader from './shaders/marker_fragment.glsl';
import vertexShader from './shaders/marker_vertex.glsl';
import { SELECTION_COLOR } from './shading';

const SIDE = 24; // CSS pixels
const HIDDEN_OPACITY = 0.16;
const GRID_COLOR = 0x7cc4ff;
const OFF_COLOR = 0x777777;

export type Marked = ItemOf<'light'> | ItemOf<'grid'>;

function tintOf(item: Marked, selection: Reference[]): Color {
  if (selection.some((chosen) => isSameItem(chosen, item))) return new Color(SELECTION_COLOR);
  if (item.kind === 'grid') return new Color(GRID_COLOR);
  const brightest = Math.max(...item.values.color);
  if (item.values.mode === 'off' || brightest === 0) return new Color(OFF_COLOR);
  return new Color(...item.values.color).multiplyScalar(1 / brightest);
}

export class Markers extends Group {
  private readonly size = { value: SIDE };
  private items: Marked[] = [];

  constructor() {
    super();
    for (const depthTest of [false, true]) {
      const uniforms = { size: this.size, opacity: { value: depthTest ? 1 : HIDDEN_OPACITY } };
      const options = { uniforms, vertexShader, fragmentShader, depthTest, depthWrite: false, transparent: true };
      this.add(new Points(new BufferGeometry(), new ShaderMaterial(options)));
    }
  }

  update(scene: Scene, selection: Reference[], pixelRatio: number): void {
    this.items = [...scene.all('light'), ...scene.all('grid')];
    this.size.value = SIDE * pixelRatio;
    const attribute = (width: number, of: (item: Marked) => number | number[]) =>
      new Float32BufferAttribute(this.items.flatMap(of), width);
    const geometry = new BufferGeometry()
      .setAttribute(
        'position',
        attribute(3, ({ values }) => values.position),
      )
      .setAttribute(
        'tint',
        attribute(3, (item) => tintOf(item, selection).toArray()),
      )
      .setAttribute(
        'isGrid',
        attribute(1, ({ kind }) => Number(kind === 'grid')),
      );
    for (const points of this.children as Points[]) {
      points.geometry.dispose();
      points.geometry = geometry;
    }
  }

  /** The nearest to the camera of those under a point in clip space. `size` is the view's, in CSS pixels. */
  pick(pointer: Vector2, camera: Camera, size: Vector2): { item: Marked; distance: number } | undefined {
    const under = this.items.flatMap((item) => {
      const position = new Vector3(...item.values.position);
      const distance = position.distanceTo(camera.position);
      const { x, y, z } = position.project(camera);
      const isUnder = Math.abs(z) < 1 && Math.hypot((x - pointer.x) * size.x, (y - pointer.y) * size.y) < SIDE;
      return isUnder && this.visible ? [{ item, distance }] : [];
    });
    return under.sort((a, b) => a.distance - b.distance)[0];
  }
}
