// Lines that show what is selected: the box of an object or a grid, and the beam of a light.
import { Box3, BufferGeometry, Group, LineBasicMaterial, LineSegments, Vector3 } from 'three';
import { extentOf } from '../model/beams';
import type { Values } from '../model/items';
import { type Movable, poseOf } from '../model/poses';
import type { Scene } from '../model/scene';
import { SELECTION_COLOR } from './shading';
import type { Surfaces } from './surfaces';

const CIRCLE_SIDES = 48;
const HIDDEN_OPACITY = 0.35;
const UNIT_CUBE = new Box3(new Vector3(-0.5, -0.5, -0.5), new Vector3(0.5, 0.5, 0.5));

/** Pairs of points. */
type Lines = Vector3[];

export function loop(points: Vector3[]): Lines {
  return points.flatMap((point, i) => [point, points[(i + 1) % points.length].clone()]);
}

function rectangle(across: number, up: number, z: number): Vector3[] {
  return [
    [-1, -1],
    [1, -1],
    [1, 1],
    [-1, 1],
  ].map(([x, y]) => new Vector3(x * across, y * up, z));
}

function circle(radius: number, z: number, sides = CIRCLE_SIDES): Vector3[] {
  return Array.from({ length: sides }, (_, i) => (2 * Math.PI * i) / sides).map(
    (angle) => new Vector3(radius * Math.cos(angle), radius * Math.sin(angle), z),
  );
}

function spokes(ends: Vector3[]): Lines {
  return ends.flatMap((end) => [new Vector3(), end]);
}

function boxLines(box: Box3): Lines {
  const { x, y, z } = box.getSize(new Vector3()).multiplyScalar(0.5);
  const sides = rectangle(x, y, z).flatMap((corner) => [corner, corner.clone().setZ(-z)]);
  const middle = box.getCenter(new Vector3());
  return [...loop(rectangle(x, y, z)), ...loop(rectangle(x, y, -z)), ...sides].map((point) => point.add(middle));
}

/** In the light's frame. `reach` is how far to draw a beam that has no range. */
function lightLines(scene: Scene, light: Values['light'], reach: number): Lines {
  const length = light.range || reach;
  const [across, up] = extentOf(scene, light);
  const axis = spokes([new Vector3(0, 0, -length)]);
  const rim = (angle = 0, sides = CIRCLE_SIDES) => circle(length * Math.sin(angle), -length * Math.cos(angle), sides);
  const frame = () => rectangle(across, up, -1).map((corner) => corner.setLength(length));
  switch (light.type) {
    case 'sun':
      return [...axis, ...circle(reach / 10, 0, 6).flatMap((start) => [start, start.clone().setZ(-reach / 2)])];
    case 'point':
      return [0, 1, 2].flatMap((shift) =>
        loop(circle(light.range || light.radius || 0, 0)).map((point) => {
          return new Vector3(...[0, 1, 2].map((index) => point.getComponent((index + shift) % 3)));
        }),
      );
    case 'area':
      return [...axis, ...loop(light.shape === 'disc' ? circle(across, 0) : rectangle(across, up, 0))];
    case 'projector':
      return [...loop(frame()), ...spokes(frame())];
    default:
      return light.profile
        ? axis
        : [...loop(rim(light.outer)), ...loop(rim(light.inner)), ...spokes(rim(light.outer, 4))];
  }
}

/** Lines in the colour of the selection, which are faint where something hides them. */
export class Highlight extends Group {
  constructor() {
    super();
    for (const depthTest of [false, true]) {
      const opacity = depthTest ? 1 : HIDDEN_OPACITY;
      const material = new LineBasicMaterial({ color: SELECTION_COLOR, depthTest, opacity, transparent: true });
      this.add(new LineSegments(new BufferGeometry(), material));
    }
  }

  draw(lines: Lines): void {
    const geometry = new BufferGeometry().setFromPoints(lines);
    for (const segments of this.children as LineSegments[]) {
      segments.geometry.dispose();
      segments.geometry = geometry;
    }
  }
}

export function outlineOf(scene: Scene, item: Movable, surfaces: Surfaces, reach: number): Lines {
  const box = item.kind === 'object' ? surfaces.find(item.id)?.geometry.boundingBox : UNIT_CUBE;
  const lines = item.kind === 'light' ? lightLines(scene, item.values, reach) : box ? boxLines(box) : [];
  const pose = poseOf(item);
  return lines.map((point) => point.applyMatrix4(pose));
}
