// Follows the resident scene with one poll at a time, and finds its way back when the daemon returns.
import { type Bridge, messageOf, Refusal } from '../wire/bridge';
import type { Description, Fields, Update } from '../wire/messages';
import { BakedLight } from './baked_light';
import { Replica } from './replica';
import { Schema } from './schema';

const POLL_WAIT_MS = 5000; // a page that has closed keeps a thread of `lumel view` for this long
const POLL_BYTES = 4 << 20;
const RETRY_MS = 500;

/** `closed`: the daemon answers, but has no such scene. The last three are a Refusal's codes. */
export type Link = 'connecting' | 'live' | 'closed' | 'unreachable' | 'stopped' | 'unwelcome';

export interface Listener {
  changed(): void;
  notify(text: string, tone?: 'error'): void;
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

export class Session {
  readonly replica: Replica;
  link: Link = 'connecting';
  /** What went wrong, while the link is not live. */
  cause = '';
  light: BakedLight;
  /** The latest reply, without its light. */
  state?: Pick<Update, 'progress' | 'held' | 'failure' | 'version' | 'goal' | 'paused' | 'compiling' | 'white'>;
  device = '';
  /** From the latest edit made here to holding its preview. */
  latencyMs?: number;

  private awaited: { version: number; since: number }[] = [];
  private cursor?: Uint8Array;
  private wantsAll = false;
  private wasClosed = false;

  constructor(
    readonly bridge: Bridge,
    readonly description: Description,
    private readonly listener: Listener,
  ) {
    const schema = new Schema(description.fields);
    this.light = new BakedLight(schema);
    this.replica = new Replica(bridge, description.scene, schema, (error) => {
      if (error) listener.notify(messageOf(error), 'error');
      listener.changed();
    });
  }

  /** True once there is light to look at, of any version. */
  get hasLight(): boolean {
    return this.replica.isLoaded && (this.state?.held?.quality ?? 'none') !== 'none';
  }

  /** A request about the scene. */
  ask<Reply = unknown>(type: string, members: Fields = {}): Promise<Reply> {
    return this.bridge.ask<Reply>(type, { scene: this.description.scene, ...members });
  }

  /** Measures the latency of an edit that was made at `since`. */
  expect(version: number, since: number): void {
    this.awaited.push({ version, since });
    this.measure();
  }

  /** Has the daemon send all of the light again. */
  reload(): void {
    this.wantsAll = true;
  }

  async restore(): Promise<void> {
    await this.replica.restore();
    this.listener.notify('The daemon no longer had the scene, so this page sent it again.');
  }

  async follow(): Promise<never> {
    for (;;) {
      try {
        await this.poll();
      } catch (error) {
        await this.recover(error).catch((failure: unknown) => this.lose(failure));
      }
      this.listener.changed();
      if (this.link !== 'live') await sleep(RETRY_MS);
    }
  }

  private async poll(): Promise<void> {
    const isLive = this.link === 'live';
    if (!isLive) this.device = (await this.bridge.ask<{ device: { name: string } }>('status')).device.name;
    if (this.wantsAll) [this.cursor, this.wantsAll] = [undefined, false];
    const members = { cursor: this.cursor, wait_ms: isLive ? POLL_WAIT_MS : 0, budget: POLL_BYTES };
    const update = await this.ask<Update>('poll', members);
    if (update.reset) {
      this.light = new BakedLight(this.replica.scene.schema);
      this.awaited = [];
    }
    this.light.take(update);
    const { progress, held, failure, version, goal, paused, compiling, white } = update;
    this.state = { progress, held, failure, version, goal, paused, compiling, white };
    this.cursor = update.cursor.slice();
    this.link = 'live';
    this.wasClosed = false;
    this.replica.notice(version, update.reset);
    this.measure();
  }

  private measure(): void {
    const held = this.state?.held;
    if (!held || held.quality === 'none') return;
    const met = this.awaited.findLast(({ version }) => version <= held.version);
    if (met) this.latencyMs = performance.now() - met.since;
    this.awaited = this.awaited.filter(({ version }) => version > held.version);
  }

  /** A scene that went with its daemon is sent again. One that somebody closed stays closed. */
  private async recover(error: unknown): Promise<void> {
    const isAbsent = error instanceof Refusal && error.code === 'not_found';
    if (isAbsent && this.link === 'unreachable' && this.replica.isLoaded && !this.wasClosed) await this.restore();
    else this.lose(error);
  }

  private lose(error: unknown): void {
    const code = error instanceof Refusal ? error.code : '';
    this.link = code === 'unreachable' || code === 'stopped' || code === 'unwelcome' ? code : 'closed';
    this.wasClosed ||= this.link === 'closed';
    this.cause = messageOf(error);
  }
}
