// Undo and redo, alone and beside another page.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Matrix4, Vector3 } from 'three';
import { turnOf } from '../../../client/web/model/angles';
import { creation } from '../../../client/web/model/items';
import { movedFields, partsOf, poseOf, typedFields } from '../../../client/web/model/poses';
import { seeded, Studio } from './pages';

const CRATE = { kind: 'object', id: 'crate' };
const FAR = { kind: 'object', id: 'far' };
const LAMP = { kind: 'light', id: 'lamp' };
const TURNED = new Matrix4().makeRotationY(0.5).scale(new Vector3(1, 2, 3)).setPosition(1, 2, 3);
const POSES = {
  parts: { translation: [1, 2, 3], rotation: turnOf([0, 30, 0]).toArray() },
  matrix: { matrix: TURNED.toArray(), translation: [1, 2, 3] },
  shear: { matrix: new Matrix4().makeShear(0.5, 0, 0, 0, 0, 0).premultiply(TURNED).toArray(), translation: [1, 2, 3] },
};

async function twoPages(pose = POSES.parts, ...more) {
  const lamp = { op: 'light.set', id: 'lamp', intensity: 5 };
  const studio = new Studio([{ op: 'object.set', id: 'crate', ...pose }, lamp, ...more]);
  return [studio, await studio.open(), await studio.open()];
}

function type(page, parts) {
  page.set(CRATE, typedFields(page.scene.find(CRATE), parts));
}

function remove(page, item) {
  page.select(item);
  page.remove();
}

function assertNear(actual, expected) {
  assert.ok(
    actual.every((value, i) => Math.abs(value - expected[i]) < 1e-4),
    `${actual} is not ${expected}`,
  );
}

for (const form of ['parts', 'matrix']) {
  test(`undoing a rotation keeps another page's position and scale (${form})`, async () => {
    const [studio, mine, theirs] = await twoPages(POSES[form]);
    const { turn } = partsOf(mine.scene.find(CRATE));
    await studio.play(
      () => type(mine, { turn: turnOf([10, 20, 30]) }),
      () => type(theirs, { position: new Vector3(7, 8, 9) }),
      () => type(theirs, { scale: new Vector3(4, 5, 6) }),
      () => mine.undo(),
    );
    const expected = new Matrix4().compose(new Vector3(7, 8, 9), turn, new Vector3(4, 5, 6));
    assertNear(poseOf(theirs.scene.find(CRATE)).elements, expected.elements);
    assert.deepEqual(mine.said, []);
  });
}

test('each axis goes back on its own, and a value that was changed again stays', async () => {
  const [studio, mine, theirs] = await twoPages();
  await studio.play(
    () => mine.set(CRATE, { translation: [10, 20, 3] }),
    () => theirs.set(CRATE, { translation: [10, 21, 31] }),
    () => mine.undo(),
  );
  assert.deepEqual(studio.item('object', 'crate').translation, [1, 21, 31]);
  assert.match(mine.said[0], /Undo kept what somebody else has done to crate/);
});

test('an undone delete comes back beside a newer item of its name, and older steps follow it', async () => {
  const [studio, mine, theirs] = await twoPages(POSES.parts, { op: 'object.set', id: 'far', lod_of: 'crate' });
  await studio.play(
    () => mine.set(CRATE, { casts: false }),
    () => remove(mine, CRATE),
    () => theirs.perform('add', [creation(CRATE, { casts: false })]),
    () => mine.undo(),
    () => mine.undo(),
  );
  assert.deepEqual(studio.item('object', 'crate'), { casts: false });
  assert.deepEqual(studio.item('object', 'crate.2'), POSES.parts);
  assert.equal(studio.item('object', 'far').lod_of, 'crate.2');
});

test('an undone addition spares an item that another page has changed, and what that uses', async () => {
  const [studio, mine, theirs] = await twoPages();
  await studio.play(
    () => mine.add('box', { position: new Vector3(), reach: 1, white: 1 }),
    () => theirs.set({ kind: 'object', id: 'box' }, { casts: false }),
    () => mine.undo(),
  );
  assert.ok(studio.item('object', 'box') && studio.item('mesh', 'box'));
});

test('an edit that the page has not heard of yet is safe too', async () => {
  const [studio, mine] = await twoPages();
  await studio.play(() => mine.set(LAMP, { intensity: 6, indirect: 2 }));
  studio.edit([{ op: 'light.set', id: 'lamp', intensity: 7 }]);
  await studio.play(() => mine.undo());
  assert.match(mine.said[0], /Undo refused: .* try again/);
  await studio.play(() => mine.undo());
  assert.deepEqual(studio.item('light', 'lamp'), { intensity: 7 });

  studio.edit([{ op: 'light.set', id: 'lamp.2', intensity: 9 }]);
  mine.select(LAMP);
  await studio.play(() => mine.duplicate());
  assert.deepEqual(studio.item('light', 'lamp.2'), { intensity: 9 });
});

test('an edit that is refused, cancelled or changes nothing leaves Redo as it was', async () => {
  const [studio, page] = await twoPages();
  const drag = {};
  await studio.play(
    () => page.set(LAMP, { intensity: 6 }),
    () => page.undo(),
    () => [-1, -2].forEach((intensity) => page.set(LAMP, { intensity })),
    () => page.set(LAMP, { intensity: 5 }),
    () => [7, 8, 9].forEach((intensity) => page.set(LAMP, { intensity }, drag)),
    () => page.cancel(drag),
  );
  assert.deepEqual([studio.item('light', 'lamp').intensity, page.history.done.length], [5, 0]);
  await studio.play(() => page.redo());
  assert.equal(studio.item('light', 'lamp').intensity, 6);
});

test('a drag whose end is refused is still undone', async () => {
  const [studio, page] = await twoPages();
  const drag = {};
  await studio.play(...[3, 1, -1].map((intensity) => () => page.set(LAMP, { intensity }, drag)), () => page.undo());
  assert.equal(studio.item('light', 'lamp').intensity, 5);
});

test('a flat object keeps its rotation', async () => {
  const [studio, page] = await twoPages();
  const flatten = movedFields(page.scene.find(CRATE), new Matrix4().makeScale(1, 0, 1), 'scale');
  await studio.play(
    () => page.set(CRATE, flatten),
    () => page.set(CRATE, movedFields(page.scene.find(CRATE), new Matrix4().makeRotationY(Math.PI / 6), 'rotate')),
    () => type(page, { scale: new Vector3(1, 1, 1) }),
  );
  assertNear(studio.item('object', 'crate').rotation, turnOf([0, 60, 0]).toArray());
  for (const scale of [[0, 1, 1], [1, 0, 1], [1, 1, 0]]) {
    const matrix = new Matrix4().makeRotationY(0.5).scale(new Vector3(...scale)).toArray();
    const { turn } = partsOf(page.scene.schema.makeItem(CRATE, { matrix }));
    assertNear(turn.toArray(), [0, Math.sin(0.25), 0, Math.cos(0.25)]);
  }
});

test('a copy gets lower details of its own', async () => {
  const [studio, page] = await twoPages(POSES.parts, { op: 'object.set', id: 'far', lod_of: 'crate' });
  page.select(CRATE);
  await studio.play(() => page.duplicate());
  assert.deepEqual(studio.item('object', 'far.2'), { lod_of: 'crate.2' });
  assert.deepEqual(page.choices.selection, [{ kind: 'object', id: 'crate.2' }]);
});

test('a scale of 0 and back leaves a lower detail as it was', async () => {
  const far = { op: 'object.set', id: 'far', lod_of: 'crate', translation: [1, 2, 4] };
  const [studio, page] = await twoPages(POSES.parts, far);
  const start = poseOf(page.scene.find(FAR)).elements;
  const { scale } = page.scene.find(CRATE).values;
  await studio.play(
    () => page.set(CRATE, { scale: scale.with(0, 0) }),
    () => page.set(CRATE, { scale }),
  );
  assertNear(poseOf(page.scene.find(FAR)).elements, start);
});

for (const [form, pose] of Object.entries(POSES)) {
  test(`any edits keep a lower detail in place, and are undone and redone exactly (${form})`, async () => {
    const random = seeded(3);
    const vector = (reach) => new Vector3(random(), random(), random()).multiplyScalar(reach).addScalar(0.5);
    const far = { op: 'object.set', id: 'far', lod_of: 'crate', translation: [1, 2, 4] };
    const [studio, page] = await twoPages(pose, far);
    const drag = (motion, tool) => page.set(CRATE, movedFields(page.scene.find(CRATE), motion, tool));
    const actions = [
      () => type(page, { position: vector(5) }),
      () => type(page, { turn: turnOf(vector(180).toArray()) }),
      () => type(page, { scale: vector(1) }),
      () => drag(new Matrix4().makeTranslation(vector(2)), 'translate'),
      () => drag(new Matrix4().makeRotationAxis(vector(1).normalize(), 1), 'rotate'),
      () => drag(new Matrix4().makeScale(...vector(1)), 'scale'),
    ];
    const offset = () => poseOf(page.scene.find(CRATE)).invert().multiply(poseOf(page.scene.find(FAR))).elements;
    const [first, start] = [structuredClone(studio.items), offset()];
    const steps = Array.from({ length: 20 }, () => actions[Math.floor(random() * actions.length)]);
    await studio.play(...steps);
    assertNear(offset(), start);
    const last = poseOf(page.scene.find(CRATE)).elements;
    await studio.play(...steps.map(() => () => page.undo()));
    assert.deepEqual(studio.item('object', 'crate'), first.get('object crate'));
    assertNear(offset(), start);
    await studio.play(...steps.map(() => () => page.redo()));
    assertNear(poseOf(page.scene.find(CRATE)).elements, last);
    assert.deepEqual(page.said, []);
  });
}
