// The canvas: draws a frame whenever something has changed, and turns the pointer into picks and drags.
import { MathUtils, Raycaster, Vector2, Vector3, WebGLRenderer } from 'three';
import type { Spot } from '../model/additions';
import type { Editor } from '../model/editor';
import type { Viewpoint } from '../wire/messages';
import { AtlasView } from './atlas_view';
import { Gizmo } from './gizmo';
import { farthestFrom } from './live_lights';
import { Navigation } from './navigation';
import { Stage, Watch } from './stage';
import type { Surface } from './surfaces';

const CLICK_PIXELS = 4;
const LONGEST_STEP_SECONDS = 0.1;
const CAMERA_REPORT_MS = 250;
const MOST_PIXEL_RATIO = 2;
const NEAR_SHARE = 0.01; // of the distance to the target
const MOST_DEPTH_RATIO = 20_000;
const MARKER_LEEWAY = 1.1; // a marker can be picked inside its fixture
const SPOT_SHARE = 0.25; // of the distance to the surface in view
const LONGEST_REACH = 1.2; // metres, so that a new lamp is in the room even when that is seen from afar
const OVERVIEW: Viewpoint = { eye: [4, 4.5, 6], target: [0, 0, 0] };

export class Viewport {
  readonly canvas = document.createElement('canvas');
  readonly navigation = new Navigation(this.canvas, () => this.invalidate());
  readonly gizmo: Gizmo;
  private readonly renderer = new WebGLRenderer({ canvas: this.canvas, antialias: true });
  private readonly stage: Stage;
  private readonly atlas: AtlasView;
  private readonly size = new Vector2(1, 1);
  private readonly watches = { picture: new Watch(), atlas: new Watch(), camera: new Watch() };
  private readonly pressedAt = new Vector2();
  private frameRequest?: number;
  private lastFrameSeconds = 0;
  private wantsExposure = true;
  private opening: 'loading' | 'overview' | 'settled';

  constructor(private readonly editor: Editor) {
    this.renderer.shadowMap.enabled = true;
    this.stage = new Stage(editor, this.renderer);
    this.atlas = new AtlasView(this.canvas, this.stage.shading);
    this.gizmo = new Gizmo(editor, this.navigation.camera, this.canvas);
    this.stage.overlay.add(this.gizmo.pivot, this.gizmo.controls.getHelper());
    const beforeReload = sessionStorage.getItem(location.hash);
    const given = beforeReload ? (JSON.parse(beforeReload) as Viewpoint) : editor.session.description.camera;
    this.opening = given ? 'settled' : 'loading';
    this.navigation.goTo(given ?? OVERVIEW);
    addEventListener('pagehide', () => {
      if (this.navigation.wasSteered) sessionStorage.setItem(location.hash, JSON.stringify(this.navigation.viewpoint));
    });

    editor.listeners.add(() => this.noticeChange());
    this.atlas.controls.addEventListener('change', () => this.invalidate());
    this.gizmo.controls.addEventListener('change', () => this.invalidate());
    this.gizmo.controls.addEventListener('mouseDown', () => this.navigation.configure(false, false));
    this.gizmo.controls.addEventListener('mouseUp', () => this.invalidate());
    this.canvas.tabIndex = 0;
    this.canvas.addEventListener('pointerdown', (event) => this.press(event));
    this.canvas.addEventListener('click', (event) => this.click(event));
    this.canvas.addEventListener('dblclick', () => this.frameSelection());
    this.canvas.addEventListener('webglcontextrestored', () => editor.session.reload());
    new ResizeObserver(() => this.invalidate()).observe(this.canvas);
    setInterval(() => this.reportCamera(), CAMERA_REPORT_MS);
  }

  get omittedLights(): number {
    return this.stage.live.omitted;
  }

  /** With nothing selected, the whole level. */
  frameSelection(): void {
    const { movables, choices } = this.editor;
    const bounds = movables.length > 0 ? this.stage.boundsOf(movables) : this.stage.surfaces.bounds;
    if (choices.view === 'atlas') this.atlas.showAll();
    else if (!bounds.isEmpty()) this.navigation.frame(bounds);
    this.invalidate();
  }

  exposeForView(): void {
    this.wantsExposure = true;
    this.editor.choose({ exposure: 0 });
  }

  /** A little in front of the surface in the middle of the view. */
  findSpot(): Spot {
    const { camera, distance } = this.navigation;
    const depth = this.cast(new Vector2())?.distance ?? distance;
    const reach = Math.min(SPOT_SHARE * depth, LONGEST_REACH);
    const position = camera.position.clone().addScaledVector(camera.getWorldDirection(new Vector3()), depth - reach);
    return { position, reach, white: this.editor.shownWhite };
  }

  private cast(pointer: Vector2) {
    const raycaster = new Raycaster();
    raycaster.setFromCamera(pointer, this.navigation.camera);
    return raycaster
      .intersectObjects<Surface>(this.stage.surfaces.group.children.filter(({ visible }) => visible))
      .at(0);
  }

  private press({ clientX, clientY }: PointerEvent): void {
    this.canvas.focus();
    this.pressedAt.set(this.gizmo.isDragging ? Infinity : clientX, clientY);
  }

  private click({ clientX, clientY, offsetX, offsetY, shiftKey }: MouseEvent): void {
    const wasDragged = this.pressedAt.distanceTo(new Vector2(clientX, clientY)) > CLICK_PIXELS;
    if (wasDragged || this.editor.choices.view === 'atlas') return;
    const pointer = new Vector2((2 * offsetX) / this.size.x - 1, 1 - (2 * offsetY) / this.size.y);
    const marker = this.stage.markers.pick(pointer, this.navigation.camera, this.size);
    const hit = this.cast(pointer);
    const isMarker = marker && marker.distance < MARKER_LEEWAY * (hit?.distance ?? Infinity);
    this.editor.select(isMarker ? marker.item : hit?.object.object, shiftKey);
    if (hit?.face) this.editor.choose({ slot: hit.object.geometry.batches[hit.face.materialIndex].slot });
  }

  /** What the camera sees is refined first. An outage is reported by the poll, and a later call makes up for it. */
  private reportCamera(): void {
    const { session } = this.editor;
    const { camera, viewpoint } = this.navigation;
    if (session.link !== 'live' || !this.watches.camera.hasChanged(JSON.stringify(viewpoint), session.light)) return;
    const field = 2 * Math.atan(Math.tan(MathUtils.degToRad(camera.fov / 2)) * Math.hypot(1, camera.aspect));
    const direction = camera.getWorldDirection(new Vector3()).toArray();
    session.ask('camera', { position: viewpoint.eye, direction, field }).catch(() => undefined);
  }

  /** Most polls bring only progress, and the GPU may be the baker's too. */
  private noticeChange(): void {
    const {
      choices,
      mix,
      session: { light, replica, hasLight },
    } = this.editor;
    const counts = [
      replica.revision,
      light.revision,
      light.tileCount,
      light.blockCount,
      light.styles.length,
      mix.revision,
    ];
    if (this.watches.picture.hasChanged(choices, light, hasLight, mix.isPlaying, ...counts)) this.invalidate();
  }

  private invalidate(): void {
    this.frameRequest ??= requestAnimationFrame((milliseconds) => {
      this.frameRequest = undefined;
      this.drawFrame(milliseconds / 1000);
    });
  }

  private drawFrame(seconds: number): void {
    const { choices, mix, session, stylesInUse } = this.editor;
    const showsAtlas = choices.view === 'atlas';
    this.resize();
    this.stage.updateLevel(seconds);
    this.open();
    this.atlas.controls.enabled = showsAtlas;
    this.navigation.configure(!showsAtlas && !this.gizmo.isDragging, choices.flies);
    this.navigation.advance(Math.min(seconds - this.lastFrameSeconds, LONGEST_STEP_SECONDS));
    this.lastFrameSeconds = seconds;
    this.gizmo.update(this.stage.boundsOf(this.editor.movables).getCenter(new Vector3()), !showsAtlas);
    if (showsAtlas) this.drawAtlas();
    else this.drawLevel();
    const loops = stylesInUse.some((name) => mix.hasLoop(session.light.styles.indexOf(name)));
    if (mix.isPlaying && loops) this.invalidate();
  }

  private resize(): void {
    const size = new Vector2(this.canvas.clientWidth, this.canvas.clientHeight).clampScalar(1, Infinity);
    const ratio = Math.min(devicePixelRatio, MOST_PIXEL_RATIO);
    if (size.equals(this.size) && ratio === this.renderer.getPixelRatio()) return;
    this.size.copy(size);
    this.renderer.setDrawingBufferSize(size.x, size.y, ratio);
    this.navigation.camera.aspect = size.x / size.y;
  }

  /** First the whole level is shown. Once there is light, `lumel view` can find a better viewpoint. */
  private open(): void {
    const { session } = this.editor;
    if (this.opening === 'loading' && session.replica.isLoaded) {
      this.opening = 'overview';
      this.frameSelection();
    }
    if (this.opening !== 'overview' || !session.hasLight) return;
    this.opening = 'settled';
    this.editor.attempt('No viewpoint was found', this.visitViewpoint());
  }

  private async visitViewpoint(): Promise<void> {
    const { camera } = await this.editor.session.ask<{ camera: Viewpoint }>('view.viewpoint');
    if (this.navigation.wasSteered) return;
    this.navigation.goTo(camera);
    this.navigation.camera.updateMatrixWorld();
    const { position } = this.navigation.camera;
    const reach =
      this.cast(new Vector2())?.distance ?? position.distanceTo(this.stage.surfaces.bounds.getCenter(new Vector3()));
    this.navigation.target
      .sub(position)
      .setLength(reach || 1)
      .add(position);
    this.exposeForView();
  }

  private drawLevel(): void {
    const { camera, distance, target } = this.navigation;
    const { omitted } = this.stage.live;
    camera.far = 2 * Math.max(farthestFrom(camera.position, this.stage.surfaces.bounds), 2 * distance);
    camera.near = Math.max(NEAR_SHARE * distance, camera.far / MOST_DEPTH_RATIO);
    camera.updateProjectionMatrix();
    camera.updateMatrixWorld();
    this.stage.updateView(camera, target);
    if (this.wantsExposure && this.editor.session.hasLight) this.expose();
    this.renderer.render(this.stage.scene, camera);
    if (omitted !== this.stage.live.omitted) this.editor.changed();
  }

  /** A level that is all dark is measured again, until it has light. */
  private expose(): void {
    const white = this.editor.scene.only('settings').values.white ?? this.stage.measureWhite(this.navigation.camera);
    if (white === 0) return;
    this.wantsExposure = false;
    this.editor.choose({ white });
    this.stage.updateLevel(this.lastFrameSeconds);
  }

  private drawAtlas(): void {
    const {
      session: { light },
      choices: { selection },
    } = this.editor;
    this.atlas.update(this.stage.pages.pages, this.size);
    if (this.watches.atlas.hasChanged(light, light.revision, selection)) {
      this.atlas.outline(selection.flatMap(({ kind, id }) => (kind === 'object' && light.layout.byId.get(id)) || []));
    }
    this.renderer.render(this.atlas.scene, this.atlas.camera);
  }
}
