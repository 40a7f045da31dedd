// The rows that place an object, a light or a grid.
import { Vector3 } from 'three';
import { anglesOf, turnOf } from '../model/angles';
import type { Editor } from '../model/editor';
import { keyOfItem } from '../model/items';
import { type Movable, type Parts, partsOf, suits, typedFields } from '../model/poses';
import type { Gesture } from '../model/replica';
import { mostProbesAlong, PROBE_LIMIT_REASONS, quantityOf } from './field';
import { Row, VectorInput } from './inputs';

export function TransformRows({ editor, item }: { editor: Editor; item: Movable }) {
  const latest = () => (editor.scene.find(item) as Movable | undefined) ?? item;
  const place = (typed: Partial<Parts>, gesture?: Gesture) => editor.set(item, typedFields(latest(), typed), gesture);
  const boundsOf = (...names: string[]) =>
    quantityOf(editor.scene.schema.rules(item.kind, item.given).find(({ name }) => names.includes(name))!);
  const anglesKey = `${keyOfItem(item)} rotation`;
  const rotate = (degrees: number[], gesture?: Gesture) => {
    editor.remembered.set(anglesKey, degrees);
    place({ turn: turnOf(degrees) }, gesture);
  };
  // A grid with no counts of its own has a probe for each metre, and one more.
  const sideBounds = (axis: number) =>
    item.kind === 'grid' && !item.values.counts
      ? { most: mostProbesAlong(editor, item, axis) - 1, reasons: PROBE_LIMIT_REASONS }
      : {};
  const [scaleLabel, scaleUnit] = item.kind === 'grid' ? ['Size', 'm'] : ['Scale', '×'];
  return (
    <>
      <Row label="Position">
        <VectorInput
          {...boundsOf('translation', 'position')}
          {...{ label: 'Position', unit: 'm', blank: 0, step: 0.01 }}
          read={() => partsOf(latest()).position.toArray()}
          set={(next, gesture) => place({ position: new Vector3(...next) }, gesture)}
        />
      </Row>
      {suits('rotate', item) && (
        <Row label="Rotation">
          <VectorInput
            {...{ label: 'Rotation', unit: '°', blank: 0, step: 0.5 }}
            read={() => anglesOf(partsOf(latest()).turn, editor.remembered.get(anglesKey))}
            set={rotate}
          />
        </Row>
      )}
      {item.kind !== 'light' && (
        <Row label={scaleLabel}>
          <VectorInput
            {...boundsOf('scale', 'size')}
            {...{ label: scaleLabel, unit: scaleUnit, blank: 1, boundsOf: sideBounds }}
            read={() => partsOf(latest()).scale.toArray()}
            set={(next, gesture) => place({ scale: new Vector3(...next) }, gesture)}
          />
        </Row>
      )}
    </>
  );
}
