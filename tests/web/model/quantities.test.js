// What is typed into a number's field, and what a refusal says.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { anglesOf, turnOf } from '../../../client/web/model/angles';
import { draggedValue, formatNumber, parseQuantity } from '../../../client/web/model/quantities';
import { inScreenTerms } from '../../../client/web/ui/wording';
import { seeded } from './pages';

test('what is clear is accepted', () => {
  const cases = {
    '': { '12,000': 12000, '1,234,567.5': 1234567.5, '1.234,5': 1234.5, '12 000': 12000, '1,5': 1.5, '0,125': 0.125 },
    '×': { '50%': 0.5, '50 %': 0.5, '2x': 2, '.5': 0.5, '5.': 5, '1e3': 1000, '+2': 2, '−3': -3 },
    m: { '4m': 4, '25 cm': 0.25, '1,5 M': 1.5, '12in': 0.3048, '-2e2mm': -0.2 },
    '°': { '45°': 45, '45 deg': 45, '3.14159265358979 rad': 180 },
    lux: { '100,000 lux': 100000, '3klx': 3000 },
  };
  for (const [unit, texts] of Object.entries(cases)) {
    for (const [text, value] of Object.entries(texts)) assert.equal(parseQuantity(text, { unit }), value, text);
  }
});

test('what is not clear is refused with the reason', () => {
  for (const text of ['abc', '-', '.', '1.2.3', '1,2,3', '1 2', '0x10', 'Infinity', '1e999', '12,00.5', '1+1']) {
    assert.throws(() => parseQuantity(text, {}), /is not a number/, text);
  }
  assert.throws(() => parseQuantity('45°', { unit: 'm' }), /must be a length/);
  assert.throws(() => parseQuantity('50%', { unit: 'lux' }), /must be in lux/);
  assert.throws(() => parseQuantity('1 constructor', { unit: 'm' }), /must be a length/);
  assert.throws(() => parseQuantity('1,250', {}, ','), /could mean 1250 or 1.25/);
  assert.throws(() => parseQuantity('12.000', {}, ','), /could mean 12000 or 12;/);
  assert.equal(parseQuantity('1.125', {}, ','), 1.125, 'as the page shows it');
  assert.throws(() => parseQuantity('2 rad', { unit: '°', most: 90 }), /must be at most 90°/);
  assert.throws(() => parseQuantity('0', { unit: 'm', least: 0, above: true }), /must be more than 0 m/);
  assert.throws(() => parseQuantity('2.5', { whole: true }), /whole number/);
});

test('a dragged number can always be typed in, however far it goes', () => {
  const random = seeded(1);
  for (let trial = 0; trial < 2000; trial++) {
    const whole = random() < 0.3;
    const step = random() < 0.5 ? 0.05 : undefined;
    const quantity = { least: whole ? 1 : 0, most: 90, above: !whole && random() < 0.5, whole, step };
    const value = draggedValue(1 + Math.floor(89 * random()), 8000 * (random() - 0.5), quantity);
    assert.ok(Math.abs(parseQuantity(formatNumber(value), quantity) - value) < 1e-3);
  }
});

test('the angles that are shown give the rotation, and are those that were typed', () => {
  const random = seeded(2);
  for (let trial = 0; trial < 500; trial++) {
    const typed = [0, 1, 2].map(() => 30 * Math.round(26 * (random() - 0.5)));
    const stored = turnOf(typed).fromArray(turnOf(typed).toArray().map(Math.fround)).normalize();
    assert.deepEqual(anglesOf(stored, typed), typed);
    assert.ok(turnOf(anglesOf(stored, [1, 2, 3])).angleTo(stored) < 1e-3);
  }
  assert.deepEqual(anglesOf(turnOf([120, 0, 0])).map(formatNumber), ['120', '0', '0']);
});

test("a refusal speaks in the screen's labels and in degrees, and leaves names alone", () => {
  const cases = {
    'edit 2: light "a max_pages b": inner (0.785398) must not be wider than outer (0.523599)':
      'light "a max_pages b": Inner angle (45°) must not be wider than Outer angle (30°)',
    'the scene needs 9 pages of 16 texels, and max_pages is 1; raise max_pages or page':
      'the scene needs 9 pages of 16 texels, and Most pages is 1; raise Most pages or Page side',
    'object "a": material "b" is missing; create it with material.set': 'object "a": material "b" is missing',
    'light "a": indirect must not be negative': 'light "a": Bounce must not be negative',
  };
  for (const [wire, screen] of Object.entries(cases)) assert.equal(inScreenTerms(wire), screen);
});
