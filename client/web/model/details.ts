// Lower levels of detail are not drawn, so they follow the object that they stand for.
import { Matrix4, Vector3 } from 'three';
import { isSame } from '../wire/bulk';
import type { Fields } from '../wire/messages';
import { type Change, type ItemOf, keyOfItem, type Reference, update } from './items';
import { movedObjectFields, plainPoseFields, POSE_FIELDS, poseOf } from './poses';
import type { Scene } from './scene';

type SceneObject = ItemOf<'object'>;

/** The lower details of these items that are not among them. */
export function detailsOf(scene: Scene, items: Reference[]): SceneObject[] {
  const ids = new Set(items.filter(({ kind }) => kind === 'object').map(({ id }) => id));
  return ids.size === 0 ? [] : scene.all('object').filter(({ id, values }) => !ids.has(id) && ids.has(values.lod_of!));
}

/** A flat object passes on only the motion of its origin, since no later motion could restore a flattened detail. */
function followingFields(detail: SceneObject, before: SceneObject, after: SceneObject): Fields {
  const [from, to] = [poseOf(before), poseOf(after)];
  if (isSame(poseOf(detail).elements, from.elements)) return plainPoseFields(after);
  const shift = new Vector3(...after.values.translation).sub(new Vector3(...before.values.translation));
  const isFlat = from.determinant() === 0 || to.determinant() === 0;
  return movedObjectFields(detail, isFlat ? new Matrix4().makeTranslation(shift) : to.multiply(from.invert()));
}

/** The changes, and those that take the lower details along with each object that is moved, turned or scaled. */
export function withDetails(scene: Scene, changes: Change[]): Change[] {
  const moves = changes.filter(
    (change) =>
      change.kind === 'object' && change.verb === 'update' && POSE_FIELDS.some((name) => name in change.fields),
  );
  const byId = new Map(moves.map((move) => [move.id, move]));
  const named = new Set(changes.map(keyOfItem));
  const details = detailsOf(scene, moves).filter((detail) => !named.has(keyOfItem(detail)));
  const following = details.map((detail) => {
    const move = byId.get(detail.values.lod_of!)!;
    return update(
      detail,
      followingFields(detail, scene.find(move) as SceneObject, scene.resultOf(move) as SceneObject),
    );
  });
  return [...changes, ...following];
}
