// The pages of the light map, side by side on a plane, with the triangles of the selected objects.
import {
  Color,
  Group,
  Mesh,
  MOUSE,
  OrthographicCamera,
  PlaneGeometry,
  Scene,
  ShaderMaterial,
  Triangle,
  type Vector2,
  Vector3,
} from 'three';
import { OrbitControls } from 'three/addons/controls/OrbitControls.js';
import type { Placing } from '../model/layout';
import { Highlight, loop } from './outlines';
import type { PageTexture } from './page_textures';
import fragmentShader from './shaders/atlas_fragment.glsl';
import vertexShader from './shaders/atlas_vertex.glsl';
import type { Shading } from './shading';

const GAP_SHARE = 0.03; // of a page's side
const MARGIN = 1.2;
const SMALLEST_OUTLINE = 4; // texels; smaller triangles would only paint over the light
const OUTLINE_HEIGHT = 0.1;
const BACKDROP = 0x15161a;

/** A unit is a texel. */
export class AtlasView {
  readonly scene = Object.assign(new Scene(), { background: new Color(BACKDROP) });
  readonly camera = new OrthographicCamera();
  readonly controls: OrbitControls;
  private readonly square = new PlaneGeometry().translate(0.5, -0.5, 0);
  private readonly planes = new Group();
  private readonly highlight = new Highlight();
  private pages: PageTexture[] = [];
  private extent = new Vector3(1, 1);

  constructor(
    canvas: HTMLCanvasElement,
    private readonly shading: Shading,
  ) {
    this.scene.add(this.planes, this.highlight);
    this.controls = Object.assign(new OrbitControls(this.camera, canvas), {
      enableRotate: false,
      zoomToCursor: true,
      mouseButtons: { LEFT: MOUSE.PAN, MIDDLE: MOUSE.PAN, RIGHT: MOUSE.PAN },
    });
  }

  update(pages: PageTexture[], size: Vector2): void {
    if (pages.length !== this.pages.length || pages.some((page, i) => page !== this.pages[i])) this.arrange(pages);
    const scale = (MARGIN * Math.max(this.extent.x / size.x, this.extent.y / size.y)) / 2;
    const [right, top] = [size.x * scale, size.y * scale];
    Object.assign(this.camera, { left: -right, right, bottom: -top, top }).updateProjectionMatrix();
  }

  showAll(): void {
    this.controls.target.set(this.extent.x / 2, -this.extent.y / 2, 0);
    this.camera.position.copy(this.controls.target).setZ(1);
    this.camera.zoom = 1;
    this.controls.update();
  }

  outline(placings: Placing[]): void {
    this.highlight.draw(placings.flatMap((placing) => this.linesOf(placing)));
  }

  private linesOf({ unwrap: { trianglePieces, uvs }, places }: Placing): Vector3[] {
    return [...trianglePieces].flatMap((piece, triangle) => {
      const { page, x, y } = places[piece];
      const [a, b, c] = [0, 2, 4]
        .map((offset) => 6 * triangle + offset)
        .map((at) => new Vector3(x + uvs[at], -y - uvs[at + 1]));
      if (page === undefined || new Triangle(a, b, c).getArea() < SMALLEST_OUTLINE) return [];
      return loop([a, b, c].map((corner) => corner.add(this.planes.children[page].position).setZ(OUTLINE_HEIGHT)));
    });
  }

  private arrange(pages: PageTexture[]): void {
    for (const plane of this.planes.children as Mesh<PlaneGeometry, ShaderMaterial>[]) plane.material.dispose();
    this.planes.clear();
    this.extent.set(1, 1, 0);
    const side = Math.max(...pages.flatMap(({ size }) => [size.width, size.height])) * (1 + GAP_SHARE);
    const columns = Math.ceil(Math.sqrt(pages.length));
    pages.forEach(({ size, uniforms }, i) => {
      const options = { uniforms: { ...this.shading.uniforms, ...uniforms }, vertexShader, fragmentShader };
      const plane = new Mesh(this.square, new ShaderMaterial(options));
      plane.position.set((i % columns) * side, -Math.floor(i / columns) * side, 0);
      plane.scale.set(size.width, size.height, 1);
      this.planes.add(plane);
      this.extent.max(new Vector3(plane.position.x + size.width, size.height - plane.position.y));
    });
    this.pages = pages;
    this.showAll();
  }
}
