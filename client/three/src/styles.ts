// How strongly each style shines.
import type { Manifest } from '../lumel.js';

export const STATIC = 0;
export const FIRST_SWITCHABLE = 4;

const STEPS_A_SECOND = 10;
const FULL = 255;
const LOOPS = [
  [FULL],
  [255, 255, 0, 255, 0, 0, 128, 0, 255, 255],
  [255, 245, 235, 225, 215, 225, 235, 245],
  [0, 255, 0, 255],
];

function loopValue(steps: number[], seconds: number): number {
  const place = seconds * STEPS_A_SECOND;
  const whole = Math.floor(place);
  const [from, to] = [whole, whole + 1].map((step) => steps.at(step % steps.length)!);
  return (from + (to - from) * (place - whole)) / FULL;
}

/** Something that follows the styles. It gets all their values by number, and says which have changed. */
export type Follower = (values: number[], hasChanged: (style: number) => boolean) => void;

export class Styles {
  private readonly names: string[];
  private readonly levels: number[];
  private readonly followers: Follower[] = [];
  private values: number[];
  private seconds?: number;

  constructor({ styles }: Manifest) {
    this.names = styles.map(({ name }) => name);
    this.levels = styles.map(() => 1);
    this.values = [...this.levels];
  }

  /** Calls it at once, too. */
  follow(follower: Follower): void {
    this.followers.push(follower);
    follower(this.values, () => true);
  }

  /** Keeps a member of `owner` in proportion to a style, which the extra `lumel_style` may name. */
  scale<K extends string>(owner: Record<K, number>, member: K, name: unknown = 'static'): void {
    const [full, style] = [owner[member], this.names.indexOf(name as string)];
    this.follow((values, hasChanged) => {
      if (hasChanged(style)) owner[member] = full * (values[style] ?? 1);
    });
  }

  setLevel(name: string, level: number): void {
    const style = this.names.indexOf(name);
    if (style < 0) throw new RangeError(`the bake has no style "${name}"; it has ${this.names.join(', ')}`);
    if (!Number.isFinite(level) || level < 0) throw new RangeError(`the level of "${name}" must be 0 or more`);
    this.levels[style] = level;
    this.publish();
  }

  play(seconds: number): void {
    if (!Number.isFinite(seconds)) throw new RangeError(`the time must be a number of seconds, and is ${seconds}`);
    this.seconds = seconds;
    this.publish();
  }

  private publish(): void {
    const { seconds, values: before } = this;
    this.values = this.levels.map((level, style) =>
      seconds !== undefined && style < FIRST_SWITCHABLE ? level * loopValue(LOOPS[style], seconds) : level,
    );
    for (const follower of this.followers) follower(this.values, (style) => this.values[style] !== before[style]);
  }
}
