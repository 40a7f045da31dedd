// A scene's items at one moment.
import type { Change, Item, ItemOf, Kind, Reference } from './items';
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

  /** An update of an absent item does nothing. */
  apply(changes: Change[]): void {
    for (const change of changes) {
      const item = this.resultOf(change);
      if (item) this.table(change.kind).set(change.id, item);
      else this.table(change.kind).delete(change.id);
    }
  }

  /** The item as the change would leave it. */
  resultOf(change: Change): Item | undefined {
    if (change.verb === 'remove') return undefined;
    if (change.verb === 'create') return this.schema.makeItem(change, change.fields);
    const before = this.find(change);
    return before && this.schema.makeItem(change, { ...before.given, ...change.fields });
  }
}
