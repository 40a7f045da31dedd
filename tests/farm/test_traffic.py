"""What travels to a node and back, as counted on the wire."""
import subprocess

import msgpack
import numpy as np
import pytest

from builder import Scene, sphere_mesh
from levels import QUICK, differences, yard
from nodes import Node, Relay
from programs import SMALL_PREVIEW
from wire import YARD, Connection, Remote, content_hash, join_planes

IDLE = ("--density", 0.5, "--samples", 1, "--bounces", 0)


@pytest.fixture(scope="module")
def plain_node():
    with Node() as running:
        yield running


@pytest.fixture
def relay(plain_node):
    with Relay(plain_node) as watching:
        yield watching


@pytest.fixture
def link(plain_node):
    with Connection(plain_node.url) as connected:
        yield connected


def museum(seed):
    """Large meshes and images, and many meshes that are too small to travel by themselves."""
    scene, random = Scene(), np.random.default_rng(seed)
    for number in range(4):
        paint = scene.material(texture=scene.texture(random.integers(0, 256, (256, 256, 4))))
        scene.quad(f"picture-{number}", (number, 1, 0), (0.9, 0.9), material=paint)
        scene.node(f"bust-{number}", scene.mesh(*sphere_mesh(random.uniform(0.2, 0.4), 16, 24)),
                   translation=(number, 2, 0))
    for number in range(100):
        scene.box(f"brick-{number}", (number, 0, 2), random.uniform(0.2, 0.9, 3))
    return scene


def test_a_scene_is_sent_once_even_if_it_was_closed(lone_lumel, relay):
    path = lone_lumel.scene_path(museum(1))
    first, _ = relay.measure(lone_lumel, "open", "museum", path, *IDLE)
    assert first > path.stat().st_size
    assert relay.measure(lone_lumel, "open", "museum", path, *IDLE)[0] < first / 100
    relay.measure(lone_lumel, "close", "museum")
    # Another scene's uploads make the node look for arrays to drop.
    relay.measure(lone_lumel, "bake", lone_lumel.scene_path(museum(2)), "-o", "other", *IDLE, *SMALL_PREVIEW)
    assert relay.measure(lone_lumel, "open", "again", path, *IDLE)[0] < first / 100
    relay.measure(lone_lumel, "close", "again")


def test_a_changed_file_travels_without_its_meshes_and_images(lone_lumel, relay):
    scene = museum(3)
    first, _ = relay.measure(lone_lumel, "open", "changing", lone_lumel.scene_path(scene), *IDLE)
    scene.find("bust-0")["name"] = "a bust with a longer name"
    assert relay.measure(lone_lumel, "open", "changing", lone_lumel.scene_path(scene), *IDLE)[0] < first / 8
    relay.measure(lone_lumel, "export", "changing", "-o", "out", *SMALL_PREVIEW)
    assert b"a bust with a longer name" in (lone_lumel.folder / "out/scene.glb").read_bytes()
    relay.measure(lone_lumel, "close", "changing")


def test_compressed_tiles_are_smaller_and_the_same(lone_lumel, relay):
    bake = ("bake", lone_lumel.scene_path(yard()), *QUICK)
    _, plain = relay.measure(lone_lumel, *bake, "-o", "plain")
    _, packed = relay.measure(lone_lumel, *bake, "-o", "packed", "--compress")
    assert packed < plain / 2
    assert differences(lone_lumel.folder / "plain", lone_lumel.folder / "packed") == []


def test_a_compressed_reply_is_as_the_protocol_says(link):
    with Remote(link, "yard") as scene:
        scene.edit(*YARD)
        scene.wait()
        packed = scene.ask("poll", compress="zstd")["zstd"]
        planes = subprocess.run(["zstd", "-d"], input=packed, capture_output=True).stdout
        assert msgpack.unpackb(join_planes(planes)) == scene.ask("poll")
        assert "tiles" in scene.ask("poll", compress="a later method")


def test_edits_can_be_assembled_from_uploads(link):
    edits = msgpack.packb(YARD)
    parts = [edits[:100], edits[100:]]
    link.ask("upload_many", arrays=parts)
    name = link.ask("assemble", parts=[content_hash(part) for part in parts])["hash"]
    assert name == content_hash(edits)
    with Remote(link, "assembled") as scene:
        scene.ask("edit", edits_hash=name)
        for kind, members, cause in [
                ("upload_many", {"arrays": [b"", "text"]}, "values that are bytes"),
                ("assemble", {}, 'needs "parts"'),
                ("assemble", {"parts": [name, 7]}, "a hash must be"),
                ("assemble", {"parts": [bytes(16)]}, "upload it first"),
                ("edit", {"edits_hash": bytes(16)}, "upload it first"),
                ("edit", {"edits_hash": name, "edits": []}, "drop one"),
                ("edit", {"edits_hash": content_hash(parts[0])}, "message")]:
            assert cause in link.refusal(kind, scene="assembled", **members)["message"]
        assert (scene.ask("status")["objects"], scene.ask("status")["version"]) == (2, 1)


def test_parts_that_add_up_to_too_much_are_refused(link):
    part = bytes(1 << 20)
    link.ask("upload_many", arrays=[part])
    assert link.refusal("assemble", parts=[content_hash(part)] * 2001)["code"] == "limit"
