// The three.js scene that shows the level, brought up to date before each frame.
import { Box3, Group, type PerspectiveCamera, Scene, Vector3, type WebGLRenderer } from 'three';
import type { Editor } from '../model/editor';
import { type Movable, poseOf } from '../model/poses';
import { LiveLights } from './live_lights';
import { Markers } from './markers';
import { measureWhite } from './meter';
import { Highlight, outlineOf } from './outlines';
import { PageTextures } from './page_textures';
import { ProbeGrids } from './probe_grids';
import { Shading } from './shading';
import { Sky } from './sky';
import { Surfaces } from './surfaces';

const BEAM_SHARE = 0.3; // of the distance to a light: how far its beam is drawn

/** Tells whether values are other than the last time that it was asked. */
export class Watch {
  private last: unknown[] = [];

  hasChanged(...values: unknown[]): boolean {
    const differs = values.some((value, i) => value !== this.last[i]);
    this.last = values;
    return differs;
  }
}

export class Stage {
  readonly scene = new Scene();
  /** All that is not the level itself. */
  readonly overlay = new Group();
  readonly shading = new Shading();
  readonly pages = new PageTextures();
  readonly markers = new Markers();
  readonly live = new LiveLights(this.shading);
  private readonly grids = new ProbeGrids(this.shading);
  readonly surfaces = new Surfaces(this.shading, this.pages, this.grids, this.live.uniforms);
  private readonly sky = new Sky(this.shading);
  private readonly highlight = new Highlight();
  private readonly watches = { items: new Watch(), surfaces: new Watch(), selection: new Watch() };

  constructor(
    private readonly editor: Editor,
    private readonly renderer: WebGLRenderer,
  ) {
    this.overlay.add(this.sky, this.grids.spheres, this.markers, this.highlight);
    this.scene.add(this.surfaces.group, this.live.lampGroup, this.live.sunGroup, this.overlay);
  }

  /** All that does not depend on the camera. */
  updateLevel(seconds: number): void {
    const {
      scene,
      session: { light, replica },
      mix,
      choices,
    } = this.editor;
    this.shading.update(this.editor, seconds);
    this.pages.update(this.renderer, light, mix);
    this.grids.update(light);
    if (this.watches.surfaces.hasChanged(replica.revision, light, light.revision))
      this.surfaces.update(scene, light.layout);
    this.sky.update(scene, choices.white > 0 && (choices.view === 'lit' || choices.view === 'probes'));
    this.grids.spheres.visible = choices.view === 'probes';
    this.markers.visible = choices.showsMarkers;
  }

  updateView(camera: PerspectiveCamera, focus: Vector3): void {
    const {
      scene,
      session: {
        replica: { revision },
      },
      choices: { selection },
      movables,
    } = this.editor;
    this.grids.viewHeight.value = this.renderer.domElement.height;
    this.live.update(scene, this.watches.items.hasChanged(revision), this.surfaces.bounds, camera, focus);
    if (!this.watches.selection.hasChanged(revision, selection, this.renderer.getPixelRatio())) return;
    this.markers.update(scene, selection, this.renderer.getPixelRatio());
    this.highlight.draw(
      movables.flatMap((item) => {
        return outlineOf(
          scene,
          item,
          this.surfaces,
          BEAM_SHARE * this.boundsOf([item]).distanceToPoint(camera.position),
        );
      }),
    );
  }

  boundsOf(items: Movable[]): Box3 {
    const bounds = new Box3();
    for (const item of items) {
      const size = new Vector3().setScalar(item.kind === 'grid' ? 1 : 0);
      const own = item.kind === 'object' ? this.surfaces.find(item.id)?.bounds : undefined;
      bounds.union(own ?? new Box3().setFromCenterAndSize(new Vector3(), size).applyMatrix4(poseOf(item)));
    }
    return bounds;
  }

  /** It leaves the canvas to be drawn again. */
  measureWhite(camera: PerspectiveCamera): number {
    this.overlay.visible = false;
    this.shading.show('meter');
    const white = measureWhite(this.renderer, () => this.renderer.render(this.scene, camera));
    this.shading.show(this.editor.choices.view);
    this.overlay.visible = true;
    return white;
  }
}
