// Keeps a copy of the resident scene. Changes show in it at once, and go to the daemon one transaction at a time.
import { type Bridge, isOutage, Refusal } from '../wire/bridge';
import { downloadArrays, isSame, uploadArrays } from '../wire/bulk';
import type { Edit, Fetched, Fields } from '../wire/messages';
import { type Change, creation, creationOf, editOf, type Item } from './items';
import { Scene } from './scene';
import type { Schema } from './schema';

/** Changes with one gesture are steps of one drag: each makes the one before it needless. */
export type Gesture = object;

export interface Terms {
  gesture?: Gesture;
  /** Whether the changes still suit the daemon's scene, which another client may have edited since they were made. */
  suits?: (scene: Scene) => boolean;
}

interface Transaction extends Terms {
  changes: Change[];
  conflicts: number;
  resolve(version: number | undefined): void;
  reject(error: unknown): void;
}

// Past this many, a transaction goes by the latest copy, so that a stream of edits by others cannot starve it.
const MOST_CONFLICTS = 3;
const OVERTAKEN = 'somebody else changed the same thing just now; try again';

export class Replica {
  /** With the changes that are still on their way. */
  scene: Scene;
  /** Rises whenever `scene` changes. */
  revision = 0;
  isLoaded = false;

  private confirmed: Scene;
  private version?: number; // of `confirmed`, if it is known to be that of the daemon
  private latest = 0;
  private life = 0; // counts the times that the daemon's scene began anew
  private readonly queue: Transaction[] = [];
  private isWorking = false;

  constructor(
    private readonly bridge: Bridge,
    private readonly name: string,
    schema: Schema,
    private readonly report: (error?: unknown) => void,
  ) {
    this.scene = new Scene(schema);
    this.confirmed = new Scene(schema);
  }

  get pending(): number {
    return this.queue.length;
  }

  /** True if `scene` is that version, with nothing on top. */
  isSettled(version: number): boolean {
    return this.queue.length === 0 && this.version === version;
  }

  /**
   * Yields the version that the changes made, or nothing if a later step of the gesture took their place. It fails if
   * they were refused, and they are then gone from `scene`. While the daemon is away, they wait.
   */
  submit(changes: Change[], terms: Terms = {}): Promise<number | undefined> {
    const { gesture } = terms;
    this.scene.apply(changes);
    this.revision++;
    const isUnderWay = this.isWorking && this.queue.length === 1;
    if (gesture && !isUnderWay && this.queue.at(-1)?.gesture === gesture) this.queue.pop()?.resolve(undefined);
    const sent = new Promise<number | undefined>((resolve, reject) => {
      this.queue.push({ ...terms, changes, conflicts: 0, resolve, reject });
    });
    void this.work();
    return sent;
  }

  /** To be called with every poll's reply. A version that our own edits do not explain is fetched. */
  notice(version: number, isReset: boolean): void {
    if (isReset) {
      this.life++;
      this.version = undefined;
    }
    this.latest = isReset ? version : Math.max(this.latest, version);
    void this.work();
  }

  /** Gives the scene to a daemon that has lost it, unless another client has been quicker. */
  async restore(): Promise<void> {
    await this.send(this.confirmedEdits(), { create: true, if_version: 0 });
  }

  private confirmedEdits(): Edit[] {
    return this.confirmed.items().map((item) => editOf(creation(item, item.given)));
  }

  private async send(edits: Edit[], more: Fields = {}): Promise<number> {
    const members = { scene: this.name, edits: await uploadArrays(this.bridge, edits), ...more };
    return (await this.bridge.ask<{ version: number }>('edit', members)).version;
  }

  private async work(): Promise<void> {
    if (this.isWorking) return;
    this.isWorking = true;
    try {
      while (this.queue.length > 0 || this.version === undefined || this.version < this.latest) {
        const isReady = this.queue.length > 0 && (!this.queue[0].suits || this.version !== undefined);
        await (isReady ? this.sendNext() : this.fetch());
        this.report();
      }
    } catch (error) {
      if (!isOutage(error)) this.report(error);
    } finally {
      this.isWorking = false;
    }
  }

  private async sendNext(): Promise<void> {
    const next = this.queue[0];
    try {
      const absent = next.changes.find((change) => change.verb === 'update' && !this.confirmed.find(change));
      if (absent) throw new Refusal('invalid', `${absent.kind} "${absent.id}" is no longer in the scene`);
      if (next.suits?.(this.confirmed) === false) throw new Refusal('overtaken', OVERTAKEN);
      const isGuarded = next.suits && next.conflicts < MOST_CONFLICTS;
      const version = await this.send(next.changes.map(editOf), { if_version: isGuarded ? this.version : undefined });
      this.confirmed.apply(next.changes);
      this.version = this.version === version - 1 ? version : undefined;
      this.queue.shift()?.resolve(version);
    } catch (error) {
      if (isOutage(error)) throw error;
      if (error instanceof Refusal && error.code === 'conflict') {
        next.conflicts++;
        this.version = undefined;
        return;
      }
      this.queue.shift()?.reject(error);
      this.rebuild();
    }
  }

  private async fetch(): Promise<void> {
    const { life } = this;
    const fetched = await this.bridge.ask<Fetched>('fetch', { scene: this.name });
    const edits = await downloadArrays(this.bridge, fetched, this.confirmedEdits());
    const fresh = new Scene(this.scene.schema);
    fresh.apply(edits.map(creationOf));
    this.confirmed = new Scene(
      fresh.schema,
      fresh.items().map((item) => this.reuse(item)),
    );
    this.version = life === this.life ? fetched.version : undefined;
    this.isLoaded = true;
    this.rebuild();
  }

  /** The item that is on show, if it is equal, so that nothing is made from it again. */
  private reuse(item: Item): Item {
    const shown = this.scene.find(item);
    return shown && isSame(shown.values, item.values) ? shown : item;
  }

  private rebuild(): void {
    this.scene = new Scene(this.confirmed.schema, this.confirmed.items());
    for (const { changes } of this.queue) this.scene.apply(changes);
    this.revision++;
  }
}
