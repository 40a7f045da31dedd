// The inputs that forms are made of. A drag reports all its values with one gesture.
import { type ComponentChildren, createContext, type TargetedKeyboardEvent } from 'preact';
import { useContext, useRef, useState } from 'preact/hooks';
import { Color } from 'three';
import { draggedValue, formatNumber, parseQuantity, type Quantity } from '../model/quantities';
import type { Gesture } from '../model/replica';
import { messageOf } from '../wire/bridge';

const DRAG_PIXELS = 3;
const DECIMAL_MARK = (0.5).toLocaleString().includes(',') ? ',' : '.';

export type Setter<Value> = (value: Value, gesture?: Gesture) => void;

/** What an input needs of the form that it stands in. */
export const FormActions = createContext<{ refuse(reason: string): void; cancel(gesture: Gesture): void }>(undefined!);

/** With `idle`, which says why they would do nothing, its inputs are disabled. */
export function Row(props: { label: string; hint?: string; idle?: string | false; children: ComponentChildren }) {
  const { label, hint, idle, children } = props;
  return (
    <div class="row" title={idle || hint}>
      <span class="label">{label}</span>
      <fieldset class="inputs" disabled={Boolean(idle)}>
        {children}
      </fieldset>
    </div>
  );
}

interface TextProps {
  label: string;
  value: string;
  placeholder?: string;
  list?: string;
  set: (text: string) => void;
}

/**
 * What is being typed is safe from edits that arrive meanwhile. Enter or leaving applies it, and Escape or Ctrl+Z drops
 * it. The browser's own undo is shut out, since it would replay old keystrokes into a field that was applied.
 */
export function TextInput({ label, value, set, ...more }: TextProps) {
  const draft = useRef<string | undefined>(undefined);
  const [, repaint] = useState({});
  const finish = () => {
    // Even the text that was shown is applied, since that may be a rounded number.
    if (draft.current !== undefined) set(draft.current.trim());
    draft.current = undefined;
    repaint({});
  };
  const press = (event: TargetedKeyboardEvent<HTMLInputElement>) => {
    const { key, ctrlKey, metaKey, currentTarget } = event;
    const dropsDraft = (ctrlKey || metaKey) && key.toLowerCase() === 'z' && draft.current !== undefined;
    if (key === 'Escape' || dropsDraft) draft.current = undefined;
    if (key === 'Enter' || key === 'Escape') currentTarget.blur();
    if (!dropsDraft) return;
    event.preventDefault();
    event.stopPropagation();
    currentTarget.value = value;
    currentTarget.select();
  };
  return (
    <input
      {...more}
      type="text"
      aria-label={label}
      spellcheck={false}
      autocomplete="off"
      value={draft.current ?? value}
      onInput={({ currentTarget, inputType }) => {
        if (inputType?.startsWith('history')) currentTarget.value = draft.current ?? value;
        else draft.current = currentTarget.value;
      }}
      onFocus={({ currentTarget }) => currentTarget.select()}
      onBlur={finish}
      onKeyDown={press}
    />
  );
}

interface NumberProps extends Quantity {
  label: string;
  /** Left out, the unit. */
  grip?: string;
  value?: number;
  placeholder?: string;
  /** Where a drag begins if there is no value. */
  start?: number;
  set: Setter<number | null>;
}

/** Its unit or its axis, which is dragged to change it. Escape cancels the drag. */
function Grip(props: NumberProps) {
  const { unit, grip = unit ?? '↔', value, start = 1, set } = props;
  const form = useContext(FormActions);
  const drag = useRef<{ x: number; from: number; last: number } | undefined>(undefined);
  const move = (x: number) => {
    const held = drag.current;
    if (!held || (held.last === held.from && Math.abs(x - held.x) <= DRAG_PIXELS)) return;
    const next = draggedValue(held.from, x - held.x, props);
    if (next !== held.last) set(next, held);
    held.last = next;
  };
  return (
    <span
      class={`grip ${grip}`}
      title="Drag to change"
      tabIndex={-1}
      onPointerDown={({ currentTarget, pointerId, clientX }) => {
        currentTarget.setPointerCapture(pointerId);
        drag.current = { x: clientX, from: value ?? start, last: value ?? start };
      }}
      onPointerMove={({ clientX }) => move(clientX)}
      onLostPointerCapture={() => (drag.current = undefined)}
      onKeyDown={(event) => {
        if (!drag.current) return;
        event.stopPropagation();
        if (event.key !== 'Escape') return;
        form.cancel(drag.current);
        drag.current = undefined;
      }}
    >
      {grip}
    </span>
  );
}

/** Blank yields null. Text that gives no number within the bounds is dropped, with the reason. */
export function NumberInput(props: NumberProps) {
  const { label, value, set, placeholder } = props;
  const form = useContext(FormActions);
  const enter = (text: string) => {
    try {
      set(text === '' ? null : parseQuantity(text, props, DECIMAL_MARK));
    } catch (error) {
      form.refuse(`${label} is unchanged: “${text}” ${messageOf(error)}.`);
    }
  };
  const shown = value === undefined ? '' : formatNumber(value);
  return (
    <span class="number">
      <TextInput label={label} value={shown} placeholder={placeholder} set={enter} />
      <Grip {...props} />
    </span>
  );
}

interface VectorProps extends Quantity {
  label: string;
  /** Gives the present value, which may be newer than the last paint. */
  read: () => number[];
  /** What a part becomes if it is left blank. */
  blank: number;
  /** The bounds of one part that depend on the others. */
  boundsOf?: (axis: number) => Quantity;
  set: Setter<number[]>;
}

export function VectorInput({ label, read, blank, boundsOf, set, ...quantity }: VectorProps) {
  return (
    <>
      {read().map((part, axis) => (
        <NumberInput
          {...quantity}
          {...boundsOf?.(axis)}
          label={`${label} ${'XYZ'[axis]}`}
          grip={'XYZ'[axis]}
          value={part}
          set={(next, gesture) => set(read().with(axis, next ?? blank), gesture)}
        />
      ))}
    </>
  );
}

export function cssColor(linear: number[]): string {
  return `#${new Color().fromArray(linear).getHexString()}`;
}

/** The value is linear. */
export function ColorInput({ label, value, set }: { label: string; value: number[]; set: Setter<number[]> }) {
  const gesture = useRef({});
  return (
    <input
      type="color"
      aria-label={label}
      value={cssColor(value)}
      onInput={({ currentTarget }) => set(new Color(currentTarget.value).toArray(), gesture.current)}
      onChange={() => (gesture.current = {})}
    />
  );
}

/** A colour of any brightness, as its hue and the value of its largest channel. Black shows the `hue` that it last had. */
export function RadianceInput(
  props: Quantity & { label: string; value: number[]; hue: number[]; set: Setter<number[]> },
) {
  const { label, value, hue, set, ...quantity } = props;
  const strength = Math.max(...value);
  const times = (color: number[], factor: number) => color.map((channel) => channel * factor);
  return (
    <>
      <ColorInput
        label={label}
        value={hue}
        set={(next, gesture) => set(times(next, strength / (Math.max(...next) || 1) || 1), gesture)}
      />
      <NumberInput
        {...quantity}
        label={`${label} strength`}
        unit="nits"
        value={strength}
        set={(next, gesture) => set(times(hue, next ?? 0), gesture)}
      />
    </>
  );
}

/** With `none`, that is offered first, and yields null. A choice by mouse hands the keys back to the viewport. */
export function Choice(props: {
  label: string;
  value?: string;
  choices: string[];
  none?: string;
  set: Setter<string | null>;
}) {
  const { label, value = '', choices, none, set } = props;
  const isByMouse = useRef(false);
  return (
    <select
      aria-label={label}
      value={value}
      disabled={choices.length === 0}
      onPointerDown={() => (isByMouse.current = true)}
      onBlur={() => (isByMouse.current = false)}
      onChange={({ currentTarget }) => {
        set(currentTarget.value || null);
        if (isByMouse.current) currentTarget.blur();
      }}
    >
      {none && <option value="">{none}</option>}
      {choices.map((choice) => (
        <option key={choice} value={choice}>
          {choice}
        </option>
      ))}
    </select>
  );
}

export function FileButton({ label, accept, take }: { label: string; accept: string; take: (file: File) => void }) {
  return (
    <label class="button file">
      Load…
      <input
        type="file"
        aria-label={label}
        accept={accept}
        onChange={({ currentTarget }) => {
          for (const file of currentTarget.files ?? []) take(file);
          currentTarget.value = '';
        }}
      />
    </label>
  );
}
