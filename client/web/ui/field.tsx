// One row of a form, bound to a field of an item.
import { MathUtils } from 'three';
import type { Editor } from '../model/editor';
import { countsOf, type Item } from '../model/items';
import type { FieldRule, Fields } from '../wire/messages';
import type { FormField } from './forms';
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

function AngleField({ field: { label }, rule: { least = 0, most = 0 }, value, set }: Bound) {
  const { radToDeg, degToRad } = MathUtils;
  return (
    <NumberInput
      label={label}
      grip="°"
      value={radToDeg(value as number)}
      step={DEGREES_A_PIXEL}
      least={radToDeg(least)}
      most={Math.floor(radToDeg(most))}
      set={(next, gesture) => set(next === null ? null : degToRad(next), gesture)}
    />
  );
}

function PlainField({ field: { label, unit, step, placeholder }, rule, value, set }: Bound) {
  const style = { label, step, least: rule.least, most: rule.most, whole: rule.whole };
  if (rule.choices) return <Choice label={label} value={value as string} choices={rule.choices} set={set} />;
  if (typeof value === 'boolean') {
    return <input type="checkbox" aria-label={label} checked={value} onChange={() => set(!value)} />;
  }
  if (Array.isArray(value)) return <VectorInput {...style} value={value as number[]} blank={1} set={set} />;
  return <NumberInput {...style} grip={unit} placeholder={placeholder} value={value as number | undefined} set={set} />;
}

function ColorField({ field: { label, input }, value, set }: Bound) {
  const Input = input === 'color' ? ColorInput : RadianceInput;
  return <Input label={label} value={value as number[]} set={set} />;
}

const INPUTS = {
  color: ColorField,
  radiance: ColorField,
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
  const isCounts = item.kind === 'grid' && field.name === 'counts';
  const value = isCounts ? countsOf(item.values) : (item.values as Fields)[field.name];
  const Input = field.input ? INPUTS[field.input] : PlainField;
  return (
    <Row label={field.label} hint={field.hint}>
      <Input {...{ editor, item, field, rule, value, set }} />
    </Row>
  );
}
