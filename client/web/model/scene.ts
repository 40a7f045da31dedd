// A scene's items at one moment.
import { type Change, creation, type Item, type ItemOf, type Kind, type Reference, removal, update } from './items';
import type { Schema } from './schema';

export class Scene {
  private readonly kinds = new Map<Kind, Map<string, Item>>();

  constructor(
    readonly schema: Schema,
    items: Iterable<Item> = [],
  ) {
    for (const item of items) this.table(item.kind).set(item.id, item);
  }

  private table(kind: Kind): Map<string, Item> {
    if (!this.kinds.has(kind)) this.kinds.set(kind, new Map());
    return this.kinds.get(kind)!;
  }

  find({ kind, id }: Reference): Item | undefined {
    return this.table(kind).get(id);
  }

  get<Of extends Kind>(kind: Of, id: string | null | undefined): ItemOf<Of> | undefined {
    return this.table(kind).get(id ?? '') as ItemOf<Of> | undefined;
  }

  /** Of a kind that has no ids; or the defaults of any other. */
  only<Of extends Kind>(kind: Of): ItemOf<Of> {
    return this.get(kind, '') ?? (this.schema.makeItem({ kind, id: '' }, {}) as ItemOf<Of>);
  }

  all<Of extends Kind>(kind: Of): ItemOf<Of>[] {
    return [...this.table(kind).values()] as ItemOf<Of>[];
  }

  items(): Item[] {
    return [...this.kinds.values()].flatMap((table) => [...table.values()]);
  }

  /** `stem`, or with a number after it. `taken` holds ids that are about to be used, and gains this one. */
  freeId(kind: Kind, stem: string, taken = new Set<string>()): string {
    const base = stem.replace(/\.\d+$/, '');
    let id = stem;
    for (let number = 2; this.get(kind, id) || taken.has(id); number++) id = `${base}.${number}`;
    taken.add(id);
    return id;
  }

  /** Yields the changes that take these back. They name the same fields, so others' edits to the rest survive. */
  apply(changes: Change[]): Change[] {
    return changes.map((change) => this.applyOne(change)).reverse();
  }

  private applyOne(change: Change): Change {
    const before = this.find(change);
    if (change.verb === 'remove') {
      this.table(change.kind).delete(change.id);
    } else if (change.verb === 'create' || before) {
      const fields = change.verb === 'create' ? change.fields : { ...before?.given, ...change.fields };
      this.table(change.kind).set(change.id, this.schema.makeItem(change, fields));
    }
    if (!before) return removal(change);
    if (change.verb !== 'update') return creation(change, before.given);
    const names = Object.keys(change.fields);
    return update(change, Object.fromEntries(names.map((name) => [name, before.given[name] ?? null])));
  }
}
