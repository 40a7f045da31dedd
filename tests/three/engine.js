// What three.js shows of a bake folder, or of an unlit .glb file.
import { WebGLRenderer } from './three/build/three.module.js';
import * as THREE from 'three/webgpu';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { loadBake } from './lumel.js';

// The linear RGBA of a square picture from straight above, bottom row first.
async function photograph(renderer, scene, reach, side) {
  const camera = new THREE.OrthographicCamera(-reach, reach, reach, -reach, 1, 20);
  camera.position.y = 10;
  camera.rotation.x = -Math.PI / 2;
  const target = new THREE.WebGLRenderTarget(side, side, { type: THREE.FloatType });
  renderer.setRenderTarget(target);
  renderer.render(scene, camera);
  const room = renderer.isWebGLRenderer ? new Float32Array(4 * side * side) : 0;
  const pixels = [...await renderer.readRenderTargetPixelsAsync(target, 0, 0, side, side, room)];
  const rows = Array.from({ length: side }, (_, row) => pixels.slice(4 * side * row, 4 * side * (row + 1)));
  return renderer.isWebGLRenderer ? rows : rows.reverse();
}

export async function photographAll(backend, urls, reach, side) {
  const renderer = backend === 'webgl' ? new WebGLRenderer() : await new THREE.WebGPURenderer().init();
  const pictures = [];
  for (const url of urls) {
    const { scene } = await (url.endsWith('.glb') ? new GLTFLoader().loadAsync(url) : loadBake(url));
    pictures.push(await photograph(renderer, new THREE.Scene().add(scene), reach, side));
  }
  return pictures;
}
