// What three.js makes of Lumel's probes, and which cascades it fits to a view.
import * as THREE from 'three/webgpu';
import { LightProbeGrid } from 'three/addons/lighting/LightProbeGrid.js';
import { SunLight } from 'three/addons/lights/SunLight.js';

const PROBE_FLOATS = 27;
const TEXELS_PER_PROBE = 7;
const PATCH_SIDE = 0.01;

const vector = (values) => new THREE.Vector3(...values);

// Seven volumes of four floats a probe, stacked along z, each with its first and last slice repeated.
function probeTexture({ counts: [width, height, depth], sh }) {
  const halves = [];
  for (let volume = 0; volume < TEXELS_PER_PROBE; volume++) {
    for (let z = -1; z <= depth; z++) {
      const firstProbe = THREE.MathUtils.clamp(z, 0, depth - 1) * width * height;
      for (let probe = firstProbe; probe < firstProbe + width * height; probe++) {
        for (let i = 4 * volume; i < 4 * volume + 4; i++) {
          halves.push(THREE.DataUtils.toHalfFloat(i < PROBE_FLOATS ? sh[probe * PROBE_FLOATS + i] : 0));
        }
      }
    }
  }
  const texture = new THREE.Data3DTexture(new Uint16Array(halves), width, height, TEXELS_PER_PROBE * (depth + 2));
  const filter = THREE.LinearFilter;
  return Object.assign(texture, { type: THREE.HalfFloatType, minFilter: filter, magFilter: filter, needsUpdate: true });
}

// three.js has only the placement "centres"; "corners" is that in a box larger by one spacing.
function probeLight(grid) {
  const size = grid.size.map((side, axis) => {
    const count = grid.counts[axis];
    return grid.placement === 'corners' && count > 1 ? side * count / (count - 1) : side;
  });
  const light = new LightProbeGrid(...size, ...grid.counts);
  light.position.fromArray(grid.position);
  light.updateBoundingBox();
  return Object.assign(light, { intensity: grid.intensity, texture: probeTexture(grid) });
}

// The irradiance at each place, from one pixel of a white Lambert patch that the grid lights.
export async function shade(grid, places) {
  const renderer = new THREE.WebGPURenderer();
  await renderer.init();
  const patch = new THREE.Mesh(new THREE.PlaneGeometry(PATCH_SIDE, PATCH_SIDE), new THREE.MeshLambertMaterial());
  const camera = new THREE.OrthographicCamera(-PATCH_SIDE, PATCH_SIDE, PATCH_SIDE, -PATCH_SIDE, 0.5, 2);
  const scene = new THREE.Scene().add(probeLight(grid), patch.add(camera));
  const target = new THREE.RenderTarget(1, 1, { type: THREE.FloatType });
  camera.position.z = 1;
  renderer.setRenderTarget(target);
  const irradiance = [];
  for (const { point, normal } of places) {
    patch.position.fromArray(point);
    patch.quaternion.setFromUnitVectors(vector([0, 0, 1]), vector(normal));
    renderer.render(scene, camera);
    const pixel = await renderer.readRenderTargetPixelsAsync(target, 0, 0, 1, 1);
    irradiance.push([...pixel.subarray(0, 3)].map((radiance) => radiance * Math.PI));
  }
  return irradiance;
}

function viewCamera({ orthographic, window: sides, near, far, position, right, up, back }) {
  const camera = orthographic ? new THREE.OrthographicCamera() : new THREE.PerspectiveCamera();
  Object.assign(camera, { near, far });
  camera.projectionMatrix[orthographic ? 'makeOrthographic' : 'makePerspective'](...sides, near, far);
  camera.projectionMatrixInverse.copy(camera.projectionMatrix).invert();
  camera.matrixWorld.makeBasis(vector(right), vector(up), vector(back)).setPosition(...position);
  return camera;
}

function describeCascade(shadow, index) {
  const camera = shadow.getCamera(index);
  const [right, up, back, position] = [0, 1, 2, 3].map((column) => {
    return new THREE.Vector3().setFromMatrixColumn(camera.matrixWorld, column).toArray();
  });
  const [begin, end, fade_begin] = shadow._cascadeData[index];
  const inset = shadow.getViewport(index).y * shadow.mapSize.y;
  return { position, right, up, back, near: camera.near, far: camera.far, radius: camera.right, inset, begin, fade_begin, end };
}

export function fitCascades(cases) {
  return cases.map(({ sun, view }) => {
    const light = new SunLight();
    const { shadow } = light;
    light.position.fromArray(sun.direction).negate();
    light.updateMatrixWorld();
    shadow.mapSize.setScalar(sun.map_size);
    shadow.radius = sun.filter_radius;
    Object.assign(shadow.camera, { near: sun.near, far: sun.far });
    shadow.updateMatrices(light, viewCamera(view));
    return Array.from({ length: shadow.getViewportCount() }, (_, index) => describeCascade(shadow, index));
  });
}
