// Undo and redo. A step holds what it did to each item, and is taken back against the scene as it is then.
import { Refusal } from '../wire/bridge';
import { isSame } from '../wire/bulk';
import type { Change } from './items';
import type { Gesture, Replica, Terms } from './replica';
import { type Effect, hasChanged, renamedEffect, reverse, type Reversal } from './reversal';
import type { Scene } from './scene';

const MOST_STEPS = 500;

interface Step {
  label: string;
  effects: Effect[];
  gesture?: Gesture;
  /** The effects of its latest transaction that the daemon took. */
  accepted?: Effect[];
  /** What could be redone before it, and can be again if it comes to nothing. */
  displaced?: Step[];
}

/** `sent` is as that of Replica.submit(). */
export interface Outcome extends Omit<Reversal, 'changes'> {
  sent: Promise<number | undefined>;
}

function effectsOf(scene: Scene, changes: Change[]): Effect[] {
  return changes.map((change) => ({
    kind: change.kind,
    id: change.id,
    before: scene.find(change),
    after: scene.resultOf(change),
    names: change.verb === 'update' ? Object.keys(change.fields) : [],
  }));
}

/** An id that was free on this page may have been taken on another meanwhile. */
function termsOf(changes: Change[], gesture?: Gesture): Terms {
  const creations = changes.filter(({ verb }) => verb === 'create');
  const isFree = (scene: Scene, change: Change) =>
    !scene.find(change) || isSame(scene.find(change)?.values, scene.resultOf(change)?.values);
  return creations.length > 0 ? { suits: (scene) => creations.every((change) => isFree(scene, change)) } : { gesture };
}

/** An edit that is refused, cancelled or changes nothing leaves both lists as they were. */
export class History {
  readonly done: Step[] = [];
  readonly undone: Step[] = [];

  constructor(private readonly replica: Replica) {}

  /** Yields and fails as Replica.submit() does. */
  async perform(label: string, changes: Change[], gesture?: Gesture): Promise<number | undefined> {
    const latest = this.done.at(-1);
    const earlier = gesture && latest?.gesture === gesture ? latest : undefined;
    const fresh = effectsOf(this.replica.scene, changes);
    if (!fresh.some(hasChanged)) return undefined;
    const step = earlier ?? { label, effects: fresh, gesture, displaced: this.undone.splice(0) };
    const effects = fresh.map((effect, i) => ({ ...effect, before: (step.effects[i] ?? effect).before }));
    step.effects = effects;
    if (!earlier) this.done.push(step);
    if (this.done.length > MOST_STEPS) this.done.shift();
    if (!effects.some(hasChanged)) this.forget(step);
    try {
      const version = await this.replica.submit(changes, termsOf(changes, gesture));
      if (version !== undefined) step.accepted = effects;
      return version;
    } catch (error) {
      if (step.effects === effects && step.accepted) step.effects = step.accepted;
      else if (step.effects === effects) this.forget(step);
      throw error;
    }
  }

  cancel(gesture: Gesture): Outcome | undefined {
    const step = this.done.at(-1);
    if (step?.gesture !== gesture) return undefined;
    this.forget(step);
    const { changes, ...outcome } = reverse(this.replica.scene, step.effects);
    return { ...outcome, sent: changes.length > 0 ? this.replica.submit(changes) : Promise.resolve(undefined) };
  }

  undo(): Outcome | undefined {
    return this.takeBack(this.done, this.undone);
  }

  redo(): Outcome | undefined {
    return this.takeBack(this.undone, this.done);
  }

  clear(): void {
    this.done.length = this.undone.length = 0;
  }

  private forget(step: Step): void {
    const place = this.done.indexOf(step);
    if (place < 0) return;
    this.done.splice(place, 1);
    const next = this.done.at(place);
    if (next?.displaced?.length === 0) next.displaced = step.displaced;
    else if (!next && this.undone.length === 0) this.undone.push(...(step.displaced ?? []));
  }

  private takeBack(from: Step[], to: Step[]): Outcome | undefined {
    const step = from.pop();
    if (!step) return undefined;
    const { changes, spared, renamed } = reverse(this.replica.scene, step.effects);
    if (changes.length === 0) return { spared, renamed, sent: Promise.resolve(undefined) };
    const opposite = { label: step.label, effects: effectsOf(this.replica.scene, changes) };
    to.push(opposite);
    const older = from.map((other) => ({ other, effects: other.effects }));
    for (const other of renamed.length > 0 ? from : []) {
      other.effects = other.effects.map((effect) => renamed.reduce(renamedEffect, effect));
    }
    const suits = (scene: Scene) => isSame(reverse(scene, step.effects).changes, changes);
    const sent = this.replica.submit(changes, { suits }).catch((error: unknown) => {
      if (to.includes(opposite)) to.splice(to.indexOf(opposite), 1);
      for (const { other, effects } of older) other.effects = effects;
      // A step that the daemon itself refuses is dropped, or it would bar the way to the older ones for good.
      if (error instanceof Refusal && error.code === 'overtaken') from.splice(older.length, 0, step);
      throw error;
    });
    return { spared, renamed, sent };
  }
}
