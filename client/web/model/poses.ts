// Where objects, lights and grids stand, as matrices, and the fields that put them somewhere else.
import { Matrix4, Quaternion, Vector3 } from 'three';
import type { Fields } from '../wire/messages';
import type { Item, ItemOf, Values } from './items';

const VERTICAL_TOLERANCE = 1e-6;
const SHEAR_TOLERANCE = 1e-5;
const AXES = [0, 1, 2];
const SMALLEST_SIDE = 0.01; // of a grid or an area light that is scaled down

/** The fields that place an object. */
export const POSE_FIELDS = ['matrix', 'translation', 'rotation', 'scale'];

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
  if (item.kind === 'grid') return compose(partsOf(item));
  if (item.kind === 'light') {
    return new Matrix4().makeRotationFromQuaternion(lightTurn(item.values)).setPosition(...item.values.position);
  }
  const { matrix, translation } = item.values;
  return matrix ? new Matrix4().fromArray(matrix).setPosition(...translation) : compose(partsOf(item));
}

/** Of a flattened pose, the axes that are left give the rotation. A mirrored one has a negative scale along X. */
function decompose(pose: Matrix4): Parts {
  const columns = AXES.map((axis) => new Vector3().setFromMatrixColumn(pose, axis));
  if (pose.determinant() < 0) columns[0].negate();
  const scale = new Vector3(...columns.map((column) => column.length()));
  if (pose.determinant() < 0) scale.x *= -1;
  const first = AXES.find((axis) => columns[axis].length() > 0) ?? 0;
  const [second, third] = [(first + 1) % 3, (first + 2) % 3];
  const axes = AXES.map((axis) => new Vector3().setComponent(axis, 1));
  if (columns[first].length() > 0) axes[first] = columns[first].clone().normalize();
  const candidates = [columns[second], columns[third].clone().cross(axes[first]), axes[second], axes[third]];
  axes[second] = candidates
    .map((candidate) => candidate.clone().normalize().projectOnPlane(axes[first]))
    .find((across) => across.length() > SHEAR_TOLERANCE)!
    .normalize();
  axes[third] = axes[first].clone().cross(axes[second]);
  const turn = new Quaternion().setFromRotationMatrix(new Matrix4().makeBasis(axes[0], axes[1], axes[2]));
  return { position: new Vector3().setFromMatrixPosition(pose), turn: turn.normalize(), scale };
}

/** An object's own where it has them, since a matrix forgets which axis was mirrored or flattened. */
export function partsOf(item: Movable): Parts {
  if (item.kind === 'grid') {
    const { position, rotation, size } = item.values;
    return {
      position: new Vector3(...position),
      turn: new Quaternion(...rotation).normalize(),
      scale: new Vector3(...size),
    };
  }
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
  if (tool === 'translate' || item.kind !== 'light') return true;
  return tool === 'rotate' ? item.values.type !== 'point' : item.values.type === 'area';
}

/** Several items are also turned and spread about their middle. */
export function suitsAny(tool: Tool, items: Movable[]): boolean {
  return items.length > 1 || items.some((item) => suits(tool, item));
}

/** All four fields are named, since each can stand for the others. */
function partFields({ position, turn, scale }: Parts): Fields {
  return { matrix: null, translation: position.toArray(), rotation: turn.toArray(), scale: scale.toArray() };
}

function isClose(a: Matrix4, b: Matrix4): boolean {
  const tolerance = SHEAR_TOLERANCE * a.getMaxScaleOnAxis();
  return a.elements.every((value, i) => Math.abs(value - b.elements[i]) <= tolerance);
}

/** A matrix is kept only for what the other fields cannot say. */
function objectFields(pose: Matrix4): Fields {
  const parts = decompose(pose);
  const isPlain = isClose(pose, compose(parts));
  return { ...partFields(parts), ...(isPlain ? {} : { matrix: pose.toArray(), rotation: null, scale: null }) };
}

/** All of POSE_FIELDS, with no matrix unless the object is sheared. */
export function plainPoseFields(object: ItemOf<'object'>): Fields {
  const { matrix, translation, rotation, scale } = object.values;
  return matrix ? objectFields(poseOf(object)) : { matrix: null, translation, rotation, scale };
}

/** The object keeps its own rotation and scale wherever the motion leaves them alone, even if it is flat or mirrored. */
export function movedObjectFields(object: ItemOf<'object'>, motion: Matrix4): Fields {
  if (object.values.matrix) return objectFields(poseOf(object).premultiply(motion));
  const parts = partsOf(object);
  const position = parts.position.clone().applyMatrix4(motion);
  const axes = new Matrix4().makeRotationFromQuaternion(parts.turn);
  const movedAxes = motion.clone().setPosition(0, 0, 0).multiply(axes);
  const { turn, scale } = decompose(movedAxes);
  if (!isClose(movedAxes, compose({ position: new Vector3(), turn, scale }))) {
    return objectFields(poseOf(object).premultiply(motion));
  }
  const fields = partFields({ position, turn, scale: scale.multiply(parts.scale) });
  const isTurned = !isClose(axes, new Matrix4().makeRotationFromQuaternion(turn));
  return isTurned ? fields : { ...fields, rotation: object.values.rotation };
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

/** The update that moves the item in world space. Which fields it names depends only on the item and the tool. */
export function movedFields(item: Movable, motion: Matrix4, tool: Tool): Fields {
  const pose = poseOf(item).premultiply(motion);
  if (item.kind === 'light') return lightFields(item, pose, tool);
  const { position, turn, scale } = decompose(pose);
  if (item.kind === 'object') {
    return tool === 'translate' ? { translation: position.toArray() } : movedObjectFields(item, motion);
  }
  const size = scale.toArray().map((side) => Math.max(Math.abs(side), SMALLEST_SIDE));
  return {
    position: position.toArray(),
    ...{ translate: {}, rotate: { rotation: turn.toArray() }, scale: { size } }[tool],
  };
}

/** The update that gives the item the one part that was typed in, and leaves the others as they are. */
export function typedFields(item: Movable, typed: Partial<Parts>): Fields {
  const before = partsOf(item);
  const after = { ...before, ...typed };
  if (item.kind === 'light') return lightFields(item, compose(after), typed.turn ? 'rotate' : 'translate');
  if (typed.position) return { [item.kind === 'grid' ? 'position' : 'translation']: typed.position.toArray() };
  if (item.kind === 'grid') return typed.turn ? { rotation: typed.turn.toArray() } : { size: after.scale.toArray() };
  if (!item.values.matrix) return typed.turn ? { rotation: typed.turn.toArray() } : { scale: after.scale.toArray() };
  if (!plainPoseFields(item).matrix) return partFields(after);
  const stretch = new Vector3(...AXES.map((i) => after.scale.getComponent(i) / (before.scale.getComponent(i) || 1)));
  const turn = new Matrix4().makeRotationFromQuaternion(after.turn.clone().multiply(before.turn.clone().invert()));
  return objectFields(poseOf(item).scale(stretch).premultiply(turn).setPosition(before.position));
}
