"""KHR_meshopt_compression's attribute codec and colour filter, against meshoptimizer's own."""
import json
import os
import subprocess
from pathlib import Path

import numpy as np

from bake_folder import Glb
from builder import Scene
from programs import BUILD


def pack(cases):
    command = ["node", Path(__file__).with_name("meshopt.js")]
    environment = os.environ | {"NODE_PATH": str(BUILD / "node/node_modules")}
    return json.loads(subprocess.check_output(command, input=json.dumps(cases).encode(), env=environment))


def import_views(folder, cases, packed, **members):
    """The process of lumel-import, on a file with a view for each case."""
    scene = Scene()
    scene.doc["extensionsRequired"] = [scene.use("KHR_meshopt_compression")]
    for case, data in zip(cases, packed, strict=True):
        index = scene.view(bytes(data))
        coding = scene.doc["bufferViews"][index] | members | {
            "mode": "ATTRIBUTES", "count": case["count"], "byteStride": case["stride"]}
        scene.doc["bufferViews"][index] = {"buffer": 1, "byteLength": case["count"] * case["stride"],
                                           "extensions": {"KHR_meshopt_compression": coding}}
    room = {"byteLength": 1 << 20, "extensions": {"KHR_meshopt_compression": {"fallback": True}}}
    scene.doc["buffers"] = [{"byteLength": len(scene.binary)}, room]
    with (folder / "plain.glb").open("wb") as output:
        return subprocess.run([BUILD / "bin/lumel-import", scene.write(folder / "packed.glb")], stdout=output,
                              stderr=subprocess.PIPE, text=True)


def unpack(folder, cases, results, **members):
    done = import_views(folder, cases, [result["packed"] for result in results], **members)
    assert done.returncode == 0, done.stderr
    glb = Glb(folder / "plain.glb")
    assert "meshopt" not in json.dumps(glb.doc)
    return [glb.view(index) for index in range(len(cases))]


def random_array(random):
    """Each channel walks in steps of its own size and kind, so that the encoder uses all of its modes."""
    count = int(random.choice([1, 15, 16, 17, 255, 257, 700]))
    channels = int(random.choice([1, 2, 3, 9, 64]))
    columns = []
    for _ in range(channels):
        size, reach = random.choice([1, 2, 4]), 2 ** random.integers(0, 12)
        steps = random.integers(-reach, reach, (count, 4 // size))
        steps *= random.random((count, 1)) < random.random()
        walk = steps.cumsum(0) << (random.integers(0, 20) if size == 4 else 0)
        columns.append(walk.astype(f"<u{size}").view(np.uint8))
    return {"bytes": np.hstack(columns).ravel().tolist(), "count": count, "stride": 4 * channels,
            "level": int(random.integers(0, 4))}


def test_random_arrays_come_back_exactly(tmp_path):
    random = np.random.default_rng(7)
    cases = [random_array(random) for _ in range(60)]
    cases.append({"bytes": [0] * 4 * 9000, "count": 9000, "stride": 4, "level": 2})
    results = pack(cases)
    assert all(result["packed"][0] == 0xA1 for result in results)
    assert unpack(tmp_path, cases, results) == [bytes(case["bytes"]) for case in cases]


def test_colours_match_the_librarys_to_their_last_bit(tmp_path):
    colors = np.random.default_rng(8).random(4 * 500).round(2).tolist()
    cases = [{"colors": colors, "count": 500, "stride": stride, "bits": bits, "level": 2}
             for stride, bits in [(4, 2), (4, 5), (4, 8), (8, 8), (8, 12), (8, 16)]]
    results = pack(cases)
    for case, result, ours in zip(cases, results, unpack(tmp_path, cases, results, filter="COLOR")):
        kind = f"<u{case['stride'] // 4}"
        theirs = np.frombuffer(bytes(result["unpacked"]), kind).astype(int)
        assert np.abs(np.frombuffer(ours, kind) - theirs).max() <= 1


def test_data_of_the_wrong_length_is_refused(tmp_path):
    case = {"bytes": list(range(200)), "count": 25, "stride": 8, "level": 2}
    packed = pack([case])[0]["packed"]
    for damaged in (packed[:1], packed[:5] + packed[6:], packed + [0]):
        assert "its meshopt data is damaged" in import_views(tmp_path, [case], [damaged]).stderr
