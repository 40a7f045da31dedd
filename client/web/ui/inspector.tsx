// The fields of whatever is selected.
import type { ComponentChildren } from 'preact';
import { Euler, MathUtils, Quaternion, Vector3 } from 'three';
import type { Editor } from '../model/editor';
import { creation, type Item, type ItemOf, materialOf, update } from '../model/items';
import { isMovable, type Movable, type Parts, partsOf, suits, type Tool, typedFields } from '../model/poses';
import type { Gesture } from '../model/replica';
import { Field } from './field';
import { formsOf, MATERIAL_FORM } from './forms';
import { Choice, Row, VectorInput } from './inputs';
import { sortOf } from './kinds';

const EULER_ORDER = 'YXZ'; // heading, pitch, roll

export function Section({
  title,
  action,
  children,
}: {
  title: string;
  action?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section>
      <h3>
        {title}
        {action}
      </h3>
      {children}
    </section>
  );
}

function Transform({ editor, item }: { editor: Editor; item: Movable }) {
  const parts = partsOf(item);
  const place = (tool: Tool, changed: Partial<Parts>, gesture?: Gesture) =>
    editor.set(item, typedFields(item, { ...parts, ...changed }, tool), gesture);
  const { x, y, z } = new Euler().setFromQuaternion(parts.turn, EULER_ORDER);
  const rotate = (degrees: number[], gesture?: Gesture) => {
    const [pitch, heading, roll] = degrees.map(MathUtils.degToRad);
    const turn = new Quaternion().setFromEuler(new Euler(pitch, heading, roll, EULER_ORDER));
    place('rotate', { turn }, gesture);
  };
  const scaleLabel = item.kind === 'grid' ? 'Size' : 'Scale';
  return (
    <Section title="Transform">
      <Row label="Position">
        <VectorInput
          label="Position"
          value={parts.position.toArray()}
          blank={0}
          step={0.01}
          set={(next, gesture) => place('translate', { position: new Vector3(...next) }, gesture)}
        />
      </Row>
      {suits('rotate', item) && (
        <Row label="Rotation">
          <VectorInput label="Rotation" value={[x, y, z].map(MathUtils.radToDeg)} blank={0} step={0.5} set={rotate} />
        </Row>
      )}
      {item.kind !== 'light' && (
        <Row label={scaleLabel}>
          <VectorInput
            label={scaleLabel}
            value={parts.scale.toArray()}
            blank={1}
            set={(next, gesture) => place('scale', { scale: new Vector3(...next) }, gesture)}
          />
        </Row>
      )}
    </Section>
  );
}

function slotsOf(editor: Editor, object: ItemOf<'object'>): number[] {
  const parts = editor.scene.get('mesh', object.values.mesh)?.values.parts?.integers ?? [0, 0, 0];
  return [...new Set(parts.filter((_, i) => i % 3 === 2))].sort((a, b) => a - b);
}

/** Of a mesh with several, the one that was clicked on. */
function ObjectMaterial({ editor, object }: { editor: Editor; object: ItemOf<'object'> }) {
  const { scene, choices } = editor;
  const slots = slotsOf(editor, object);
  const slot = slots.includes(choices.slot) ? choices.slot : slots[0];
  const id = materialOf(object, slot);
  const material = id === undefined ? undefined : scene.get('material', id);
  const assignment = (next: string | null) => {
    const { materials = [] } = object.values;
    if (slots.length === 1) return update(object, { material: next, materials: null });
    const length = Math.max(materials.length, slot + 1);
    return update(object, {
      materials: Array.from({ length }, (_, i) => (i === slot ? next : (materials[i] ?? null))),
    });
  };
  const separate = () => {
    const copy = creation({ kind: 'material', id: scene.freeId('material', id ?? object.id) }, material?.given ?? {});
    editor.perform(`add ${copy.id}`, [copy, assignment(copy.id)]);
  };
  return (
    <Section title="Material">
      {slots.length > 1 && (
        <Row label="Slot" hint="A click in the viewport chooses the slot under the pointer">
          <Choice
            label="Slot"
            value={`${slot}`}
            choices={slots.map(String)}
            set={(next) => editor.choose({ slot: Number(next) })}
          />
        </Row>
      )}
      <Row label="Name">
        <Choice
          label="Material"
          value={id}
          choices={scene.all('material').map((other) => other.id)}
          none="plain grey"
          set={(next) => editor.perform(`change ${object.id}`, [assignment(next)])}
        />
        <button type="button" class="button" title="Give this object a material of its own" onClick={separate}>
          New
        </button>
      </Row>
      {material && MATERIAL_FORM.fields.map((field) => <Field {...{ editor, field }} item={material} />)}
    </Section>
  );
}

function ItemInspector({ editor, item }: { editor: Editor; item: Item }) {
  const { label, icon: Icon } = sortOf(item);
  return (
    <>
      <h2>
        <Icon />
        <span class="name" title={item.id}>
          {item.id || label}
        </span>
        <small>{item.id && label}</small>
      </h2>
      {isMovable(item) && <Transform editor={editor} item={item} />}
      {item.kind === 'object' && <ObjectMaterial editor={editor} object={item} />}
      {formsOf(item).map(({ title, fields }) => (
        <Section title={title}>
          {fields.map((field) => (
            <Field key={field.name} {...{ editor, item, field }} />
          ))}
        </Section>
      ))}
    </>
  );
}

export function Inspector({ editor }: { editor: Editor }) {
  const { selected } = editor;
  const [item] = selected;
  return (
    <div class="inspector">
      {selected.length === 1 ? (
        <ItemInspector key={`${item.kind} ${item.id}`} editor={editor} item={item} />
      ) : (
        <p class="empty">
          <strong>{item ? `${selected.length} items` : 'Nothing is selected'}</strong>
          {item ? 'Move, rotate, scale, duplicate or delete them together.' : 'Click an object or a light to edit it.'}
        </p>
      )}
    </div>
  );
}
