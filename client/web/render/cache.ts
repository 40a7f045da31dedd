// Keeps what was made from the scene for as long as it is asked for.

export interface Disposable {
  dispose(): void;
}

interface Entry<Made> {
  inputs: unknown[];
  made: Made;
  isUsed: boolean;
}

export class Cache<Made extends Disposable> {
  private readonly entries = new Map<string, Entry<Made>>();

  /** Makes it anew unless the inputs are the very same as last time. */
  obtain(key: string, inputs: unknown[], make: () => Made): Made {
    let entry = this.entries.get(key);
    if (entry?.inputs.length !== inputs.length || entry.inputs.some((input, i) => input !== inputs[i])) {
      entry?.made.dispose();
      entry = { inputs, made: make(), isUsed: true };
      this.entries.set(key, entry);
    }
    entry.isUsed = true;
    return entry.made;
  }

  find(key: string): Made | undefined {
    return this.entries.get(key)?.made;
  }

  /** Disposes of all that was not obtained since the last sweep. */
  sweep(): void {
    for (const [key, entry] of this.entries) {
      if (!entry.isUsed) {
        entry.made.dispose();
        this.entries.delete(key);
      }
      entry.isUsed = false;
    }
  }
}
