"""Each limit is announced, refuses what passes it, and leaves everything as it was."""
import numpy as np
import pytest

from programs import eventually
from supervised import Supervised
from wire import QUAD, YARD, Connection, Remote, content_hash, move


@pytest.fixture(scope="module")
def daemon():
    with Supervised(max_scenes=2, max_triangles=1000, max_probes=100, max_texels="16K", max_upload="20K",
                    max_arrays="48K", max_message="8M", max_clients=3) as running:
        yield running


@pytest.fixture
def yard(daemon):
    with daemon.connect() as link, Remote(link, "yard") as scene:
        scene.edit(*YARD)
        yield scene


def refused(scene, *edits):
    before = scene.ask("fetch")
    error = scene.link.refusal("edit", scene=scene.name, edits=edits)
    assert error["code"] == "limit" and scene.ask("fetch") == before
    return error["message"]


def image(name, shade, width=4096):
    return {"op": "image.set", "id": name, "width": width, "height": 1, "pixels": bytes([shade]) * 4 * width}


def test_hello_announces_the_configured_limits(yard):
    assert yard.link.ask("hello", protocol=1)["limits"].items() >= {
        "scenes": 2, "triangles": 1000, "probes": 100, "texels": 16 << 10, "blob_bytes": 20 << 10,
        "array_bytes": 48 << 10, "message_bytes": 8 << 20, "clients": 3}.items()


def test_scenes(yard):
    with Remote(yard.link, "second"):
        error = yard.link.refusal("edit", scene="third", create=True, edits=YARD)
    assert "limit of 2 scenes" in error["message"]


def test_triangles(yard):
    assert "1002 triangles" in refused(yard, QUAD | {"id": "many", "indices": [0, 1, 2] * 1000})
    yard.edit(QUAD | {"id": "many", "indices": [0, 1, 2] * 998})


def test_probes(yard):
    assert "max-probes" in refused(yard, {"op": "grid.set", "id": "air", "counts": [5, 5, 5]})
    yard.edit({"op": "grid.set", "id": "air", "counts": [5, 4, 5]})


def test_texels(yard):
    yard.wait()
    before = yard.state()
    yard.edit({"op": "settings.set", "density": 30})
    failure = eventually(lambda: yard.poll(wait_ms=1000).get("failure"))
    assert failure["code"] == "limit" and "16384" in failure["message"] and yard.state() == before
    yard.edit({"op": "settings.set", "density": 10})
    yard.wait()


def test_an_array_is_limited_whether_it_is_uploaded_or_inside_an_edit(yard):
    error = yard.link.refusal("upload", hash=bytes(16), size=21 << 10, offset=0, data=b"1")
    assert "max-upload" in error["message"]
    assert "max-upload" in refused(yard, image("wide", 1, width=6000))


def test_all_arrays_together(yard):
    yard.edit(image("a", 1), image("b", 2))
    assert "max-arrays" in refused(yard, image("c", 3), image("d", 4))
    data = np.arange(4500, dtype=np.float32).tobytes()
    error = yard.link.refusal("upload", hash=content_hash(data), size=len(data), offset=0, data=data[:10])
    assert "max-arrays" in error["message"], "at its first chunk"
    yard.edit({"op": "image.remove", "id": "a"}, {"op": "image.remove", "id": "b"})
    link, three = yard.link, [image("c", 3), image("d", 4), image("e", 5)]
    eventually(lambda: "error" not in link.receive(link.send("edit", scene="yard", edits=three)))


def test_messages(daemon, yard):
    with daemon.connect() as link, pytest.raises(ConnectionError):
        link.receive(link.send_bytes(bytes((8 << 20) + 100)))
    yard.edit(move(1))


def test_clients(daemon, yard):
    eventually(lambda: len(yard.link.ask("status")["clients"]) == 1)
    with daemon.connect(), daemon.connect() as third, Connection(daemon.url) as fourth:
        assert "limit of 3 clients" in fourth.refusal("hello", protocol=1)["message"]
        assert fourth.refusal("close", scene="yard")["code"] == "limit"
        third.socket.close()
        eventually(lambda: "error" not in fourth.receive(fourth.send("status", scene="yard")))
    assert daemon.log().count("limit of 3 clients") == 1
    eventually(lambda: len(yard.link.ask("status")["clients"]) == 1)


def test_a_scene_past_a_lowered_limit_can_still_be_edited_and_shrunk():
    with Supervised() as daemon, daemon.connect() as link, Remote(link, "yard") as yard:
        yard.edit(*YARD)
        daemon.reload(max_probes=10)
        yard.edit(move(1), {"op": "grid.set", "id": "air", "counts": [4, 2, 4]})
        assert "max-probes" in refused(yard, {"op": "grid.set", "id": "air", "counts": [5, 2, 4]})
