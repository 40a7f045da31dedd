// Reads a JSON list of arrays. For each it prints what meshoptimizer's own encoder makes of it in version 1 of
// the attribute codec, and what its decoder makes of that.
/* global require */
const {readFileSync} = require('node:fs');
const {MeshoptDecoder, MeshoptEncoder} = require('meshoptimizer');

function pack({bytes, colors, count, stride, bits, level}) {
  const plain = colors ? MeshoptEncoder.encodeFilterColor(new Float32Array(colors), count, stride, bits)
    : new Uint8Array(bytes);
  const packed = MeshoptEncoder.encodeVertexBufferLevel(plain, count, stride, level, 1);
  const unpacked = new Uint8Array(count * stride);
  MeshoptDecoder.decodeGltfBuffer(unpacked, count, stride, packed, 'ATTRIBUTES', colors ? 'COLOR' : 'NONE');
  return {packed: [...packed], unpacked: [...unpacked]};
}

Promise.all([MeshoptEncoder.ready, MeshoptDecoder.ready]).then(() => {
  console.log(JSON.stringify(JSON.parse(readFileSync(0, 'utf8')).map(pack)));
});
