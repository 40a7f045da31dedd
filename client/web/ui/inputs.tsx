// The inputs that forms are made of. A drag reports all its values with one gesture.
import type { ComponentChildren } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { Color, MathUtils } from 'three';
import type { Gesture } from '../model/replica';

const SHOWN_DIGITS = 5;
const SHOWN_DECIMALS = 4;
const DRAG_PIXELS = 3;
const DRAG_SHARE = 0.01; // of a value, a pixel

export type Setter<Value> = (value: Value, gesture?: Gesture) => void;

export function formatNumber(value: number): string {
  return String(Number(Math.abs(value) < 1 ? value.toFixed(SHOWN_DECIMALS) : value.toPrecision(SHOWN_DIGITS)));
}

export function Row({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    <div class="row" title={hint}>
      <span class="label">{label}</span>
      <div class="inputs">{children}</div>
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

/** What is being typed is safe from edits that arrive meanwhile. Enter or leaving applies it, and Escape drops it. */
export function TextInput({ label, value, set, ...more }: TextProps) {
  const draft = useRef<string | undefined>(undefined);
  const [, repaint] = useState({});
  const finish = () => {
    if (draft.current !== undefined && draft.current !== value) set(draft.current.trim());
    draft.current = undefined;
    repaint({});
  };
  return (
    <input
      {...more}
      type="text"
      aria-label={label}
      spellcheck={false}
      autocomplete="off"
      value={draft.current ?? value}
      onInput={({ currentTarget }) => (draft.current = currentTarget.value)}
      onFocus={({ currentTarget }) => currentTarget.select()}
      onBlur={finish}
      onKeyDown={({ key, currentTarget }) => {
        if (key === 'Escape') draft.current = undefined;
        if (key === 'Enter' || key === 'Escape') currentTarget.blur();
      }}
    />
  );
}

export interface NumberStyle {
  /** What a drag adds with each pixel. Left out, a share of the value. */
  step?: number;
  least?: number;
  most?: number;
  whole?: boolean;
  placeholder?: string;
}

/** `grip`, its unit or its axis, can be dragged. Blank yields null, and text that is no number is dropped. */
export function NumberInput(
  props: NumberStyle & { label: string; grip?: string; value?: number; set: Setter<number | null> },
) {
  const { label, grip = '↔', value, set, placeholder, step, least = -Infinity, most = Infinity, whole } = props;
  const drag = useRef<{ x: number; move(pixels: number): void } | undefined>(undefined);
  const enter = (text: string) => {
    const typed = text === '' ? null : Number(text.replace(',', '.'));
    if (typed === null || Number.isFinite(typed)) set(typed);
  };
  const beginDrag = (x: number) => {
    const [start, gesture] = [value ?? 0, {}];
    const move = (pixels: number) => {
      const moved = step || start <= 0 ? start + pixels * (step ?? DRAG_SHARE) : start * (1 + DRAG_SHARE) ** pixels;
      set(MathUtils.clamp(whole ? Math.round(moved) : moved, least, most), gesture);
    };
    drag.current = { x, move };
  };
  return (
    <span class="number">
      <TextInput
        label={label}
        value={value === undefined ? '' : formatNumber(value)}
        placeholder={placeholder}
        set={enter}
      />
      <span
        class={`grip ${grip}`}
        title="Drag to change"
        onPointerDown={({ currentTarget, pointerId, clientX }) => {
          currentTarget.setPointerCapture(pointerId);
          beginDrag(clientX);
        }}
        onPointerMove={({ clientX }) => {
          if (drag.current && Math.abs(clientX - drag.current.x) > DRAG_PIXELS)
            drag.current.move(clientX - drag.current.x);
        }}
        onLostPointerCapture={() => (drag.current = undefined)}
      >
        {grip}
      </span>
    </span>
  );
}

/** A part that is left blank becomes `blank`. */
export function VectorInput(
  props: NumberStyle & { label: string; value: number[]; blank: number; set: Setter<number[]> },
) {
  const { label, value, blank, set, ...style } = props;
  return (
    <>
      {value.map((part, axis) => (
        <NumberInput
          {...style}
          label={`${label} ${'XYZ'[axis]}`}
          grip={'XYZ'[axis]}
          value={part}
          set={(next, gesture) => set(value.with(axis, next ?? blank), gesture)}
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

/** A colour of any brightness, as its hue and the value of its largest channel. */
export function RadianceInput({ label, value, set }: { label: string; value: number[]; set: Setter<number[]> }) {
  const strength = Math.max(...value);
  const hue = value.map((channel) => (strength > 0 ? channel / strength : 1));
  const times = (color: number[], factor: number) => color.map((channel) => channel * factor);
  return (
    <>
      <ColorInput
        label={label}
        value={hue}
        set={(next, gesture) => set(times(next, strength / (Math.max(...next) || 1) || 1), gesture)}
      />
      <NumberInput
        label={`${label} strength`}
        grip="nits"
        value={strength}
        least={0}
        set={(next, gesture) => set(times(hue, next ?? 0), gesture)}
      />
    </>
  );
}

/** With `none`, that is offered first, and yields null. */
export function Choice(props: {
  label: string;
  value?: string;
  choices: string[];
  none?: string;
  set: Setter<string | null>;
}) {
  const { label, value = '', choices, none, set } = props;
  return (
    <select aria-label={label} value={value} onChange={({ currentTarget }) => set(currentTarget.value || null)}>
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
