// The items of a scene, and changes to them.
import type { Bulk } from '../wire/bulk';
import type { Edit, Fields, Triple } from '../wire/messages';

export type Quadruple = [number, number, number, number];
export type Wrap = 'repeat' | 'clamp' | 'mirror';

export interface TextureUse {
  image?: string;
  uv_set?: number;
  offset?: [number, number];
  scale?: [number, number];
  rotation?: number;
  wrap_s?: Wrap;
  wrap_t?: Wrap;
}

export interface Profile {
  rows: number;
  columns: number;
  candela: Bulk;
}

/** The fields that the page reads, with their defaults filled in. A light has only those of its type. */
export interface Values {
  image: { width: number; height: number; format: 'srgb8' | 'linear'; pixels: Bulk };
  material: {
    albedo: Triple;
    emission: Triple;
    albedo_texture?: TextureUse;
    emission_texture?: TextureUse;
    alpha_mode: 'opaque' | 'mask' | 'blend';
    alpha: number;
    alpha_cutoff: number;
    transmission: number;
    double_sided: boolean;
    lightmapped: boolean;
    style?: string;
  };
  mesh: { positions: Bulk; indices?: Bulk; normals?: Bulk; uv0?: Bulk; uv1?: Bulk; colors?: Bulk; parts?: Bulk };
  object: {
    mesh: string;
    material?: string;
    materials?: (string | null)[];
    matrix?: number[];
    translation: Triple;
    rotation: Quadruple;
    scale: Triple;
    lightmapped: boolean;
    casts: boolean;
    lod_of?: string;
  };
  light: {
    type: 'sun' | 'point' | 'spot' | 'ies' | 'projector' | 'area';
    mode: 'baked' | 'indirect' | 'off';
    color: Triple;
    intensity: number;
    position: Triple;
    direction?: Triple;
    rotation?: Quadruple;
    angle?: number;
    radius?: number;
    range?: number;
    inner?: number;
    outer?: number;
    aspect?: number;
    penumbra?: number;
    profile?: Profile;
    peak?: number;
    map?: string;
    shape?: 'rectangle' | 'disc';
    size?: [number, number];
    shadows: boolean;
    style?: string;
  };
  grid: {
    position: Triple;
    size: Triple;
    rotation: Quadruple;
    counts?: Triple;
    placement: 'corners' | 'centres';
    intensity: number;
    falloff: number;
    priority: number;
  };
  environment: { color: Triple; image?: string; intensity: number; rotation: number };
  settings: { indirect_only: boolean; white?: number; quality: 'preview' | 'final'; samples?: number; bounces: number };
  source: object;
}

export type Kind = keyof Values;

/** The id is empty where a scene has only one of the kind. */
export interface Reference<Of extends Kind = Kind> {
  kind: Of;
  id: string;
}

/** Immutable, so whatever was made from an item holds for as long as the scene has that very item. */
export interface ItemOf<Of extends Kind> extends Reference<Of> {
  given: Fields;
  values: Values[Of];
}

export type Item = { [Of in Kind]: ItemOf<Of> }[Kind];

/** In the fields of an update, null resets. */
export type Change = Reference & ({ verb: 'create' | 'update'; fields: Fields } | { verb: 'remove' });

export function creation({ kind, id }: Reference, fields: Fields): Change {
  return { kind, id, verb: 'create', fields };
}

export function update({ kind, id }: Reference, fields: Fields): Change {
  return { kind, id, verb: 'update', fields };
}

export function removal({ kind, id }: Reference): Change {
  return { kind, id, verb: 'remove' };
}

export function isSameItem(a: Reference, b: Reference): boolean {
  return a.kind === b.kind && a.id === b.id;
}

/** A name for an item, to use as a key. */
export function keyOfItem({ kind, id }: Reference): string {
  return `${kind} ${id}`;
}

/** The fields that name an item of each kind. */
const NAMING_FIELDS: Partial<Record<Kind, string[]>> = {
  image: ['image', 'map'],
  material: ['material', 'materials'],
  mesh: ['mesh'],
  object: ['lod_of'],
};

/** Whether the fields name that item. */
export function refersTo(fields: Fields, { kind, id }: Reference): boolean {
  return NAMING_FIELDS[kind]?.some((name) => [fields[name]].flat().includes(id)) ?? false;
}

/** The same fields, naming `next` wherever they named that item. */
export function redirected(fields: Fields, { kind, id }: Reference, next: string): Fields {
  const swap = (value: unknown): unknown => (Array.isArray(value) ? value.map(swap) : value === id ? next : value);
  const names = NAMING_FIELDS[kind]?.filter((name) => name in fields) ?? [];
  return { ...fields, ...Object.fromEntries(names.map((name) => [name, swap(fields[name])])) };
}

export function editOf(change: Change): Edit {
  const id = change.id || undefined;
  if (change.verb === 'remove') return { op: `${change.kind}.remove`, id };
  return { ...change.fields, op: `${change.kind}.set`, id, replace: change.verb === 'create' };
}

/** Of an edit that describes a whole item. */
export function creationOf(edit: Edit): Change {
  const fields = Object.entries(edit).filter(([name]) => !['op', 'id', 'replace'].includes(name));
  return creation({ kind: edit.op.split('.')[0] as Kind, id: edit.id ?? '' }, Object.fromEntries(fields));
}

/** The id of the material in one of an object's slots, if there is any. */
export function materialOf({ values }: ItemOf<'object'>, slot: number): string | undefined {
  return values.materials?.[slot] ?? values.material;
}

export function countsOf({ counts, size }: Values['grid']): number[] {
  return counts ?? size.map((side) => Math.max(2, Math.round(side) + 1));
}
