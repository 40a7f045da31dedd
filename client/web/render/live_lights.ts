// Draws the direct light of `indirect` lights, as an engine would: suns with cascades, and lamps with cube shadows.
import { type Box3, type Camera, type DataArrayTexture, Group, Matrix3, PointLight, Vector3 } from 'three';
import { SunLight } from 'three/addons/lights/SunLight.js';
import { extentOf, isLive, peakOf } from '../model/beams';
import type { ItemOf } from '../model/items';
import { poseOf } from '../model/poses';
import type { Scene } from '../model/scene';
import { beamImages, type BeamSource } from './beam_images';
import { Cache } from './cache';
import type { Shading } from './shading';

type Light = ItemOf<'light'>;

// Each takes one of the 16 samplers that every device has.
const MOST_SUNS = 2;
const MOST_LAMPS = 8;
const SUN_MAP_SIDE = 2048;
const LAMP_MAP_SIDE = 512;
const LAMP_NEAR = 0.03;
const SOFT_RADIUS = 4; // texels, for the shadows of lamps that are no points
const SHARPEST_FADE_COSINE = 0.99999;
/** As a share of a spot's cone: its narrowest penumbra, which keeps its falloff finite. */
const LEAST_PENUMBRA = 1e-6;
const BEAMS = ['point', 'spot', 'profile', 'projector', 'rectangle', 'disc'];

/** From the point to the far side of the box, or a little further. */
export function farthestFrom(point: Vector3, bounds: Box3): number {
  return bounds.isEmpty()
    ? 1
    : point.distanceTo(bounds.getCenter(new Vector3())) + bounds.min.distanceTo(bounds.max) / 2;
}

function mapOf(scene: Scene, { values: { map } }: Light): BeamSource | undefined {
  return map === undefined ? undefined : scene.get('image', map)?.values;
}

/** A Lamp of live.glsl, with its style in full. */
function lampOf(scene: Scene, light: Light, sources: (BeamSource | undefined)[]) {
  const { type, shape, profile, peak, color, intensity, position, range = 0 } = light.values;
  const { inner = 0, outer = 0, angle = 0, penumbra = 0 } = light.values;
  const opening = 1 - Math.cos(outer);
  const full = new Vector3(...color).multiplyScalar(intensity * (profile ? (peak ?? peakOf(profile)) : 1));
  return {
    beam: BEAMS.indexOf(shape ?? (profile ? 'profile' : type === 'ies' ? 'spot' : type)),
    position: new Vector3(...position),
    full,
    intensity: full.clone(),
    style: light.values.style,
    toLocal: new Matrix3().setFromMatrix4(poseOf(light)).transpose(),
    cone: [opening, Math.max(Math.cos(inner) - Math.cos(outer), LEAST_PENUMBRA * opening)],
    extent: extentOf(scene, light.values),
    range,
    fade: Math.acos(Math.min(Math.cos(angle * (1 - penumbra)), SHARPEST_FADE_COSINE)),
    profileLayer: sources.indexOf(profile),
    mapLayer: sources.indexOf(mapOf(scene, light)),
  };
}

/** Grows or shrinks a group to that many children. */
function resize<Made extends PointLight | SunLight>(group: Group, count: number, make: () => Made): Made[] {
  while (group.children.length < count) group.add(make());
  for (const spare of group.children.slice(count) as Made[]) spare.removeFromParent().dispose();
  return group.children as Made[];
}

function casting<Made extends PointLight | SunLight>(light: Made, side: number): Made {
  light.castShadow = true;
  light.shadow.autoUpdate = false;
  light.shadow.mapSize.setScalar(side);
  return light;
}

export class LiveLights {
  readonly uniforms = {
    lamps: { value: [] as ReturnType<typeof lampOf>[] },
    beamImages: { value: null as DataArrayTexture | null },
  };
  readonly lampGroup = new Group();
  readonly sunGroup = new Group();
  /** How many live lights there was no room for. */
  omitted = 0;
  private lamps: Light[] = [];
  private readonly images = new Cache<DataArrayTexture>();
  private seenFrom = '';

  constructor(private readonly shading: Shading) {}

  /** The lamps nearest to `focus` are drawn. Shadow maps are made again only if something moved. */
  update(scene: Scene, hasChanged: boolean, bounds: Box3, camera: Camera, focus: Vector3): void {
    const live = scene.all('light').filter(({ values }) => isLive(scene, values));
    const distance = ({ values }: Light) => focus.distanceTo(new Vector3(...values.position));
    const lamps = live.filter(({ values }) => values.type !== 'sun');
    const nearest = new Set(lamps.toSorted((a, b) => distance(a) - distance(b)).slice(0, MOST_LAMPS));
    const chosen = lamps.filter((lamp) => nearest.has(lamp));
    const suns = live.filter(({ values }) => values.type === 'sun').slice(0, MOST_SUNS);
    this.omitted = live.length - chosen.length - suns.length;

    if (hasChanged || chosen.some((lamp, i) => lamp !== this.lamps[i])) this.placeLamps(scene, chosen, bounds);
    for (const lamp of this.uniforms.lamps.value) {
      lamp.intensity.copy(lamp.full).multiplyScalar(this.shading.valueOf(lamp.style));
    }
    const seenFrom = [camera.matrixWorld.elements, camera.projectionMatrix.elements].join();
    this.placeSuns(suns, farthestFrom(camera.position, bounds), hasChanged || seenFrom !== this.seenFrom);
    this.seenFrom = seenFrom;
  }

  private placeLamps(scene: Scene, lamps: Light[], bounds: Box3): void {
    const sources = [...new Set(lamps.flatMap((lamp) => [lamp.values.profile ?? [], mapOf(scene, lamp) ?? []].flat()))];
    this.uniforms.beamImages.value = this.images.obtain('', sources, () => beamImages(sources));
    this.uniforms.lamps.value = lamps.map((lamp) => lampOf(scene, lamp, sources));
    this.lamps = lamps;
    resize(this.lampGroup, lamps.length, () => casting(new PointLight(), LAMP_MAP_SIDE)).forEach((caster, i) => {
      const { position, shadows, type, radius } = lamps[i].values;
      const far = farthestFrom(caster.position.fromArray(position), bounds) + 2 * LAMP_NEAR;
      Object.assign(caster.shadow.camera, { near: LAMP_NEAR, far }).updateProjectionMatrix();
      const blur = type === 'area' || radius ? SOFT_RADIUS : 1;
      Object.assign(caster.shadow, { intensity: Number(shadows), radius: blur, needsUpdate: true });
    });
  }

  private placeSuns(suns: Light[], reach: number, hasMoved: boolean): void {
    resize(this.sunGroup, suns.length, () => casting(new SunLight(), SUN_MAP_SIDE)).forEach((caster, i) => {
      const { color, intensity, shadows, style } = suns[i].values;
      caster.position.setFromMatrixColumn(poseOf(suns[i]), 2);
      caster.color.fromArray(color);
      caster.intensity = intensity * this.shading.valueOf(style);
      caster.shadow.camera.far = reach;
      caster.shadow.intensity = Number(shadows);
      caster.shadow.needsUpdate ||= hasMoved;
    });
  }
}
