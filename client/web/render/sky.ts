// The environment, behind everything else.
import { Color, type DataTexture, Mesh, PlaneGeometry, RepeatWrapping, ShaderMaterial } from 'three';
import type { Scene } from '../model/scene';
import { Cache } from './cache';
import { imageTexture } from './images';
import fragmentShader from './shaders/sky_fragment.glsl';
import vertexShader from './shaders/sky_vertex.glsl';
import type { Shading } from './shading';

export class Sky extends Mesh<PlaneGeometry, ShaderMaterial> {
  private readonly textures = new Cache<DataTexture>();

  constructor(private readonly shading: Shading) {
    const own = {
      image: { value: null },
      hasImage: { value: false },
      radiance: { value: new Color() },
      rotation: { value: 0 },
    };
    const uniforms = { ...shading.uniforms, ...own };
    super(new PlaneGeometry(2, 2), new ShaderMaterial({ uniforms, vertexShader, fragmentShader, depthWrite: false }));
    this.frustumCulled = false;
    this.renderOrder = 1; // after the opaque surfaces, which hide most of it
  }

  /** Unless it `shines`, it is a plain backdrop. */
  update(scene: Scene, shines: boolean): void {
    const { color, image: id, intensity, rotation } = scene.only('environment').values;
    const image = id === undefined ? undefined : scene.get('image', id);
    const { uniforms } = this.material;
    uniforms.image.value =
      image &&
      this.textures.obtain('', [image], () => {
        return Object.assign(imageTexture(image.values), { wrapS: RepeatWrapping });
      });
    this.textures.sweep();
    uniforms.hasImage.value = image !== undefined;
    uniforms.rotation.value = rotation;
    const level = shines ? intensity * this.shading.valueOf(undefined) : 0;
    uniforms.radiance.value = new Color().fromArray(image ? [1, 1, 1] : color).multiplyScalar(level);
  }
}
