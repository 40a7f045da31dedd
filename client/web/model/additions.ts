// What the editor can add to a scene, made to suit the spot that the camera looks at.
import { BoxGeometry, type Vector3 } from 'three';
import { Bulk } from '../wire/bulk';
import type { Fields } from '../wire/messages';
import { type Change, creation, type Values } from './items';
import type { Scene } from './scene';

export type Addition = Values['light']['type'] | 'grid' | 'box';

/** Some free room near a surface. */
export interface Spot {
  position: Vector3;
  /** A length that looks modest from the camera, in metres. */
  reach: number;
  /** The irradiance that is shown as white. */
  white: number;
}

const DOWN = [0, -1, 0];
const SUN_DIRECTION = [0.35, -0.8, 0.45];
const GRID_REACHES = [3, 1.5, 3];
const GRID_COUNTS = [4, 3, 4];

function rounded(value: number): number {
  return Number(value.toPrecision(2));
}

/** Each is bright enough to be seen at once, without burning out. */
function lightFields(type: Values['light']['type'], { reach, white }: Spot): Fields {
  const candela = rounded(white * reach * reach);
  switch (type) {
    case 'sun':
      return { direction: SUN_DIRECTION, intensity: rounded(white) };
    case 'point':
      return { intensity: rounded(candela / 2) };
    case 'area':
      return { direction: DOWN, intensity: rounded(2 * white), size: [rounded(reach), rounded(reach)] };
    case 'projector':
      return { direction: DOWN, intensity: candela, angle: Math.PI / 6, penumbra: 0.8 };
    default:
      return { direction: DOWN, intensity: candela };
  }
}

function boxMesh(): Fields {
  const { attributes, index } = new BoxGeometry();
  const arrays = { positions: Float32Array.from(attributes.position.array), indices: Uint32Array.from(index!.array) };
  return Object.fromEntries(
    Object.entries(arrays).map(([name, { buffer }]) => [name, new Bulk(new Uint8Array(buffer))]),
  );
}

/** The last change makes the new item itself. */
export function additionChanges(scene: Scene, what: Addition, spot: Spot): Change[] {
  const position = spot.position.toArray().map((metres) => Number(metres.toFixed(2)));
  if (what === 'grid') {
    const fields = { position, size: GRID_REACHES.map((side) => rounded(side * spot.reach)), counts: GRID_COUNTS };
    return [creation({ kind: 'grid', id: scene.freeId('grid', 'probes') }, fields)];
  }
  if (what === 'box') {
    const mesh = scene.freeId('mesh', what);
    const fields = { mesh, translation: position, scale: Array(3).fill(rounded(spot.reach / 2)) };
    return [
      creation({ kind: 'mesh', id: mesh }, boxMesh()),
      creation({ kind: 'object', id: scene.freeId('object', what) }, fields),
    ];
  }
  const fields = { type: what, position, ...lightFields(what, spot) };
  return [creation({ kind: 'light', id: scene.freeId('light', what) }, fields)];
}
