// The handles that move, turn and scale the selection. A whole drag is one step of the history.
import { type Camera, MathUtils, type Matrix4, Object3D, Vector2, type Vector3 } from 'three';
import { TransformControls } from 'three/addons/controls/TransformControls.js';
import type { Editor } from '../model/editor';
import { update } from '../model/items';
import { type Movable, movedFields, partsOf, suitsAny } from '../model/poses';

const SIZE = 0.9;
const SNAPS = { translationSnap: 0.25, rotationSnap: MathUtils.degToRad(15), scaleSnap: 0.1 };
const COLORS = [0xff5c54, 0x6fd66a, 0x5b9bff, 0xffe066] as const; // X, Y, Z, and the handle under the pointer
// A drag this long doubles the size: from the middle handle, and at the least from any other.
const DOUBLING_PIXELS = { middle: 140, least: 40 };
const VERBS = { translate: 'move', rotate: 'rotate', scale: 'scale' };

interface Drag {
  items: Movable[]; // as they were
  fromPivot: Matrix4; // the inverse of the pivot, as it was
  start: Vector2; // of the pointer
  growth: Vector2; // what each pixel of a drag adds to the scale, along X and Y
}

export class Gizmo {
  readonly controls: TransformControls;
  readonly pivot = new Object3D();
  private drag?: Drag;
  private readonly pointer = new Vector2(); // in pixels from the canvas's middle, with Y up

  constructor(
    private readonly editor: Editor,
    camera: Camera,
    canvas: HTMLCanvasElement,
  ) {
    // These come before the listeners of the controls, which then report a drag.
    for (const type of ['pointerdown', 'pointermove'] as const) {
      canvas.addEventListener(type, ({ offsetX, offsetY }) =>
        this.pointer.set(offsetX - canvas.clientWidth / 2, canvas.clientHeight / 2 - offsetY),
      );
    }
    this.controls = Object.assign(new TransformControls(camera, canvas), { size: SIZE });
    this.controls.setColors(...COLORS);
    this.controls.addEventListener('mouseDown', () => {
      const { x, y } = this.pivot.position.clone().project(camera);
      const middle = new Vector2(x * canvas.clientWidth, y * canvas.clientHeight).divideScalar(2);
      const arm = this.pointer.clone().sub(middle);
      const growth =
        this.controls.axis === 'XYZ'
          ? new Vector2(1, 1).divideScalar(DOUBLING_PIXELS.middle)
          : arm.setLength(1 / Math.max(arm.length(), DOUBLING_PIXELS.least));
      const fromPivot = this.pivot.matrixWorld.clone().invert();
      this.drag = { items: editor.movables, fromPivot, start: this.pointer.clone(), growth };
    });
    this.controls.addEventListener('objectChange', () => this.follow());
    this.controls.addEventListener('mouseUp', () => (this.drag = undefined));
  }

  get isDragging(): boolean {
    return this.drag !== undefined;
  }

  /** `middle` is that of the selection's bounds: many files leave their objects' origins far from the objects. */
  update(middle: Vector3, isEnabled: boolean): void {
    if (this.drag) return;
    const {
      movables,
      choices: { tool, isLocal, snaps },
    } = this.editor;
    this.controls.enabled = isEnabled && suitsAny(tool, movables);
    if (!this.controls.enabled) {
      this.controls.detach();
      return;
    }
    this.pivot.position.copy(middle);
    this.pivot.scale.setScalar(1);
    this.pivot.quaternion.copy(partsOf(movables[movables.length - 1]).turn).normalize();
    this.pivot.updateMatrixWorld();
    const steps = Object.entries(SNAPS).map(([name, step]) => [name, snaps ? step : null]);
    Object.assign(
      this.controls.attach(this.pivot),
      { mode: tool, space: isLocal ? 'local' : 'world' },
      Object.fromEntries(steps),
    );
  }

  /** Puts the selection back where the drag began. */
  cancel(): void {
    if (this.drag) this.editor.cancel(this.drag);
    this.controls.pointerUp(null);
  }

  /** The controls' own factor is a ratio of distances from the pivot, which leaps near it and mirrors beyond it. */
  private stretch({ start, growth }: Drag): void {
    const gain = this.pointer.clone().sub(start).dot(growth);
    const exact = gain > 0 ? 1 + gain : 1 / (1 - gain);
    const { scaleSnap } = SNAPS;
    const factor = this.editor.choices.snaps ? Math.max(Math.round(exact / scaleSnap), 1) * scaleSnap : exact;
    this.pivot.scale.fromArray([...'XYZ'].map((axis) => (this.controls.axis?.includes(axis) ? factor : 1)));
  }

  private follow(): void {
    if (!this.drag) return;
    const { tool } = this.editor.choices;
    if (tool === 'scale') this.stretch(this.drag);
    this.pivot.updateMatrixWorld();
    const motion = this.pivot.matrixWorld.clone().multiply(this.drag.fromPivot);
    const changes = this.drag.items.map((item) => update(item, movedFields(item, motion, tool)));
    this.editor.perform(VERBS[tool], changes, this.drag);
  }
}
