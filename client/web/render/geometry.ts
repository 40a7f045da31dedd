// A mesh with its light map's UVs. Those belong to corners and not to vertices, so no corner is shared.
import { BufferAttribute, BufferGeometry, Triangle, Vector3 } from 'three';
import type { Values } from '../model/items';
import type { Unwrap } from '../model/layout';

type Mesh = Values['mesh'];

/** Triangles that are drawn together. */
export interface Batch {
  piece: number;
  slot: number;
  /** Whether they are the fronts and backs of triangles whose two sides each have texels. */
  hasTwins: boolean;
}

const IN_PLANE_SINE = 0.1736; // as in lib/scene/mesh_backs.h

export function triangleCount({ positions, indices }: Mesh): number {
  return indices ? indices.integers.length / 3 : positions.floats.length / 9;
}

function slotsOf(mesh: Mesh): Uint32Array {
  const slots = new Uint32Array(triangleCount(mesh));
  const parts = mesh.parts?.integers ?? [];
  for (let i = 0; i < parts.length; i += 3) slots.fill(parts[i + 2], parts[i] / 3, (parts[i] + parts[i + 1]) / 3);
  return slots;
}

function gather(values: Float32Array, width: number, indices: Uint32Array): BufferAttribute {
  const gathered = new Float32Array(width * indices.length);
  for (let i = 0; i < indices.length; i++) {
    for (let k = 0; k < width; k++) gathered[width * i + k] = values[width * indices[i] + k];
  }
  return new BufferAttribute(gathered, width);
}

/** A normal of zero asks for flat shading. */
function fillNormals(positions: BufferAttribute, normals: BufferAttribute): BufferAttribute {
  const [triangle, normal] = [new Triangle(), new Vector3()];
  for (let corner = 0; corner < positions.count; corner++) {
    if (normal.fromBufferAttribute(normals, corner).lengthSq() > 0) continue;
    const first = corner - (corner % 3);
    triangle.setFromAttributeAndIndices(positions, first, first + 1, first + 2).getNormal(normal);
    normals.setXYZ(corner, normal.x, normal.y, normal.z);
  }
  return normals;
}

/** Makes a front's normals those of its back. A card of foliage, whose normals lie in its plane, keeps them. */
function reverseNormals(positions: BufferAttribute, normals: BufferAttribute, first: number): void {
  const face = new Triangle()
    .setFromAttributeAndIndices(positions, first, first + 1, first + 2)
    .getNormal(new Vector3());
  const own = [0, 1, 2].map((i) => new Vector3().fromBufferAttribute(normals, first + i));
  if (own.every((normal) => Math.abs(normal.dot(face)) < IN_PLANE_SINE * normal.length())) return;
  own.forEach(({ x, y, z }, i) => normals.setXYZ(first + i, -x, -y, -z));
}

export class SurfaceGeometry extends BufferGeometry {
  /** One for each group. */
  readonly batches: Batch[] = [];

  constructor(mesh: Mesh, unwrap: Unwrap | undefined) {
    super();
    const count = triangleCount(mesh);
    const backs = unwrap?.backs ?? new Uint32Array();
    const faces = new Uint32Array(count + backs.length).map((_, i) => i);
    const fronts = faces.map((face) => (face < count ? face : backs[face - count]));
    const frontSlots = slotsOf(mesh);
    const slots = fronts.map((front) => frontSlots[front]);
    const twinned = new Uint8Array(faces.length).fill(1, count);
    for (const front of backs) twinned[front] = 1;
    const pieces = unwrap?.trianglePieces ?? new Uint32Array(count);
    const order = faces.sort(
      (a, b) => pieces[a] - pieces[b] || slots[a] - slots[b] || twinned[a] - twinned[b] || a - b,
    );
    order.forEach((face, i) => {
      const [piece, slot, hasTwins] = [pieces[face], slots[face], twinned[face] === 1];
      const last = this.batches.at(-1);
      if (last?.piece !== piece || last.slot !== slot || last.hasTwins !== hasTwins) {
        this.addGroup(3 * i, 0, this.batches.push({ piece, slot, hasTwins }) - 1);
      }
      this.groups[this.groups.length - 1].count += 3;
    });

    const corners = new Uint32Array(3 * order.length).map((_, i) => 3 * order[Math.floor(i / 3)] + (i % 3));
    const meshCorners = corners.map((corner) =>
      corner < 3 * count ? corner : 3 * fronts[Math.floor(corner / 3)] + ((3 - (corner % 3)) % 3),
    );
    const indices = mesh.indices?.integers;
    const vertices = indices ? meshCorners.map((corner) => indices[corner]) : meshCorners;
    const positions = gather(mesh.positions.floats, 3, vertices);
    const normals = gather(mesh.normals?.floats ?? new Float32Array(mesh.positions.floats.length), 3, vertices);
    order.forEach((face, i) => face >= count && reverseNormals(positions, normals, 3 * i));
    this.setAttribute('position', positions).setAttribute('normal', fillNormals(positions, normals));
    if (mesh.uv0) this.setAttribute('uv', gather(mesh.uv0.floats, 2, vertices));
    if (mesh.uv1) this.setAttribute('uv1', gather(mesh.uv1.floats, 2, vertices));
    if (mesh.colors) {
      const channels = (3 * mesh.colors.floats.length) / mesh.positions.floats.length;
      this.setAttribute('color', gather(mesh.colors.floats, channels, vertices));
    }
    if (unwrap) this.setAttribute('texel', gather(unwrap.uvs, 2, corners));
    this.computeBoundingBox();
  }
}
