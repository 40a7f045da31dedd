// Undo and redo. A step holds the changes that take it back.
import type { Change } from './items';
import type { Gesture, Replica } from './replica';

const MOST_STEPS = 500;

interface Step {
  label: string;
  changes: Change[];
  gesture?: Gesture;
  standing: number; // its transactions that were not refused
}

/** Each call yields the version that it made, or fails as Replica.submit() does. A refused step is forgotten. */
export class History {
  readonly done: Step[] = [];
  readonly undone: Step[] = [];

  constructor(private readonly replica: Replica) {}

  perform(label: string, changes: Change[], gesture?: Gesture): Promise<number | undefined> {
    this.undone.length = 0;
    return this.record(this.done, label, changes, gesture);
  }

  async undo(): Promise<number | undefined> {
    const step = this.done.pop();
    return step && this.record(this.undone, step.label, step.changes);
  }

  async redo(): Promise<number | undefined> {
    const step = this.undone.pop();
    return step && this.record(this.done, step.label, step.changes);
  }

  private async record(steps: Step[], label: string, changes: Change[], gesture?: Gesture) {
    const { inverse, sent } = this.replica.submit(changes, gesture);
    if (!gesture || steps.at(-1)?.gesture !== gesture) steps.push({ label, changes: inverse, gesture, standing: 0 });
    if (steps.length > MOST_STEPS) steps.shift();
    const step = steps[steps.length - 1];
    step.standing++;
    try {
      return await sent;
    } catch (error) {
      if (--step.standing === 0 && steps.includes(step)) steps.splice(steps.indexOf(step), 1);
      throw error;
    }
  }
}
