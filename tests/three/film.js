// Films bake folders as a game would use them.
import * as THREE from 'three';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { loadBake } from './lumel.js';

const BALLS = {
  matt: () => new THREE.MeshLambertMaterial(),
  mirror: () => new THREE.MeshStandardMaterial({ metalness: 1, roughness: 0 }),
  rough: () => new THREE.MeshStandardMaterial({ metalness: 1, roughness: 1 }),
};

async function makeRenderer(backend) {
  if (backend === 'webgl') return new THREE.WebGLRenderer();
  const { WebGPURenderer } = await import('three/webgpu');
  return new WebGPURenderer({ forceWebGL: backend === 'fallback' }).init();
}

// Linear RGBA, with the first row on top.
async function shoot(renderer, scene, { eye, target, field }, side) {
  const camera = new THREE.PerspectiveCamera(THREE.MathUtils.radToDeg(field), 1, 0.05, 500);
  camera.position.fromArray(eye);
  camera.lookAt(...target);
  const picture = new THREE.WebGLRenderTarget(side, side, { type: THREE.FloatType });
  renderer.setRenderTarget(picture);
  renderer.render(scene, camera);
  const room = renderer.isWebGLRenderer ? new Float32Array(4 * side * side) : 0;
  const pixels = [...await renderer.readRenderTargetPixelsAsync(picture, 0, 0, side, side, room)];
  const rows = Array.from({ length: side }, (_, row) => pixels.slice(4 * side * row, 4 * side * (row + 1)));
  return renderer.backend?.isWebGPUBackend ? rows : rows.reverse();
}

function evenEnvironment(color) {
  const halves = Uint16Array.from([...color, 1], THREE.DataUtils.toHalfFloat);
  const face = () => new THREE.DataTexture(halves, 1, 1, THREE.RGBAFormat, THREE.HalfFloatType);
  return Object.assign(new THREE.CubeTexture(Array.from({ length: 6 }, face)), { type: THREE.HalfFloatType, needsUpdate: true });
}

// What a shot changes stays so for those after it.
async function filmOne(renderer, { url, captures, lookUp, shots }, side) {
  const bake = await loadBake(url, captures ? { renderer } : lookUp ? { lookUp } : new GLTFLoader());
  const scene = new THREE.Scene().add(bake.scene);
  bake.showSky(scene);
  const balls = new Map();
  const pictures = {};
  for (const [name, shot] of Object.entries(shots)) {
    if (shot.time !== undefined) bake.update(shot.time);
    for (const [style, level] of Object.entries(shot.levels ?? {})) bake.setLevel(style, level);
    if (shot.capture) bake.captureReflections(renderer, new THREE.Vector3(...shot.capture));
    if (shot.environment) scene.environment = evenEnvironment(shot.environment);
    if (shot.shift) bake.scene.position.fromArray(shot.shift);
    if (shot.ball && !balls.has(shot.ball)) {
      const ball = new THREE.Mesh(new THREE.SphereGeometry(0.2), BALLS[shot.ball]());
      balls.set(shot.ball, ball);
      if (shot.ball === 'rough') bake.scene.add(ball);
      else scene.add(bake.light(ball));
    }
    for (const [kind, ball] of balls) {
      ball.visible = kind === shot.ball;
      ball.position.fromArray(shot.target);
    }
    pictures[name] = await shoot(renderer, scene, shot, side);
  }
  bake.dispose();
  return pictures;
}

// A film that fails yields its message.
export async function filmAll(backend, films, side) {
  const renderer = await makeRenderer(backend);
  const results = {};
  for (const [name, film] of Object.entries(films)) {
    results[name] = await filmOne(renderer, film, side).catch((error) => error.stack);
  }
  return results;
}

// The colour, on the screen, of the chest of the example's character at each time.
export async function followWalk(times) {
  const { startWalk } = await import('./example/walk.js');
  const renderer = new THREE.WebGLRenderer();
  const { character, camera, draw } = await startWalk(renderer, 'baked/');
  const gl = renderer.getContext();
  return times.map((seconds) => {
    draw(seconds);
    const { x, y } = character.position.clone().setY(1.1).project(camera);
    const pixel = new Uint8Array(4);
    gl.readPixels((x + 1) / 2 * gl.canvas.width, (y + 1) / 2 * gl.canvas.height, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    return [...pixel.subarray(0, 3)];
  });
}
