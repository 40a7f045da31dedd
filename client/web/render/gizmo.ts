// The handles that move, turn and scale the selection. A whole drag is one step of the history.
import { type Camera, MathUtils, type Matrix4, Object3D, type Vector3 } from 'three';
import { TransformControls } from 'three/addons/controls/TransformControls.js';
import type { Editor } from '../model/editor';
import { update } from '../model/items';
import { type Movable, partsOf, poseFields, poseOf, suits } from '../model/poses';

const SIZE = 0.9;
const SNAPS = { translationSnap: 0.25, rotationSnap: MathUtils.degToRad(15), scaleSnap: 0.1 };
const COLORS = [0xff5c54, 0x6fd66a, 0x5b9bff, 0xffe066] as const; // X, Y, Z, and the handle under the pointer
const VERBS = { translate: 'move', rotate: 'rotate', scale: 'scale' };

interface Drag {
  items: Movable[]; // as they were
  fromPivot: Matrix4; // the inverse of the pivot, as it was
}

export class Gizmo {
  readonly controls: TransformControls;
  readonly pivot = new Object3D();
  private drag?: Drag;

  constructor(
    private readonly editor: Editor,
    camera: Camera,
    canvas: HTMLCanvasElement,
  ) {
    this.controls = Object.assign(new TransformControls(camera, canvas), { size: SIZE });
    this.controls.setColors(...COLORS);
    this.controls.addEventListener('mouseDown', () => {
      this.drag = { items: editor.movables, fromPivot: this.pivot.matrixWorld.clone().invert() };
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
    const isUseful = movables.length > 1 || movables.some((item) => suits(tool, item));
    this.controls.enabled = isEnabled && isUseful;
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
    this.controls.reset();
    this.controls.pointerUp(null);
  }

  private follow(): void {
    if (!this.drag) return;
    const { tool } = this.editor.choices;
    this.pivot.updateMatrixWorld();
    const motion = this.pivot.matrixWorld.clone().multiply(this.drag.fromPivot);
    const changes = this.drag.items.map((item) =>
      update(item, poseFields(item, poseOf(item).premultiply(motion), tool)),
    );
    this.editor.perform(VERBS[tool], changes, this.drag);
  }
}
