// Where objects, lights and grids stand, as matrices, and the fields that put them somewhere else.
import { Matrix4, Quaternion, Vector3 } from 'three';
import type { Fields } from '../wire/messages';
import type { Item, ItemOf, Values } from './items';

const VERTICAL_TOLERANCE = 1e-6;
const SHEAR_TOLERANCE = 1e-5;
const SMALLEST_SIDE = 0.01; // of a grid or an area light that is scaled down

export type Movable = ItemOf<'object'> | ItemOf<'light'> | ItemOf<'grid'>;
export type Tool = 'translate' | 'rotate' | 'scale';

export interface Parts {
  position: Vector3;
  turn: Quaternion;
  scale: Vector3;
}

export function isMovable(item: Item | undefined): item is Movable {
  return item?.kind === 'object' || item?.kind === 'light' || item?.kind === 'grid';
}

function lightTurn({ type, position, direction, rotation }: Values['light']): Quaternion {
  if (rotation) return new Quaternion(...rotation).normalize();
  const back = direction ? new Vector3(...direction).negate() : new Vector3(...(type === 'sun' ? position : [0, 0, 1]));
  const isVertical = Math.hypot(back.normalize().x, back.z) < VERTICAL_TOLERANCE;
  const up = isVertical ? new Vector3(0, 0, -1) : new Vector3(0, 1, 0);
  return new Quaternion().setFromRotationMatrix(new Matrix4().lookAt(back, new Vector3(), up));
}

/** A light's has no scale. A grid's takes the unit cube to its box. */
export function poseOf(item: Movable): Matrix4 {
  if (item.kind === 'grid') return new Matrix4().makeScale(...item.values.size).setPosition(...item.values.position);
  if (item.kind === 'light') {
    return new Matrix4().makeRotationFromQuaternion(lightTurn(item.values)).setPosition(...item.values.position);
  }
  const { matrix, translation } = item.values;
  return matrix ? new Matrix4().fromArray(matrix).setPosition(...translation) : compose(partsOf(item));
}

function decompose(pose: Matrix4): Parts {
  const parts = { position: new Vector3(), turn: new Quaternion(), scale: new Vector3() };
  pose.decompose(parts.position, parts.turn, parts.scale);
  return parts;
}

/** An object's own where it has them, since a matrix forgets which axis was mirrored or flattened. */
export function partsOf(item: Movable): Parts {
  if (item.kind !== 'object' || item.values.matrix) return decompose(poseOf(item));
  const { translation, rotation, scale } = item.values;
  return {
    position: new Vector3(...translation),
    turn: new Quaternion(...rotation).normalize(),
    scale: new Vector3(...scale),
  };
}

function compose({ position, turn, scale }: Parts): Matrix4 {
  return new Matrix4().compose(position, turn.normalize(), scale);
}

/** Whether the tool does anything to the item. */
export function suits(tool: Tool, item: Movable): boolean {
  if (tool === 'translate' || item.kind === 'object') return true;
  if (item.kind === 'grid') return tool === 'scale';
  return tool === 'rotate' ? item.values.type !== 'point' : item.values.type === 'area';
}

/** All four fields are named, since each can stand for the others. */
function partFields({ position, turn, scale }: Parts): Fields {
  return { matrix: null, translation: position.toArray(), rotation: turn.toArray(), scale: scale.toArray() };
}

/** A matrix is kept only for what the other fields cannot say. */
function objectFields(pose: Matrix4): Fields {
  const parts = decompose(pose);
  const tolerance = SHEAR_TOLERANCE * pose.getMaxScaleOnAxis();
  const isPlain = compose(parts).elements.every((value, i) => Math.abs(value - pose.elements[i]) <= tolerance);
  return { ...partFields(parts), ...(isPlain ? {} : { matrix: pose.toArray(), rotation: null, scale: null }) };
}

function lightFields(light: ItemOf<'light'>, pose: Matrix4, tool: Tool): Fields {
  const { position, turn, scale } = decompose(pose);
  const { type, shape, radius = 0, size = [1, 1], rotation, direction } = light.values;
  const fields: Fields = { position: position.toArray() };
  const isAimedByPlace = type === 'sun' && !rotation && !direction;
  if (isAimedByPlace || (tool === 'rotate' && suits(tool, light))) {
    Object.assign(fields, { rotation: turn.normalize().toArray(), direction: null });
  }
  if (tool !== 'scale' || !suits(tool, light)) return fields;
  const [across, up] = [Math.abs(scale.x), Math.abs(scale.y)];
  return shape === 'disc'
    ? { ...fields, radius: Math.max(radius * Math.sqrt(across * up), SMALLEST_SIDE) }
    : { ...fields, size: [size[0] * across, size[1] * up].map((side) => Math.max(side, SMALLEST_SIDE)) };
}

/** The update that gives the item this pose. Which fields it names depends only on the item and the tool. */
export function poseFields(item: Movable, pose: Matrix4, tool: Tool): Fields {
  if (item.kind === 'light') return lightFields(item, pose, tool);
  const { position, scale } = decompose(pose);
  if (item.kind === 'object') {
    return tool === 'translate' && !item.values.matrix ? { translation: position.toArray() } : objectFields(pose);
  }
  const size = scale.toArray().map((side) => Math.max(Math.abs(side), SMALLEST_SIDE));
  return { position: position.toArray(), ...(tool === 'scale' ? { size } : {}) };
}

/** The same for a pose whose parts were typed in. */
export function typedFields(item: Movable, parts: Parts, tool: Tool): Fields {
  if (tool === 'translate') return poseFields(item, poseOf(item).setPosition(parts.position), tool);
  return item.kind === 'object' ? partFields(parts) : poseFields(item, compose(parts), tool);
}
