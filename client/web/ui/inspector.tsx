// The fields of whatever is selected.
import type { ComponentChildren } from 'preact';
import type { Editor } from '../model/editor';
import { creation, type Item, type ItemOf, keyOfItem, materialOf, update } from '../model/items';
import { isMovable } from '../model/poses';
import { ExposureHint } from './exposure_hint';
import { Field } from './field';
import { formsOf, MATERIAL_FORM } from './forms';
import { Choice, FormActions, Row } from './inputs';
import { sortOf } from './kinds';
import { TransformRows } from './transform';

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
      {material &&
        MATERIAL_FORM.fields.map((field) => (
          <Field key={`${id} ${field.name}`} {...{ editor, field }} item={material} />
        ))}
    </Section>
  );
}

function ItemInspector({ editor, item }: { editor: Editor; item: Item }) {
  const { label, icon: Icon } = sortOf(item);
  const actions = {
    refuse: (reason: string) => editor.notify(`${item.id || label}: ${reason}`, 'error'),
    cancel: editor.cancel.bind(editor),
  };
  return (
    <FormActions.Provider value={actions}>
      <h2>
        <Icon />
        <span class="name" title={item.id}>
          {item.id || label}
        </span>
        <small>{item.id && label}</small>
      </h2>
      {isMovable(item) && (
        <Section title="Transform">
          <TransformRows editor={editor} item={item} />
        </Section>
      )}
      {item.kind === 'object' && <ObjectMaterial editor={editor} object={item} />}
      {formsOf(item).map(({ title, fields }) => (
        <Section title={title}>
          {fields.map((field) => (
            <Field key={field.name} {...{ editor, item, field }} />
          ))}
        </Section>
      ))}
    </FormActions.Provider>
  );
}

export function Inspector({ editor }: { editor: Editor }) {
  const { selected } = editor;
  const [item] = selected;
  return (
    <>
      <div class="inspector">
        {selected.length === 1 ? (
          <ItemInspector key={keyOfItem(item)} editor={editor} item={item} />
        ) : (
          <p class="empty">
            <strong>{item ? `${selected.length} items` : 'Nothing is selected'}</strong>
            {item
              ? 'Move, rotate, scale, duplicate or delete them together.'
              : 'Click an object or a light to edit it.'}
          </p>
        )}
      </div>
      {selected.length === 1 && <ExposureHint editor={editor} item={item} />}
    </>
  );
}
