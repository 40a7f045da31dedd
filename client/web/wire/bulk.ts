// The arrays of meshes, images and profiles, and how they travel: small ones in place, large ones by their hash.
import type { Bridge } from './bridge';
import type { Edit, Fetched } from './messages';

const CHUNK_BYTES = 4 << 20;

/** Immutable bytes, aligned for any view. */
export class Bulk {
  constructor(
    readonly bytes: Uint8Array,
    readonly hash?: Uint8Array,
  ) {}

  get floats(): Float32Array {
    return new Float32Array(this.bytes.buffer);
  }

  get integers(): Uint32Array {
    return new Uint32Array(this.bytes.buffer);
  }
}

/** A name for bytes, to use as a key. */
export function keyOf(bytes: Uint8Array): string {
  return bytes.join();
}

/** Copies a value of a message or an item, with whatever `replace` yields in place of its parts. */
function rewrite(value: unknown, replace: (part: object) => unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const replacement = replace(value);
  if (replacement) return replacement;
  if (Array.isArray(value)) return value.map((part) => rewrite(part, replace));
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, rewrite(part, replace)]));
}

/** Turns every array in a reply into a Bulk. One that comes without its data must be among `known`. */
export function adoptArrays<Value>(value: Value, known = new Map<string, Bulk>()): Value {
  return rewrite(value, (part) => {
    if (part instanceof Uint8Array) return new Bulk(part.slice());
    const { hash, data } = part as { hash?: Uint8Array; data?: Uint8Array };
    return hash && (data ? new Bulk(data.slice(), hash.slice()) : known.get(keyOf(hash)));
  }) as Value;
}

/** Yields the wire's form of a value, and adds to `large` the arrays that it names by their hash. */
function nameArrays(value: unknown, large: Map<string, Bulk>): unknown {
  return rewrite(value, (part) => {
    if (!(part instanceof Bulk)) return undefined;
    if (part.hash) large.set(keyOf(part.hash), part);
    return part.hash ? { hash: part.hash } : part.bytes;
  });
}

async function download(bridge: Bridge, hash: Uint8Array, size: number): Promise<Bulk> {
  const bytes = new Uint8Array(size);
  for (let offset = 0; offset < size; ) {
    const { data } = await bridge.ask<{ data: Uint8Array }>('download', { hash, offset });
    if (data.length === 0) throw new Error('the daemon sent less data than it announced');
    bytes.set(data, offset);
    offset += data.length;
  }
  return new Bulk(bytes, hash.slice());
}

/** Yields the fetched edits with all their arrays. Those that `held` has already are shared. */
export async function downloadArrays(bridge: Bridge, fetched: Fetched, held: Edit[]): Promise<Edit[]> {
  const known = new Map<string, Bulk>();
  nameArrays(held, known);
  for (const { hash, size } of fetched.blobs) {
    if (!known.has(keyOf(hash))) known.set(keyOf(hash), await download(bridge, hash, size));
  }
  return adoptArrays(fetched.edits, known);
}

/** Uploads the arrays that the daemon lacks, and yields the edits as the wire has them. */
export async function uploadArrays(bridge: Bridge, edits: Edit[]): Promise<unknown> {
  const large = new Map<string, Bulk>();
  const named = nameArrays(edits, large);
  if (large.size === 0) return named;
  const hashes = [...large.values()].map(({ hash }) => hash);
  const { missing } = await bridge.ask<{ missing: Uint8Array[] }>('missing', { hashes });
  for (const hash of missing) {
    const { bytes } = large.get(keyOf(hash))!;
    for (let offset = 0; offset < bytes.length; offset += CHUNK_BYTES) {
      const data = bytes.subarray(offset, offset + CHUNK_BYTES);
      await bridge.ask('upload', { hash, size: bytes.length, offset, data });
    }
  }
  return named;
}

/** Compares values of items. Numbers are equal if the daemon, which keeps floats, would find them so. */
export function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a === 'number' && typeof b === 'number') return Math.fround(a) === Math.fround(b);
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
  if (a instanceof Bulk && b instanceof Bulk) {
    return a.bytes.length === b.bytes.length && a.bytes.every((byte, i) => byte === b.bytes[i]);
  }
  const [left, right] = [a, b] as Record<string, unknown>[];
  return Object.keys({ ...a, ...b }).every((name) => isSame(left[name], right[name]));
}
