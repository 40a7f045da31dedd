"""`lumel open --watch`, and the example of a frame loop."""
import json
import os
import queue
import socket
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from builder import Scene, box_mesh, png_bytes, sphere_mesh
from programs import BUILD, TIMEOUT, Daemon, Lumel, Resident
from wire import YARD, Connection, Remote


class Watcher(Resident):
    """The running command, and its scene."""

    def __init__(self, lumel, name, process):
        super().__init__(lumel, name)
        self.records, self.messages = queue.Queue(), queue.Queue()
        for stream, lines in (process.stdout, self.records), (process.stderr, self.messages):
            threading.Thread(target=lambda s=stream, to=lines: [*map(to.put, s), to.put(None)]).start()

    def sent(self):
        """How many edits the next save took."""
        return json.loads(self.records.get(timeout=TIMEOUT))["edits"]

    def says(self, words):
        while words not in self.messages.get(timeout=TIMEOUT):
            pass

    def items(self, kind):
        with Connection(self.lumel.environment["LUMEL_URL"]) as link:
            edits = link.ask("fetch", scene=self.name)["edits"]
        return {edit.get("id"): edit for edit in edits if edit["op"] == f"{kind}.set"}


@contextmanager
def watching(lumel, path, *options):
    """The scene is paused, since these tests are about what is sent."""
    with Connection(lumel.environment["LUMEL_URL"]) as link, Remote(link, lumel.folder.name) as scene:
        scene.ask("pause")
        process = lumel.start("open", scene.name, path, "--watch", "--json", "--density", 2, *options)
        try:
            yield Watcher(lumel, scene.name, process)
            assert process.poll() is None
        finally:
            process.kill()
            process.wait()


def level(rooms=2, moved=0):
    """Rooms in a square, each with crates, a vase and a lamp. The first crate has moved along X."""
    scene = Scene().sky((1, 1, 1))
    box = scene.mesh(*box_mesh(), material=scene.material(name="oak"), name="box")
    vase = scene.mesh(*sphere_mesh(), name="vase")
    for room, (x, z) in enumerate(np.ndindex(rooms, rooms)):
        scene.node(f"floor-{room}", box, translation=(6 * x, -0.1, 6 * z), scale=(6, 0.2, 6))
        scene.node(f"vase-{room}", vase, translation=(6 * x, 0.5, 6 * z + 2))
        scene.light(f"lamp-{room}", "point", (6 * x, 2, 6 * z))
        for k in range(3):
            scene.node(f"crate-{room}-{k}", box, translation=[6 * x, 0.5 + k, 6 * z])
    scene.find("crate-0-0")["translation"][0] += moved
    return scene


def save_by_rename(scene, path):
    os.replace(scene.write(path.with_name("saving.glb")), path)


@pytest.mark.parametrize("save", [Scene.write, save_by_rename])
def test_saving_a_level_with_one_crate_moved_sends_one_edit(lumel, save):
    path = level(8).write(lumel.folder / "level.glb")
    with watching(lumel, path) as watch:
        assert watch.sent() > 6 * 64
        for moved in 1, 2:
            save(level(8, moved), path)
            assert watch.sent() == 1
            assert watch.items("object")["crate-0-0"]["translation"] == [moved, 0.5, 0]
        save(level(8, 2), path)
        assert watch.sent() == 0 and watch.status()["version"] == 3


def test_an_export_has_all_that_was_saved(lumel):
    def exported_nodes():
        with lumel.start("resume", watch.name) as resuming:
            resuming.communicate()
        data = (watch.export("preview").path / "scene.glb").read_bytes()
        document = json.loads(data[20:20 + int.from_bytes(data[12:16], "little")])
        return {node["name"]: node.get("translation") for node in document["nodes"]}

    scene = level(1).node("spawn", translation=(1, 0, 0))
    path = scene.write(lumel.folder / "level.glb")
    with watching(lumel, path, "--samples", 1) as watch:
        watch.sent()
        scene.find("crate-0-0")["translation"] = scene.find("lamp-0")["translation"] = (2, 1, 0)
        scene.write(path)
        assert watch.sent() == 2
        assert exported_nodes()["crate-0-0"] == exported_nodes()["lamp-0"] == [2, 1, 0]
        scene.find("spawn")["translation"] = (3, 0, 0)  # no edit can carry this, so the file must
        scene.write(path)
        assert watch.sent() == 1 and exported_nodes()["spawn"] == [3, 0, 0]


def test_half_a_file_is_waited_out(lumel):
    whole = level(moved=1).write(lumel.folder / "next.glb").read_bytes()
    path = lumel.folder / "level.glb"
    path.write_bytes(whole[:100])
    with watching(lumel, path) as watch:
        watch.says("waiting for the next save")
        level().write(path)
        watch.sent()
        path.unlink()
        watch.says("the last good scene stays")
        with path.open("wb", buffering=0) as stream:
            stream.write(whole[:-8])
            watch.says("the last good scene stays")
            assert watch.status()["version"] == 1
            stream.write(whole[-8:])
        assert watch.sent() == 1


def test_the_files_that_a_scene_names_are_watched_too(lumel):
    def paint(name, level):
        (lumel.folder / name).write_bytes(png_bytes(np.full((1, 1, 3), level)))

    def levels():
        return {name: image["pixels"][0] for name, image in watch.items("image").items()}

    scene = Scene().light("beam", "projector", map="slide.png")
    texture = scene.add("textures", {"source": scene.add("images", {"name": "oak", "uri": "oak%20a.png"})})
    scene.quad("floor", (0, 0, 0), (2, 2), material=scene.material(texture={"index": texture}))
    scene.doc["buffers"] = [{"uri": "level.bin", "byteLength": len(scene.binary)}]
    (lumel.folder / "level.bin").write_bytes(scene.binary)
    for name in "oak a.png", "slide.png", "sky.png":
        paint(name, 10)
    with watching(lumel, scene.write(lumel.folder / "level.gltf"), "--sky", "sky.png") as watch:
        watch.sent()
        for name, image in ("oak a.png", "oak"), ("slide.png", "slide.png"), ("sky.png", "sky"):
            paint(name, 20)
            assert watch.sent() and levels()[image] == 20

        (lumel.folder / "oak a.png").write_bytes(png_bytes(np.zeros((1, 1, 3)))[:40])
        watch.says("the last good scene stays")
        assert levels()["oak"] == 20
        paint("oak a.png", 30)
        assert watch.sent() and levels()["oak"] == 30

        (lumel.folder / "level.bin").write_bytes(np.float32(-1.5).tobytes() + scene.binary[4:])
        assert watch.sent() and np.frombuffer(watch.items("mesh")["floor"]["positions"], "<f4").min() == -1.5


def test_an_obj_file_is_watched_with_its_materials(lumel):
    path, library = lumel.folder / "level.obj", lumel.folder / "paints.mtl"
    path.write_text("mtllib paints.mtl\nusemtl red\nv 0 0 0\nv 0 0 1\nv 1 0 0\nf 1 2 3\n")
    library.write_text("newmtl red\nKd 1 0 0\n")
    with watching(lumel, path) as watch:
        watch.sent()
        library.write_text("newmtl red\nKd 0.5 0 0\n")
        assert watch.sent() and watch.items("material")["red"]["albedo"] == [0.5, 0, 0]


@pytest.mark.parametrize("consent", ["--force", "save"])
def test_other_clients_edits_stay_unless_the_user_lets_them_go(lumel, consent):
    scene = level(1)
    path = scene.write(lumel.folder / "level.glb")
    with watching(lumel, path, *[consent] * (consent == "--force")) as watch:
        watch.sent()
        watch.edit({"op": "light.set", "id": "extra"},
                   [{"op": "object.remove", "id": "vase-0"}, {"op": "mesh.remove", "id": "vase"}])
        scene.doc["scenes"][0]["nodes"].remove(scene.doc["nodes"].index(scene.find("crate-0-2")))
        scene.write(path)
        watch.sent()
        assert "extra" in watch.items("light")
        assert set(watch.items("object")) == {"floor-0", "crate-0-0", "crate-0-1"}
        scene.find("vase-0")["translation"] = (1, 1, 1)
        if consent == "save":
            scene.write(path)
            watch.says('would undo those of object "vase-0"')
            assert "vase-0" not in watch.items("object") and "extra" in watch.items("light")
            lumel.run("save", watch.name, "-o", "kept.glb")
        scene.write(path)
        watch.says("equal to the file again")
        assert watch.sent() and "vase-0" in watch.items("object")


def test_a_save_and_an_edit_may_change_different_fields_of_one_item(lumel):
    path = level(1).write(lumel.folder / "level.glb")
    with watching(lumel, path) as watch:
        watch.sent()
        watch.edit({"op": "object.set", "id": "crate-0-0", "density_scale": 2})
        level(1, moved=1).write(path)
        assert watch.sent() == 1
        crate = watch.items("object")["crate-0-0"]
        assert (crate["translation"], crate["density_scale"]) == ([1, 0.5, 0], 2)

        watch.edit({"op": "object.set", "id": "crate-0-0", "translation": [0, 3, 0]})
        level(1, moved=2).write(path)
        watch.says("never exported")
        assert watch.items("object")["crate-0-0"]["translation"] == [0, 3, 0]


def test_a_save_reaches_a_daemon_that_was_away(tmp_path):
    path = level(1).write(tmp_path / "level.glb")
    with Daemon("--no-state") as first:
        lumel = Lumel(tmp_path, first.url)
        process = lumel.start("open", "hall", path, "--watch", "--json", "--density", 1)
        try:
            watch = Watcher(lumel, "hall", process)
            watch.sent()
            first.process.kill()
            first.process.wait()
            level(1, moved=1).write(path)
            watch.says("when the daemon is back")
            with Daemon("--listen", first.url):
                assert watch.sent() and watch.items("object")["crate-0-0"]["translation"] == [1, 0.5, 0]
        finally:
            process.kill()
            process.wait()


def test_what_no_save_would_mend_ends_the_command(lumel):
    assert "absent.glb" in lumel.refusal("open", "hall", "absent.glb", "--watch")


def test_open_dials_again_for_a_daemon_that_is_still_starting(daemon, tmp_path):
    path = tmp_path / "socket"
    with socket.socket(socket.AF_UNIX) as starting:
        starting.bind(str(path))
        starting.listen()
        (tmp_path / "ready").symlink_to(daemon.socket)
        lumel = Lumel(tmp_path, f"ipc://{path}")
        with lumel.start("open", "early", Scene().write(tmp_path / "empty.glb")) as process:
            with starting.accept()[0]:  # the first try is hung up on, once the daemon has taken the path
                (tmp_path / "ready").replace(path)
            assert process.wait(TIMEOUT) == 0
    lumel.run("close", "early")


def test_the_frame_loop_example_drags_an_object_and_fills_its_texture(lumel, daemon):
    source = Path(__file__).parents[2] / "client/examples/frame_loop.c"
    assert len(source.read_text().splitlines()) < 100
    with Connection(daemon.url) as link, Remote(link, "frame-loop") as scene:
        scene.edit(*YARD, {"op": "settings.set", "quality": "preview"})
        done = subprocess.run([BUILD / "examples/frame_loop", scene.name, "shelf"], env=lumel.environment,
                              capture_output=True, text=True, timeout=TIMEOUT, check=True)
        scene.wait("preview")
        shelf, = (edit for edit in scene.ask("fetch")["edits"] if edit.get("id") == "shelf")
        assert shelf["translation"] == [1, 0.5, 0]
        assert done.stdout == f"Page 0 has {np.count_nonzero(scene.page()[..., 1])} lit texels.\n"
