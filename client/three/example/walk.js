// A character walks from a court into a hall and back. The level has light maps, and the character reads the probes.
import * as THREE from 'three';
import { loadBake } from 'lumel-three';

const LAP_SECONDS = 16;
const STRIDES_A_LAP = 14;

function makeCharacter() {
  const cloth = new THREE.MeshStandardMaterial({ color: 0xdddddd, roughness: 0.8 });
  const brass = new THREE.MeshStandardMaterial({ color: 0xffd27f, roughness: 0.2, metalness: 1 });
  const part = (geometry, material, x, y) => new THREE.Mesh(geometry, material).translateX(x).translateY(y);
  const limb = new THREE.CapsuleGeometry(0.08, 0.62).translate(0, -0.36, 0);
  const limbs = [[-0.11, 0.76], [0.11, 0.76], [0.3, 1.36], [-0.3, 1.36]].map(([x, y]) => part(limb, cloth, x, y));
  const body = part(new THREE.CapsuleGeometry(0.22, 0.36, 6, 16), cloth, 0, 1.06);
  const head = part(new THREE.SphereGeometry(0.17), brass, 0, 1.62);
  return { character: new THREE.Group().add(body, head, ...limbs), limbs };
}

export async function startWalk(renderer, url) {
  const bake = await loadBake(url, { renderer });
  const { character, limbs } = makeCharacter();
  const scene = new THREE.Scene().add(bake.scene, bake.light(character));
  bake.showSky(scene);
  renderer.toneMapping = THREE.NeutralToneMapping;
  renderer.toneMappingExposure = bake.exposure;
  const camera = new THREE.PerspectiveCamera(45);

  function draw(seconds) {
    const angle = 2 * Math.PI * seconds / LAP_SECONDS;
    character.position.set(4 * Math.cos(angle), 0, Math.sin(angle));
    character.rotation.y = Math.atan2(-4 * Math.sin(angle), Math.cos(angle));
    limbs.forEach((limb, i) => { limb.rotation.x = (i % 2 - 0.5) * Math.sin(STRIDES_A_LAP * angle); });
    camera.position.set(0.7 * character.position.x + 1, 2, 7);
    camera.lookAt(0.7 * character.position.x, 1.2, 0);
    camera.aspect = renderer.domElement.width / renderer.domElement.height;
    camera.updateProjectionMatrix();
    bake.update(seconds);
    renderer.render(scene, camera);
  }

  return { bake, character, camera, draw };
}
