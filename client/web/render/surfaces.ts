// The scene's objects as three.js meshes, kept in step with the scene and its layout.
import { Box3, type DataTexture, Group, Mesh, type Texture, Vector3 } from 'three';
import { type ItemOf, materialOf, type TextureUse } from '../model/items';
import type { Layout, Placing } from '../model/layout';
import { poseOf } from '../model/poses';
import type { Scene } from '../model/scene';
import { Cache } from './cache';
import { SurfaceGeometry, triangleCount } from './geometry';
import { imageTexture, usedTexture } from './images';
import type { PageTextures } from './page_textures';
import type { ProbeGrids } from './probe_grids';
import type { Shading, Uniforms } from './shading';
import { type SurfaceLook, SurfaceMaterial } from './surface_material';

export class Surface extends Mesh<SurfaceGeometry, SurfaceMaterial[]> {
  readonly bounds = new Box3();
  object?: ItemOf<'object'>;
  looks: SurfaceLook[] = [];

  override dispose(): void {
    this.removeFromParent();
    for (const material of this.material) material.dispose();
  }
}

export class Surfaces {
  readonly group = new Group();
  readonly bounds = new Box3();
  private readonly surfaces = new Cache<Surface>();
  private readonly geometries = new Cache<SurfaceGeometry>();
  private readonly textures = new Cache<DataTexture>();
  private readonly looks = new Cache<SurfaceLook & { dispose(): void }>();

  constructor(
    private readonly shading: Shading,
    private readonly pages: PageTextures,
    private readonly grids: ProbeGrids,
    private readonly liveUniforms: Uniforms,
  ) {}

  find(id: string): Surface | undefined {
    return this.surfaces.find(id);
  }

  update(scene: Scene, layout: Layout): void {
    const plain = scene.only('material');
    const looks = new Map([plain, ...scene.all('material')].map((item) => [item.id, this.lookOf(scene, item)]));
    this.bounds.makeEmpty();
    for (const object of scene.all('object')) {
      const mesh = scene.get('mesh', object.values.mesh);
      if (!mesh) continue;
      const surface = this.surfaceOf(scene, object, mesh, layout.byId.get(object.id));
      this.dress(surface, object, looks);
      this.bounds.union(surface.bounds);
    }
    for (const cache of [this.surfaces, this.geometries, this.looks, this.textures]) cache.sweep();
  }

  private textureOf(scene: Scene, key: string, use: TextureUse | undefined): Texture | undefined {
    const image = use?.image === undefined ? undefined : scene.get('image', use.image);
    if (!use || !image) return undefined;
    const whole = this.textures.obtain(`image ${image.id}`, [image], () => imageTexture(image.values));
    return this.textures.obtain(key, [whole, JSON.stringify(use)], () => usedTexture(whole, use));
  }

  private lookOf(scene: Scene, { id, values }: ItemOf<'material'>): SurfaceLook {
    const map = this.textureOf(scene, `albedo ${id}`, values.albedo_texture);
    const emissiveMap = this.textureOf(scene, `emission ${id}`, values.emission_texture);
    return this.looks.obtain(id, [id && values, map, emissiveMap], () => ({ values, map, emissiveMap, dispose() {} }));
  }

  /** The layout lags behind the scene, so it may be that of an earlier mesh. */
  private surfaceOf(
    scene: Scene,
    object: ItemOf<'object'>,
    mesh: ItemOf<'mesh'>,
    placing: Placing | undefined,
  ): Surface {
    const frontCount = placing && placing.unwrap.trianglePieces.length - placing.unwrap.backs.length;
    const placed = frontCount === triangleCount(mesh.values) ? placing : undefined;
    const geometry = this.geometries.obtain(`${placed?.unwrap.key} ${mesh.id}`, [mesh], () => {
      return new SurfaceGeometry(mesh.values, placed?.unwrap);
    });
    const pages = geometry.batches.map(({ piece }) => this.pages.pages[placed?.places[piece].page ?? -1]);
    const grid = pages.every(Boolean)
      ? undefined
      : this.grids.choose(geometry.boundingBox!.getCenter(new Vector3()).applyMatrix4(poseOf(object)));
    const styles = geometry.batches.map(({ slot }) => scene.get('material', materialOf(object, slot))?.values.style);
    return this.surfaces.obtain(object.id, [geometry, placed, grid, ...pages, ...styles], () => {
      const materials = geometry.batches.map(({ piece }, i) => {
        const { x = 0, y = 0 } = placed?.places[piece] ?? {};
        const uniforms = {
          ...this.shading.uniforms,
          ...this.liveUniforms,
          ...(pages[i] ?? grid)?.uniforms,
          pieceCorner: { value: [x, y] },
          emissionLevel: this.shading.styleUniform(styles[i]),
        };
        return new SurfaceMaterial(
          pages[i] ? 'PAGE' : grid ? 'GRID' : 'NOTHING',
          uniforms,
          'color' in geometry.attributes,
        );
      });
      const surface = Object.assign(new Surface(geometry, materials), { matrixAutoUpdate: false });
      this.group.add(surface);
      return surface;
    });
  }

  private dress(surface: Surface, object: ItemOf<'object'>, looks: Map<string, SurfaceLook>): void {
    surface.geometry.batches.forEach(({ slot, hasTwins }, i) => {
      const look = looks.get(materialOf(object, slot) ?? '') ?? looks.get('')!;
      if (look !== surface.looks[i]) surface.material[i].wear((surface.looks[i] = look), hasTwins);
    });
    surface.castShadow = object.values.casts && surface.material.some((material) => material.castsShadow);
    if (surface.object === object) return;
    surface.object = object;
    surface.visible = object.values.lod_of === undefined;
    surface.matrix.copy(poseOf(object));
    surface.updateMatrixWorld(true);
    surface.bounds.copy(surface.geometry.boundingBox!).applyMatrix4(surface.matrix);
  }
}
