"""Generates each fuzzer's first inputs, with the tests' scene builder and the real programs.

Between them they name every field that is read, since a mutation seldom spells a new one."""
import ctypes
import json
import struct
import subprocess
from pathlib import Path

import msgpack
import numpy as np

from builder import QUAD_INDICES, QUAD_UVS, UP, Scene, png_bytes, quad_corners, turn
from durable import Durable
from edits import add_box, change, move, remove
from programs import Lumel, json_lines, options
from wire import YARD, Connection, Remote, content_hash, join_planes

PIXELS = [[(255, 0, 0, 255), (0, 255, 0, 0)]] * 2
CORNERS = quad_corners((0, 0, 0), (1, 1))
LAMPS = [
    "IESNA:LM-63-2002\n[TEST] round\nTILT=NONE\n1 1000 2 3 1 1 2 0 0 0\n1 1 60\n0 45 90\n0\n100 50.5 0\n",
    "IESNA91\r\nTILT=INCLUDE\r\n1\r\n2\r\n0,90\r\n1,.9\r\n1 -1 1e0 2 3 1 1 0 0 0 1 .5 0 "
    "0 180 0 45 90 1 2 3 4 5 6\x1a",
    "\ufeffTILT=lamp.tlt\n1 1 1 2 4 1 2 0 0 0 0 0 0 0 180 270 0 90 180 1 0 2 0 3 0 4 0\nEND\n",
    "TILT=NONE\n1 1 1 3 2 2 2 0 0 0 1 1 0 -90 0 90 0 90 0 5 0 0 1 0\n",
    "TILT=NONE\n1 1 1 2 3 3 2 0 0 0 1 1 0 -45 45 -90 0 90 0 0 +5 5 0 0\n",
]
NAMED_FILES = {"lamp.ies": LAMPS[0].encode(), "paint.png": png_bytes(PIXELS)}


def plain(value):
    return json.loads(json_lines([value]))


def glb_parts(data):
    """A .glb file as a tree of values, which can be mutated one by one."""
    length, = struct.unpack_from("<I", data, 12)
    return {"document": json.loads(data[20:20 + length]), "binary": data[28 + length:]}


def texture(scene, **members):
    image = scene.add("images", {"uri": "paint.png"})
    sampler = scene.add("samplers", {"wrapS": 33071, "wrapT": 33648})
    return {"index": scene.add("textures", {"source": image, "sampler": sampler})} | members


def painted():
    scene = Scene()
    shift = {"offset": (0.5, 0), "scale": (2, 2), "rotation": 1, "texCoord": 1}
    paint = texture(scene, texCoord=0, extensions={scene.use("KHR_texture_transform"): shift})
    first = scene.material(emission=3, name="paint", texture=paint, emission_texture=texture(scene),
                           alpha_mode="MASK", transmission=0.5, double_sided=True, style="pulse")
    glossy = {"diffuseFactor": (1, 1, 0, 1), "diffuseTexture": paint}
    second = scene.add("materials", {"alphaCutoff": 0.3, "extensions": {
        scene.use("KHR_materials_pbrSpecularGlossiness"): glossy,
        "KHR_materials_transmission": {"transmissionFactor": 1, "transmissionTexture": paint}}})
    strip = scene.primitive(CORNERS + UP, material=second) | {"mode": 5}
    mesh = scene.mesh(CORNERS, QUAD_INDICES, [UP] * 4, QUAD_UVS, QUAD_UVS, np.ones((4, 4)), first, name="mat")
    scene.doc["meshes"][mesh]["primitives"] += [strip, strip | {"mode": 1}]
    return scene.node("floor", mesh, density_scale=2, group="a", casts=True, lightmapped=1)


def lit():
    scene = Scene().quad("floor", (0, 0, 0), (1, 1)).sky("paint.png")
    scene.doc["scenes"][0]["extras"] |= {"lumel_sky_intensity": 2, "lumel_sky_rotation": 1}
    scene.light("sun", "sun", angle=0.1).light("bulb", "point", UP, radius=0.1, style="flicker", mode="baked")
    scene.light("down", "ies", UP, profile="lamp.ies").light("slide", "projector", UP, map="paint.png")
    scene.node("panel", type="area", size=(1, 2), shape="disc")
    return scene.grid("air", UP, (1, 1, 1), (2, 1, 1), placement="centres")


def nested():
    scene = Scene().box("tree_LOD0", (0, 0, 0), (1, 2, 1), rotation=turn(UP, 1), scale=(1, -2, 1))
    scene.node("tree_LOD1", 0, "tree_LOD0", matrix=[1, 0, 0, 0, 0.5, 1, 0, 0, 0, 0, 1, 0, 0, 2, 0, 1])
    places = {"TRANSLATION": scene.accessor([UP, (2, 0, 0)]), "SCALE": scene.accessor(np.ones((2, 3))),
              "ROTATION": scene.accessor([(0, 0, 0, 127)] * 2, "int8", normalized=True)}
    scene.doc["extensionsRequired"] = [scene.use("EXT_mesh_gpu_instancing")]
    return scene.node("copse", 0, extensions={"EXT_mesh_gpu_instancing": {"attributes": places}})


def posed():
    scene = Scene()
    primitive = scene.primitive(CORNERS, QUAD_INDICES, [UP] * 4)
    primitive["attributes"] |= {"JOINTS_0": scene.accessor([(0, 1, 0, 0)] * 4, "uint8"),
                                "WEIGHTS_0": scene.accessor([(0.5, 0.5, 0, 0)] * 4)}
    bump = scene.add("accessors", {"componentType": 5126, "count": 4, "type": "VEC3", "sparse": {
        "count": 1, "indices": {"bufferView": scene.view(b"\2"), "componentType": 5121, "byteOffset": 0},
        "values": {"bufferView": scene.view(struct.pack("<3f", *UP)), "byteOffset": 0}}})
    primitive["targets"] = [{"POSITION": bump, "NORMAL": bump}]
    mesh = scene.add("meshes", {"primitives": [primitive], "weights": [0.5]})
    scene.node("hip").node("knee", parent="hip", translation=UP).node("floor", mesh)
    binds = scene.add("accessors", {"bufferView": scene.view(np.array([np.eye(4)] * 2, "<f4").tobytes()),
                                    "componentType": 5126, "count": 2, "type": "MAT4", "byteOffset": 0})
    scene.find("floor").update(skin=scene.add("skins", {"joints": [0, 1], "inverseBindMatrices": binds}),
                               weights=[1])
    scene.add("animations", {"channels": [{"sampler": 0, "target": {"node": 2, "path": "weights"}}],
                             "samplers": [{"input": scene.accessor([0]), "output": scene.accessor([1])}]})
    return scene


def extended():
    """It has a hidden node, a texture in every extension, and colours in version 1 of meshopt's codec."""
    scene = painted().node("attic", 0, extensions={"KHR_node_visibility": {"visible": False}})
    names = ("EXT_texture_webp", "KHR_texture_basisu", "EXT_texture_avif", "MSFT_texture_dds")
    scene.doc["textures"][0] = {"extensions": {scene.use(name): {"source": 0} for name in names}}
    planes = [0b11100100, 0b01, 0b1, 0, 9, 0b01, 0b01101100, 0, 0, 0, 7, 1, 2, 3, 4]
    view = scene.view(bytes([0xA1, *planes, *[0] * 19, 99, 0, 0, 255, 0]))
    coding = {"mode": "ATTRIBUTES", "filter": "COLOR", "count": 4, "byteStride": 4}
    scene.doc["bufferViews"][view]["extensions"] = {
        scene.use("KHR_meshopt_compression"): scene.doc["bufferViews"][view] | coding}
    scene.doc["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"] = scene.add("accessors", {
        "bufferView": view, "componentType": 5121, "normalized": True, "count": 4, "type": "VEC4"})
    return scene


def transactions():
    """Lists of edits to a scene with the object "floor"; those of the last list name files."""
    beam = {"position": UP, "direction": (0, -1, 0), "color": (1, 1, 1), "intensity": 2, "radius": 0.1}
    wrapped = {"image": "dots", "uv_set": 0, "offset": (0, 1), "scale": (2, 2), "rotation": 1,
               "wrap_s": "clamp", "wrap_t": "mirror"}
    return plain([
        [add_box("crate", UP, (1, 1, 1), density_scale=2, group="a", lightmapped=True, casts=False),
         move("floor", UP, rotation=turn(UP, 1), scale=(2, 1, 1), mesh="crate"),
         change("object", "far", mesh="crate", lod_of="crate", matrix=np.eye(4).ravel(), replace=True),
         remove("object", "far") + remove("object", "crate") + remove("light", "sun")],
        [change("object", "copse", move_by=UP, rotation=turn(UP, 1), casts=False),
         change("object", "tree_LOD0", scale=(1, 2, 1), children=True),
         change("object", "elm", copy_of="tree_LOD0", translation=UP),
         change("object", where={"id": "[c-f]?*", "node": "*"}, move_by=UP),
         change("object", where={"material": "*"}, material=None),
         change("light", where={"id": "*"}, move_by=UP),
         [{"op": "object.remove", "where": {"id": "e*"}}],
         [{"op": "object.remove", "id": "copse", "children": True}]],
        [change("image", "dots", width=2, height=2, format="srgb8", pixels=np.ravel(PIXELS)) +
         change("material", "paint", albedo=(1, 0, 0), emission=(0, 1, 0), albedo_texture=wrapped, alpha=0.5,
                emission_texture=wrapped, transmission_texture=None, alpha_mode="blend", alpha_cutoff=0.2,
                transmission=0.1, double_sided=True, style="neon"),
         change("mesh", "mat", positions=CORNERS, indices=QUAD_INDICES, normals=[UP] * 4, uv0=QUAD_UVS,
                uv1=QUAD_UVS, colors=np.ones(12), parts=[{"start": 0, "count": 3, "slot": 1}, (3, 3, 0)]) +
         change("object", "floor", mesh="mat", material="paint", materials=[None, "paint"]),
         change("environment", color=(1, 1, 1), image="dots", intensity=2, rotation=1)],
        [change("light", "sun", type="sun", angle=0.1, rotation=turn(UP, 1), indirect=2, shadows=False),
         change("light", "bulb", type="spot", inner=0.2, outer=1, range=9, aspect=2, mode="indirect", **beam),
         change("light", "bulb", type="area", shape="disc", size=(1, 2), style="pulse"),
         change("light", "down", type="ies", peak=9, profile={"rows": 2, "columns": 1, "candela": (1, 0)}),
         change("grid", "air", position=UP, size=(1, 1, 1), counts=(2, 1, 2), placement="centres", near=0.1,
                far=9, sample_count=8, bounces=1, start=0, count=2, intensity=1, falloff=1, priority=-1),
         change("settings", density=4, page=64, unwrap="squares", padding=1, max_pages=2, quality="preview",
                samples=4, bounces=1, seed=7, denoise=False, source="probes", outputs=["ao"], white=9)],
        [change("light", "down", type="ies", profile="lamp.ies"), change("image", "dots", file="paint.png"),
         change("light", "slide", type="projector", map="paint.png", angle=1, penumbra=0.5, **beam),
         change("material", "paint", albedo_texture={"image": "paint.png"})[0]],
    ])


def ies(_):
    return [{"lamp.ies": text.encode()} for text in LAMPS]


def gltf(lumel):
    (lumel.folder / "paint.png").write_bytes(NAMED_FILES["paint.png"])
    paths = [lumel.scene_path(scene()) for scene in (painted, lit, nested, posed, extended)]
    lumel.bake(paths[-1], density=2, quality="preview")  # A seed that is refused would lead nowhere.
    for flags in ("-c", "-cc"):
        paths.append(lumel.new_path("packed", ".glb"))
        subprocess.run(["gltfpack", "-i", paths[3], "-o", paths[-1], "-ac", flags], check=True)
    text = lit().write(lumel.new_path("scene", ".gltf")).read_bytes()
    trees = [glb_parts(path.read_bytes()) for path in paths] + [json.loads(text)]
    return [{"scene": scene} | NAMED_FILES for scene in (*trees, paths[2].read_bytes(), text)]


def edits(lumel):
    scripts = transactions()
    return [{"edits.jsonl": script} | NAMED_FILES | base
            for base in (NAMED_FILES, *gltf(lumel)[:4]) for script in scripts] + [
        {"edits.jsonl": json_lines(script).encode()} for script in scripts]


def bake_folder(lumel):
    def content(path):
        readers = {".json": json.loads, ".glb": glb_parts}
        return readers.get(path.suffix, bytes)(path.read_bytes())

    floor = Scene().quad("floor", (0, 0, 0), (1, 1)).light("bulb", "point", UP)
    styled = floor.copy().light("torch", "point", UP, style="flicker").grid("air", UP, (1, 1, 1), (2, 1, 1))
    for name, data in NAMED_FILES.items():
        (lumel.folder / name).write_bytes(data)
    bakes = [lumel.bake(scene, density=4, samples=4) for scene in (floor, styled, painted().sky("paint.png"))]
    return [{path.name: content(path) for path in bake.path.iterdir() if path.name != "preview.png"}
            for bake in bakes]


def config(_):
    everything = ("\ufeff# mine\nlisten = ipc:///run/a\nlisten=tcp://[::1]:7\r\n\ttls = certs\r"
                  "insecure = yes\ngroup = artists\ndevice = gpu\nstate = here\n"
                  "checkpoint-seconds = 5\nlog-level = debug\n")
    limits = "".join(f"max-{name} = {value}\n" for name, value in {
        "memory": "1G", "parked": 0, "arrays": "1T", "upload": "9K", "message": "32M", "clients": 7,
        "scenes": 2, "triangles": 1000, "texels": "1M", "probes": 0, "step": 60}.items())
    return [{"lumeld.conf": first.encode(), "reloaded.conf": second.encode()}
            for first in (everything, limits) for second in (everything, limits)]


def shards(lumel):
    def files(count):
        for index in range(count):
            folder = lumel.new_path("shard")
            lumel.run("bake", path, "-o", folder, *options(shard=f"{index}/{count}", density=2, samples=4))
            yield from ((f"{index}/{file.name}", file.read_bytes()) for file in folder.iterdir())

    def unsealed(text):
        return {key: value for key, value in json.loads(text).items() if key != "checksum"}

    path = lumel.scene_path(Scene().quad("floor", (0, 0, 0), (1, 1)).light("bulb", "point", UP))
    whole = [dict(files(count)) for count in (1, 2)]
    return whole[1:] + [{name: unsealed(data) if name.endswith(".json") else data
                         for name, data in folders.items()} for folders in whole]


def frames_of(data):
    """The frames of a checkpoint, unpacked. docs/store.md has the format."""
    frames, place, room = [], 8, ctypes.create_string_buffer(1 << 20)
    while size := struct.unpack_from("<Q", data, place)[0]:
        count = ctypes.CDLL("libzstd.so.1").ZSTD_decompress(room, len(room), data[place + 24:], size)
        assert count > 0
        frames.append(join_planes(room.raw[:count]))
        place += 24 + size
    return frames


def checkpoints(lumel):
    """They were saved at version 1, and the scene has one version or two."""
    first = YARD + change("settings", density=2, page=64) + change("grid", "air", counts=(2, 1, 1))
    with Durable(lumel.folder / "state") as daemon:
        yard = Remote(daemon.link, "yard")
        yard.ask("edit", create=True, edits=first)
        yard.wait()
    files = {kind: daemon.checkpoints(kind)[0].read_bytes() for kind in ("layout", "samples")}
    layout, samples = frames_of(files["layout"]), frames_of(files["samples"])
    trees = {"layout": [msgpack.unpackb(layout[0]), layout[1]],
             "samples": [*map(msgpack.unpackb, samples[:2]), samples[2][:100]]}
    return [{"edits": versions} | content for versions in ([first], [first, remove("object", "shelf")])
            for content in (trees, files)]


def polled(link):
    """Lists of replies: a whole scene, a change, a failure, and a compressed one."""
    with Remote(link, "yard") as yard:
        yard.edit(*YARD, *change("settings", density=2, samples=4, outputs=["shadowmask"]),
                  *change("grid", "air", counts=(2, 1, 1)))
        yard.wait()
        yard.cursor = None
        packed, whole = yard.ask("poll", compress="zstd"), yard.poll()
        yard.edit(*change("light", "torch", position=UP, style="flicker"), *remove("object", "shelf"))
        changed = yard.wait()[-2:]
        yard.edit(*change("settings", density=1e9))
        while "failure" not in yard.poll(wait_ms=1000):
            pass
        return [[whole], changed, [whole, *changed], [yard.last], [packed]]


def asked(link):
    """Lists of requests, with one of every type."""
    with Remote(link, "baked") as baked:
        baked.edit(*json.loads(Path(__file__).with_name("resident.json").read_text()))
        baked.wait()
        pieces = [baked.ask("samples.get")]
        while "data" in pieces[-1]:
            pieces.append(baked.ask("samples.get", cursor=pieces[-1]["cursor"]))
    corners, script = CORNERS.astype("<f4").tobytes(), msgpack.packb(YARD)
    named, halves = {"hash": content_hash(corners)}, [corners[:24], corners[24:]]
    edit = {"type": "edit", "scene": "a", "create": True, "if_version": 0, "sender": 1, "serial": 1}
    return [
        *([edit | {"edits": sum(lines, [])}] for lines in transactions()[1:4]),
        [edit | {"edits": YARD},
         {"type": "edit", "scene": "a", "edits": transactions()[1][0], "advise": True},
         {"type": "poll", "scene": "a", "changes_since": 0}],
        [{"type": "hello", "protocol": 1}, {"type": "status"}, {"type": "status", "scene": "baked"}],
        [{"type": "upload", "size": 48, "offset": 24 * i, "data": halves[i]} | named for i in (0, 1)] +
        [{"type": "missing", "hashes": [named["hash"].hex()]}, {"type": "download", "offset": 0} | named,
         edit | {"edits": change("mesh", "quad", positions=named, indices=QUAD_INDICES)}],
        [{"type": "upload_many", "arrays": [*halves, script]}, edit | {"edits_hash": content_hash(script)},
         {"type": "assemble", "parts": list(map(content_hash, halves))}],
        [{"type": kind, "scene": "a"} for kind in ("open", "pause", "poll", "resume", "fetch", "close")],
        [edit | {"edits": YARD}, {"type": "fetch", "scene": "a", "compress": "zstd"},
         {"type": "camera", "scene": "baked", "position": UP, "direction": (0, -1, 0), "field": 1}],
        [{"type": "poll", "scene": "baked", "cursor": baked.cursor, "budget": 9000, "wait_ms": 5, "reader": 1,
          "quality": "final"}],
        *([{"type": "samples.put", "scene": "baked", "data": piece["data"]},
           {"type": "samples.get", "scene": "baked", "cursor": piece["cursor"]}] for piece in pieces[:-1])]


def messages(lumel):
    with Connection(lumel.environment["LUMEL_URL"]) as link:
        return [{"requests": some} for some in asked(link)] + [{"replies": some} for some in polled(link)]


def generate(fuzzer, folder, url):
    """The values that the fuzzer of this name starts from. `folder` is for scratch files."""
    return globals()[fuzzer](Lumel(folder, url))
