// Which fields an item has, with their defaults and bounds. It comes from the tables that the daemon itself uses.
import type { FieldRule, Fields } from '../wire/messages';
import type { Item, Kind, Reference } from './items';

export class Schema {
  constructor(private readonly fields: Record<string, FieldRule[]>) {}

  /** Those of a light depend on its type. */
  rules(kind: Kind, given: Fields = {}): FieldRule[] {
    const rules = this.fields[kind];
    const type = (given.type ?? rules.find(({ name }) => name === 'type')?.initial) as string;
    return rules.filter((rule) => rule.light_types?.includes(type) ?? true);
  }

  /** Fields that are null are left out. */
  makeItem({ kind, id }: Reference, fields: Fields): Item {
    const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
    const defaults = Object.fromEntries(this.rules(kind, given).map(({ name, initial }) => [name, initial]));
    return { kind, id, given, values: { ...defaults, ...given } } as Item;
  }

  /** The update that gives a light another type. It names the fields that go, so that undo brings them back. */
  retype(light: Item, type: string): Fields {
    const kept = this.rules('light', { type });
    const lost = this.rules('light', light.given).filter((rule) => !kept.includes(rule));
    return { ...Object.fromEntries(lost.map(({ name }) => [name, null])), type };
  }
}
