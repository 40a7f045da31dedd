// One row of a form, bound to a field of an item.
import { MathUtils } from 'three';
import type { Editor } from '../model/editor';
import { countsOf, type Item, type ItemOf, keyOfItem } from '../model/items';
import type { Quantity } from '../model/quantities';
import type { FieldRule, Fields } from '../wire/messages';
import { type FormField, idleReasons } from './forms';
import {
  Choice,
  ColorInput,
  FileButton,
  NumberInput,
  RadianceInput,
  Row,
  type Setter,
  TextInput,
  VectorInput,
} from './inputs';

const DEGREES_A_PIXEL = 0.25;
const BOUND_DECIMALS = 3;
export const PROBE_LIMIT_REASONS = { most: 'or the scene would have too many probes' };
const IMAGE_FILES = '.png,.jpg,.jpeg,.webp,.hdr,.exr';

interface Props {
  editor: Editor;
  item: Item;
  field: FormField;
}

interface Bound extends Props {
  rule: FieldRule;
  value: unknown;
  set: Setter<unknown>;
}

function FileField({ editor, item, field: { name, label, input }, value, set }: Bound) {
  const take = (file: File) => {
    const loading = input === 'image' ? editor.loadImage(item, name, file) : editor.loadProfile(item, file);
    editor.attempt(`${file.name} cannot be loaded`, loading);
  };
  const choices = input === 'image' ? editor.scene.all('image').map(({ id }) => id) : value ? ['measured'] : [];
  return (
    <>
      <Choice
        label={label}
        value={input === 'image' ? (value as string) : choices[0]}
        choices={choices}
        none="none"
        set={set}
      />
      <FileButton label={`${label} file`} accept={input === 'image' ? IMAGE_FILES : '.ies'} take={take} />
    </>
  );
}

function StyleField({ editor, field: { label }, value = '', set }: Bound) {
  return (
    <>
      <TextInput
        label={label}
        value={value as string}
        placeholder="static"
        list="styles"
        set={(text) => set(text || null)}
      />
      <datalist id="styles">
        {editor.session.light.styles.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}

export function quantityOf({ least, most, above, whole }: FieldRule): Quantity {
  return { least, most, above, whole };
}

/** The inner angle of a cone stays within the outer one. */
function AngleField({ item, field: { name, label }, rule, value, set }: Bound) {
  const { radToDeg, degToRad, clamp } = MathUtils;
  const { inner = 0, outer } = item.kind === 'light' ? item.values : {};
  const least = name === 'outer' ? inner : rule.least!;
  const most = name === 'inner' ? outer! : rule.most!;
  const reasons = {
    least: name === 'outer' && inner > 0 ? 'which is the Inner angle' : undefined,
    most: name === 'inner' ? 'which is the Outer angle' : undefined,
  };
  const shown = (radians: number) => Number(radToDeg(radians).toFixed(BOUND_DECIMALS));
  return (
    <NumberInput
      {...{ label, reasons, least: shown(least), most: shown(most), above: rule.above && least === rule.least }}
      unit="°"
      value={radToDeg(value as number)}
      step={DEGREES_A_PIXEL}
      set={(next, gesture) => set(next === null ? null : clamp(degToRad(next), least, most), gesture)}
    />
  );
}

/** The most probes that a grid may have along one axis, beside those of the other axes and grids. */
export function mostProbesAlong({ scene, session }: Editor, grid: ItemOf<'grid'>, axis: number): number {
  const total = ({ values }: ItemOf<'grid'>) => countsOf(values).reduce((a, b) => a * b);
  const others = scene.all('grid').reduce((sum, other) => sum + (other.id === grid.id ? 0 : total(other)), 0);
  return Math.floor(((session.description.most_probes - others) * countsOf(grid.values)[axis]) / total(grid));
}

function valueOf(item: Item, name: string): unknown {
  return item.kind === 'grid' && name === 'counts' ? countsOf(item.values) : (item.values as Fields)[name];
}

function PlainField({ editor, item, field, rule, value, set }: Bound) {
  const { name, label, unit, step, placeholder } = field;
  if (rule.choices) return <Choice label={label} value={value as string} choices={rule.choices} set={set} />;
  if (typeof value === 'boolean') {
    return <input type="checkbox" aria-label={label} checked={value} onChange={() => set(!value)} />;
  }
  const quantity = { ...quantityOf(rule), label, unit, step };
  if (Array.isArray(value)) {
    const read = () => valueOf(editor.scene.find(item) ?? item, name) as number[];
    const boundsOf = (axis: number) =>
      item.kind === 'grid' ? { most: mostProbesAlong(editor, item, axis), reasons: PROBE_LIMIT_REASONS } : {};
    return <VectorInput {...quantity} {...{ read, boundsOf, set }} blank={1} />;
  }
  const { density, pages } = editor.session.light.layout;
  const start = field.start ?? ({ density, max_pages: pages.length }[name] || undefined);
  return <NumberInput {...quantity} {...{ placeholder, start, set }} value={value as number | undefined} />;
}

function ColorField({ field: { label }, value, set }: Bound) {
  return <ColorInput label={label} value={value as number[]} set={set} />;
}

function RadianceField({ editor, item, field: { name, label }, rule, value, set }: Bound) {
  const radiance = value as number[];
  const strength = Math.max(...radiance);
  const key = `${keyOfItem(item)} ${name}`;
  if (strength > 0)
    editor.remembered.set(
      key,
      radiance.map((channel) => channel / strength),
    );
  const hue = editor.remembered.get(key) ?? [1, 1, 1];
  return <RadianceInput {...quantityOf(rule)} {...{ label, hue, set }} value={radiance} />;
}

const INPUTS = {
  color: ColorField,
  radiance: RadianceField,
  angle: AngleField,
  style: StyleField,
  image: FileField,
  profile: FileField,
};

/** Nothing, if the item has no such field. */
export function Field({ editor, item, field }: Props) {
  const { schema } = editor.scene;
  const rule = schema.rules(item.kind, item.given).find(({ name }) => name === field.name);
  if (!rule) return null;
  const set: Setter<unknown> = (value, gesture) => {
    editor.set(item, field.name === 'type' ? schema.retype(item, value as string) : { [field.name]: value }, gesture);
  };
  const value = valueOf(item, field.name);
  const Input = field.input ? INPUTS[field.input] : PlainField;
  return (
    <Row label={field.label} hint={field.hint} idle={idleReasons(item)[field.name]}>
      <Input {...{ editor, item, field, rule, value, set }} />
    </Row>
  );
}
