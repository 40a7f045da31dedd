// How brightly each style shines on this page. It changes nothing in the scene.

const LOOP_RATE = 10; // steps a second
const FULL_STEP = 255;

export const STATIC_STYLE = 'static';

export class StyleMix {
  isPlaying = true;
  /** Rises when a level is set. */
  revision = 0;
  private readonly levels = new Map<string, number>();

  /** `loops` are those of the first styles, by number. */
  constructor(private readonly loops: Uint8Array[]) {}

  hasLoop(number: number): boolean {
    return this.loops[number]?.length > 0;
  }

  level(name: string): number {
    return this.levels.get(name) ?? 1;
  }

  setLevel(name: string, level: number): void {
    this.levels.set(name, level);
    this.revision++;
  }

  /** The level times the loop, which stands in full while it is not playing. */
  value(names: string[], number: number, seconds: number): number {
    const level = this.level(names[number]);
    if (!this.isPlaying || !this.hasLoop(number)) return level;
    const steps = this.loops[number];
    const place = seconds * LOOP_RATE;
    const [from, to] = [0, 1].map((ahead) => steps[(Math.floor(place) + ahead) % steps.length]);
    return (level * (from + (to - from) * (place % 1))) / FULL_STEP;
  }
}
