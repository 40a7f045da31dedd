// Takes a step back in a scene that others may have edited since. It is a three-way merge: a value goes back only if
// it is still as the step left it.
import { isSame } from '../wire/bulk';
import type { Fields } from '../wire/messages';
import { withDetails } from './details';
import {
  type Change,
  creation,
  type Item,
  keyOfItem,
  redirected,
  type Reference,
  refersTo,
  removal,
  update,
} from './items';
import { plainPoseFields, POSE_FIELDS } from './poses';
import type { Scene } from './scene';

/** What a step did to one item. With no `before` it made the item, and with no `after` it removed it. */
export interface Effect extends Reference {
  before?: Item;
  after?: Item;
  /** The fields that an update named. */
  names: string[];
}

export interface Renaming {
  item: Reference;
  id: string;
}

export interface Reversal {
  changes: Change[];
  /** The items of which something is not taken back, because it is no longer as the step left it. */
  spared: Reference[];
  /** The removed items that come back under another id, because theirs is taken. */
  renamed: Renaming[];
}

/** The parts of these are edited one at a time, so each goes back on its own. */
const LISTS = ['translation', 'position', 'scale', 'size', 'counts', 'materials'];
const LINEAR_ELEMENTS = 12;

/** The item's values, with an object's pose in one form however it was given. */
function comparable(item: Item): Fields {
  if (item.kind !== 'object') return item.values as Fields;
  const pose = plainPoseFields(item);
  return { ...item.values, ...pose, matrix: (pose.matrix as number[] | null)?.slice(0, LINEAR_ELEMENTS) };
}

function namesOf({ kind, names }: Effect): string[] {
  const isMove = kind === 'object' && names.some((name) => POSE_FIELDS.includes(name));
  return isMove ? [...new Set([...names, ...POSE_FIELDS])] : names;
}

export function hasChanged(effect: Effect): boolean {
  if (!effect.before || !effect.after) return effect.before !== effect.after;
  const [before, after] = [effect.before, effect.after].map(comparable);
  return namesOf(effect).some((name) => !isSame(before[name], after[name]));
}

/** The fields that only make sense together with this one, and so go back all or none. */
function unitOf(name: string, { kind, names }: Effect, [before, after, now]: Fields[]): string[] {
  const isSheared = [before, after, now].some(({ matrix }) => matrix);
  const units = [
    kind === 'object' && isSheared ? ['matrix', 'rotation', 'scale'] : [],
    names.includes('type') ? [...names, ...Object.keys(after).filter((other) => !(other in before))] : [],
    kind === 'light' ? ['direction', 'rotation'] : [],
  ];
  return units.find((unit) => unit.includes(name)) ?? [name];
}

/** A pose with a matrix is written whole, since the daemon resets the fields that a matrix stands for. */
function withWholePose(fields: Fields, before: Item, now: Item): Fields {
  if (before.kind !== 'object' || now.kind !== 'object' || !(before.values.matrix || now.values.matrix)) return fields;
  if (!['matrix', 'rotation', 'scale'].some((name) => name in fields)) return fields;
  const merged = { ...comparable(now), ...fields };
  const old = comparable(before);
  const isOldShape = 'matrix' in fields || ['rotation', 'scale'].every((name) => isSame(merged[name], old[name]));
  const { matrix = null, rotation = null, scale = null } = isOldShape ? before.given : { ...merged, matrix: null };
  const translation = fields.translation ?? merged.translation;
  return { ...fields, matrix, rotation, scale, translation };
}

function reverseUpdate(effect: Effect, old: Item, current: Item): { fields: Fields; isWhole: boolean } {
  const states = [old, effect.after!, current].map(comparable);
  const [before, after, now] = states;
  const fields: Fields = {};
  let isWhole = true;
  const restored = (name: string) =>
    old.kind === 'object' && old.values.matrix && POSE_FIELDS.includes(name) ? before[name] : old.given[name];
  for (const name of namesOf(effect).filter((other) => !isSame(before[other], after[other]))) {
    const unit = unitOf(name, effect, states);
    const lists = states.map((state) => state[name] as unknown[]);
    if (unit.every((member) => isSame(now[member], after[member]))) {
      fields[name] = restored(name) ?? null;
    } else if (unit.length === 1 && LISTS.includes(name) && lists.every(Array.isArray)) {
      const [first, second, third] = lists;
      const merged = third.map((part, i) => (isSame(part, second[i]) ? (first[i] ?? null) : part));
      if (!isSame(merged, third)) fields[name] = merged;
      isWhole &&= merged.every((part, i) => isSame(first[i], second[i]) || isSame(part, first[i]));
    } else {
      isWhole &&= isSame(now[name], before[name]);
    }
  }
  return { fields: withWholePose(fields, old, current), isWhole };
}

/** The same effect, had the item always had the other id. */
export function renamedEffect(effect: Effect, { item, id }: Renaming): Effect {
  const own = effect.kind === item.kind && effect.id === item.id ? id : effect.id;
  const rename = (state?: Item) =>
    state &&
    ({
      ...state,
      id: own,
      given: redirected(state.given, item, id),
      values: redirected(state.values as Fields, item, id),
    } as Item);
  return { ...effect, id: own, before: rename(effect.before), after: rename(effect.after) };
}

/** Drops the removal of each item that something would still use, such as the mesh of a box that stays. */
function spareWhatIsUsed(scene: Scene, reversal: Reversal): Reversal {
  const { changes, spared } = reversal;
  if (!changes.some(({ verb }) => verb === 'remove')) return reversal;
  const results = new Map(changes.map((change) => [keyOfItem(change), scene.resultOf(change)]));
  const staying = scene
    .items()
    .flatMap((item) => (results.has(keyOfItem(item)) ? results.get(keyOfItem(item)) : item) ?? []);
  const details = staying.filter(({ given }) => given.lod_of);
  const isUsed = (change: Change) =>
    change.verb === 'remove' &&
    (change.kind === 'object' ? details : staying).some(({ given }) => refersTo(given, change));
  const used = changes.filter(isUsed);
  if (used.length === 0) return reversal;
  const rest = changes.filter((change) => !used.includes(change));
  return spareWhatIsUsed(scene, { ...reversal, changes: rest, spared: spared.length > 0 ? spared : used });
}

export function reverse(scene: Scene, effects: Effect[]): Reversal {
  const taken = new Set(effects.map(({ id }) => id));
  const renamed = effects
    .filter((effect) => !effect.after && scene.find(effect))
    .map(({ kind, id }) => ({ item: { kind, id }, id: scene.freeId(kind, id, taken) }));
  const reversal: Reversal = { changes: [], spared: [], renamed };
  for (const effect of effects.map((original) => renamed.reduce(renamedEffect, original)).reverse()) {
    const { before, after } = effect;
    const now = scene.find(effect);
    if (before && !after) {
      reversal.changes.push(creation(effect, before.given));
    } else if (before && now) {
      const { fields, isWhole } = reverseUpdate(effect, before, now);
      if (Object.keys(fields).length > 0) reversal.changes.push(update(effect, fields));
      if (!isWhole) reversal.spared.push(effect);
    } else if (after && now && isSame(comparable(now), comparable(after))) {
      reversal.changes.push(removal(effect));
    } else if (before || now) {
      reversal.spared.push(effect);
    }
  }
  return spareWhatIsUsed(scene, { ...reversal, changes: withDetails(scene, reversal.changes) });
}
