// The daemon speaks of fields by their names on the wire, and in radians. This puts its messages in the screen's terms.
import { MathUtils } from 'three';
import { formatNumber } from '../model/quantities';
import { LABELS } from './forms';

const ANGLES = ['inner', 'outer', 'angle'];

function labelOf(name: string): string {
  return LABELS.get(name) ?? name;
}

function translate(text: string): string {
  return text
    .replace(/(^|: )edit \d+: /, '$1')
    .replace(/; create it with \w+\.set/, '')
    .replace(/\b([a-z_]+) \(([-+.\de]+)\)/g, (all: string, name: string, value: string) =>
      ANGLES.includes(name) ? `${labelOf(name)} (${formatNumber(MathUtils.radToDeg(Number(value)))}°)` : all,
    )
    .replace(/(?<=^|\s)[a-z]+(_[a-z]+)+(?=$|[\s,;])/g, labelOf)
    .replace(/(?<=\b(?:raise|lower|set|or|its) )(page|padding|unwrap|counts)\b/g, labelOf)
    .replace(/(?<=: )[a-z]+(?= must )/g, labelOf);
}

/** What stands in quotes is the name of an item, and is left as it is. */
export function inScreenTerms(message: string): string {
  return message
    .split(/("[^"]*"|(?<!\w)'[^']*')/)
    .map((part, i) => (i % 2 === 0 ? translate(part) : part))
    .join('');
}
