// Numbers as people type them: grouped, with a decimal comma, or with a unit.

/** What each suffix multiplies by, for a field in each unit. A field with no unit takes a plain number or a share. */
const SUFFIXES: Record<string, Record<string, number>> = {
  m: { m: 1, cm: 0.01, mm: 0.001, km: 1000, in: 0.0254, ft: 0.3048 },
  '°': { '°': 1, º: 1, deg: 1, degrees: 1, rad: 180 / Math.PI },
  '×': { '×': 1, x: 1, '%': 0.01 },
  lux: { lux: 1, lx: 1, klx: 1000 },
  cd: { cd: 1, kcd: 1000 },
  nits: { nits: 1, nit: 1, 'cd/m2': 1, 'cd/m²': 1 },
  px: { px: 1 },
  '/m': { '/m': 1, 'px/m': 1, '/cm': 100 },
  '': { '%': 0.01 },
};
const UNIT_NAMES: Record<string, string> = {
  m: 'a length, such as 4 m or 25 cm',
  '°': 'an angle, such as 45° or 0.8 rad',
  '×': 'a factor, such as 0.5 or 50%',
  '/m': 'in texels a metre',
  '': 'a plain number',
};
const SHOWN_DIGITS = 5;
const SHOWN_DECIMALS = 4;
const DRAG_SHARE = 0.01; // of a value, a pixel
const SMALLEST_DRAGGED = 10 ** -SHOWN_DECIMALS;

/** In the unit that the screen shows. */
export interface Quantity {
  unit?: string;
  least?: number;
  most?: number;
  /** True if `least` itself is refused. */
  above?: boolean;
  whole?: boolean;
  /** The bound's cause, where that is another field. */
  reasons?: { least?: string; most?: string };
  /** What a drag adds with each pixel. Left out, a share of the value. */
  step?: number;
}

export function formatNumber(value: number): string {
  if (Number.isInteger(value)) return String(value);
  const isShare = Math.abs(value) < 1;
  return String(Number(isShare ? value.toFixed(SHOWN_DECIMALS) : value.toPrecision(SHOWN_DIGITS)));
}

/** `mark` is the decimal mark of the designer's language. The page itself always writes a point. */
function plainDigits(digits: string, mark: string): string | undefined {
  const joined = digits.replace(/(?<=\d)[\s'’_](?=\d{3}(?!\d))/g, '');
  // The page writes 1.125 itself, but never 12.000.
  if (mark === ',' && /^[1-9]\d{0,2}(,\d{3}|\.\d\d0)$/.test(joined)) {
    const [grouped, fraction] = ['', '.'].map((between) => Number(joined.replace(/[.,]/, between)));
    throw new Error(`could mean ${grouped} or ${fraction}; type one of those`);
  }
  if (/^\d*\.?\d*$/.test(joined)) return joined;
  if (/^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(joined)) return joined.replaceAll(',', '');
  const isFraction = /^\d*,\d*$/.test(joined);
  const isGroupedByPoints = /^[1-9]\d{0,2}(\.\d{3})+(,\d*)?$/.test(joined);
  return isFraction || isGroupedByPoints ? joined.replaceAll('.', '').replace(',', '.') : undefined;
}

function withUnit(value: number, unit = ''): string {
  return `${formatNumber(value)}${/^[a-z]/.test(unit) ? ' ' : ''}${unit === '×' ? '' : unit}`;
}

function checkBounds(
  value: number,
  { unit, least = -Infinity, most = Infinity, above, whole, reasons }: Quantity,
): void {
  const because = (reason?: string) => (reason ? `, ${reason}` : '');
  if (whole && !Number.isInteger(value)) throw new Error('must be a whole number');
  if (above && Math.fround(value) <= least) throw new Error(`must be more than ${withUnit(least, unit)}`);
  if (value < least) throw new Error(`must be at least ${withUnit(least, unit)}${because(reasons?.least)}`);
  if (value > most) throw new Error(`must be at most ${withUnit(most, unit)}${because(reasons?.most)}`);
}

/** It throws an error whose message ends a sentence about the text. */
export function parseQuantity(text: string, quantity: Quantity, mark = '.'): number {
  const { unit = '' } = quantity;
  const tidy = text.trim().toLowerCase().replace(/[−–]/g, '-');
  const [, sign, digits = '', exponent = '', suffix] =
    /^([+-]?)\s*([\d.,](?:[\d.,\s'’_]*[\d.,])?)(e[+-]?\d+)?\s*([a-z°º×%/][a-z/²2]*)?$/.exec(tidy) ?? [];
  const plain = /\d/.test(digits) ? plainDigits(digits, mark) : undefined;
  const number = Number(`${sign}${plain}${exponent}`);
  if (!Number.isFinite(number)) throw new Error('is not a number');
  const suffixes = SUFFIXES[unit];
  if (suffix && !Object.hasOwn(suffixes, suffix)) throw new Error(`must be ${UNIT_NAMES[unit] ?? `in ${unit}`}`);
  const value = suffix ? Number((number * suffixes[suffix]).toPrecision(12)) : number;
  checkBounds(value, quantity);
  return value;
}

/** Where a drag of that many pixels leads. It stops at the bounds. */
export function draggedValue(start: number, pixels: number, quantity: Quantity): number {
  const { step, least = -Infinity, most = Infinity, above, whole } = quantity;
  const moved = step || start <= 0 ? start + pixels * (step ?? DRAG_SHARE) : start * (1 + DRAG_SHARE) ** pixels;
  const lowest = above ? Math.min(least + (step ?? SMALLEST_DRAGGED), start) : least;
  return Math.min(Math.max(whole ? Math.round(moved) : moved, lowest), most);
}
