// Moves the camera: it orbits a target, or flies as in a game.
import { type Box3, Euler, MathUtils, MOUSE, PerspectiveCamera, Sphere, Vector3 } from 'three';
import { OrbitControls } from 'three/addons/controls/OrbitControls.js';
import type { Viewpoint } from '../wire/messages';

const FIELD_DEGREES = 60;
const RADIANS_A_PIXEL = 0.0035;
const STEEPEST_PITCH = 1.55;
const SPEED_SHARE = 0.8; // of the distance to the target, a second
const HASTE = 3;
const WHEEL_FACTOR = 1.2;
const SMALLEST_RADIUS = 0.5; // of what is framed
const ZOOM_SPEED = 2;
const NEAREST_TARGET = 0.5; // metres
const RIGHT_BUTTON = 2;

/** In the camera's frame, but up is the world's. By the keys' places, so they suit any layout. */
const HEADINGS: Record<string, [number, number, number]> = {
  KeyW: [0, 0, -1],
  KeyS: [0, 0, 1],
  KeyA: [-1, 0, 0],
  KeyD: [1, 0, 0],
  KeyE: [0, 1, 0],
  KeyQ: [0, -1, 0],
  ArrowUp: [0, 0, -1],
  ArrowDown: [0, 0, 1],
  ArrowLeft: [-1, 0, 0],
  ArrowRight: [1, 0, 0],
};

export class Navigation {
  readonly camera = new PerspectiveCamera(FIELD_DEGREES);
  readonly orbit: OrbitControls;
  /** True once the designer has moved the camera. */
  wasSteered = false;
  private isEnabled = true;
  private flies = false;
  private isLooking = false;
  private hurries = false;
  private readonly held = new Set<string>();

  constructor(
    canvas: HTMLCanvasElement,
    private readonly moved: () => void,
  ) {
    this.orbit = Object.assign(new OrbitControls(this.camera, canvas), { zoomToCursor: true, zoomSpeed: ZOOM_SPEED });
    this.orbit.addEventListener('change', moved);
    this.orbit.addEventListener('start', () => (this.wasSteered = true));
    // A zoom pushes a near target ahead of it, or it would never get past.
    this.orbit.addEventListener('end', () => this.distance < NEAREST_TARGET && this.aim(NEAREST_TARGET));
    canvas.addEventListener('pointerdown', (event) => {
      this.isLooking = this.isEnabled && (event.button === RIGHT_BUTTON || (this.flies && event.button === 0));
    });
    canvas.addEventListener('pointermove', (event) => this.look(event));
    canvas.addEventListener('wheel', (event) => this.changeSpeed(event), { passive: true });
    for (const type of ['pointerup', 'pointercancel']) canvas.addEventListener(type, () => (this.isLooking = false));
    addEventListener('keyup', (event) => this.release(event));
    addEventListener('blur', () => this.held.clear());
  }

  get target(): Vector3 {
    return this.orbit.target;
  }

  get distance(): number {
    return this.camera.position.distanceTo(this.target);
  }

  get viewpoint(): Viewpoint {
    return { eye: this.camera.position.toArray(), target: this.target.toArray() };
  }

  configure(isEnabled: boolean, flies: boolean): void {
    Object.assign(this, { isEnabled, flies });
    this.isLooking &&= isEnabled;
    this.orbit.enabled = isEnabled;
    this.orbit.mouseButtons = { LEFT: flies ? null : MOUSE.ROTATE, MIDDLE: MOUSE.PAN, RIGHT: null };
  }

  goTo({ eye, target }: Viewpoint): void {
    this.camera.position.fromArray(eye);
    this.target.fromArray(target);
    this.orbit.update();
    this.moved();
  }

  /** Backs off along its line of sight until it sees the whole box. */
  frame(box: Box3): void {
    const { center, radius } = box.getBoundingSphere(new Sphere());
    const halfField = Math.atan(Math.tan(MathUtils.degToRad(FIELD_DEGREES / 2)) * Math.min(this.camera.aspect, 1));
    const distance = Math.max(radius, SMALLEST_RADIUS) / Math.sin(halfField);
    const eye = this.camera.getWorldDirection(new Vector3()).multiplyScalar(-distance).add(center);
    this.goTo({ eye: eye.toArray(), target: center.toArray() });
  }

  /** True if the key is one that flies just now. */
  press(event: KeyboardEvent): boolean {
    this.hurries = event.shiftKey;
    const isOurs = this.isLooking || this.flies || event.code.startsWith('Arrow');
    if (!this.isEnabled || !isOurs || !(event.code in HEADINGS) || event.ctrlKey || event.metaKey) {
      return this.held.has(event.code);
    }
    this.held.add(event.code);
    this.moved();
    return true;
  }

  /** Flies for that long, and asks for another frame if any key is held. */
  advance(seconds: number): void {
    if (this.held.size === 0) return;
    const heading = [...this.held].reduce((sum, code) => sum.add(new Vector3(...HEADINGS[code])), new Vector3());
    const step = new Vector3(heading.x, 0, heading.z).applyQuaternion(this.camera.quaternion);
    step.y += heading.y;
    step.multiplyScalar(seconds * SPEED_SHARE * this.distance * (this.hurries ? HASTE : 1));
    this.camera.position.add(step);
    this.target.add(step);
    this.wasSteered = true;
    this.moved();
  }

  private release(event: KeyboardEvent): void {
    this.hurries = event.shiftKey;
    this.held.delete(event.code);
  }

  private aim(distance: number): void {
    this.camera.getWorldDirection(this.target).multiplyScalar(distance).add(this.camera.position);
    this.wasSteered = true;
    this.moved();
  }

  private look({ movementX, movementY }: PointerEvent): void {
    if (!this.isLooking) return;
    const angles = new Euler().setFromQuaternion(this.camera.quaternion, 'YXZ');
    const pitch = MathUtils.clamp(angles.x - movementY * RADIANS_A_PIXEL, -STEEPEST_PITCH, STEEPEST_PITCH);
    this.camera.quaternion.setFromEuler(angles.set(pitch, angles.y - movementX * RADIANS_A_PIXEL, 0));
    this.aim(this.distance);
  }

  /** The speed follows the distance to the target. */
  private changeSpeed({ deltaY }: WheelEvent): void {
    if (this.isLooking) this.aim(this.distance * WHEEL_FACTOR ** -Math.sign(deltaY));
  }
}
