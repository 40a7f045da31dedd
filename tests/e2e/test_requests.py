"""Requests and uploads, well formed and not. After each the daemon must go on."""
import random

import msgpack
import numpy as np
import pytest

from wire import QUAD, YARD, Connection, Remote, content_hash

HASH = bytes(16)


@pytest.fixture(scope="module")
def scene(daemon):
    with Connection(daemon.url) as link, Remote(link, "requests") as remote:
        remote.edit(QUAD)
        yield remote


def pairs(*members):
    """A map that may repeat a key."""
    return msgpack.Packer().pack_map_pairs(members)


def request(kind, **members):
    return msgpack.packb({"type": kind, "scene": "requests"} | members)


MALFORMED = [
    (b"", "cut short"),
    (b'{"type": "hello"}', "more bytes follow"),
    (b"\xdd\xff\xff\xff\xff", "claims a length past its end"),
    (b"\x81\xa4type\xa1\xff", "not UTF-8"),
    (b"\x91" * 1000 + b"\x90", "nested deeper than the limit"),
    (msgpack.packb([1]), 'must be a map with a "type"'),
    (pairs(("type", "status"), ("type", "close")), 'gives "type" twice'),
    (pairs(("type", "status"), (1, 2)), "keys must be text"),
    (request("status", **{f"key {number}": 0 for number in range(99)}), "more keys than the limit"),
    (request("bake"), 'unknown request type "bake"'),
    (request("hello", protocol=99), "speaks protocol 1"),
    (request("open", scene=""), "a name of 1 to 255 bytes"),
    (request("open", scene="x" * 256), "a name of 1 to 255 bytes"),
    (request("poll", scene="absent"), 'no scene named "absent"'),
    (request("edit", scene="absent", edits=[]), 'no scene named "absent"'),
    (request("edit"), 'no "edits"'),
    (request("edit", edits=None)[:-1] + pairs(("op", "settings.set"), ("seed", 1), ("seed", 2)),
     "given twice"),
    (request("poll", quality="best"), "none, preview or final"),
    (request("poll", cursor="text"), "cursor must be the bytes"),
    (request("poll", wait_ms=-1), "wait_ms must be a whole number"),
    (request("camera", position=[0, 0, 0], direction=[0, 0, 0], field=1), "a direction that is not zero"),
    (request("camera", position=[0, float("nan"), 0], direction=[1, 0, 0], field=1), "a finite position"),
    (request("missing"), 'needs "hashes"'),
    (request("missing", hashes=[b"short"]), "a hash must be 16 bytes"),
    (request("upload", hash=HASH, size=4, offset=0, data="text"), "data that is bytes"),
    (request("upload", hash=HASH, size=4, offset=0, data=b"12345"), "ends past the size"),
    (request("upload", hash=HASH, size=4, offset=2, data=b"34"), "the upload goes on at offset 0"),
    (request("upload", hash=HASH, size=4, offset=0, data=b"1234"), "does not match its hash"),
    (request("upload", hash=HASH, size=2**40, offset=0, data=b"1"), "past the limit"),
    (request("download", hash=HASH), "no array of that hash"),
]


@pytest.mark.parametrize("body, cause", MALFORMED, ids=[cause for _, cause in MALFORMED])
def test_a_malformed_request_is_refused_with_its_cause(scene, body, cause):
    before = scene.ask("fetch")
    assert cause in scene.link.receive(scene.link.send_bytes(body))["error"]["message"]
    assert scene.ask("fetch") == before


def test_damaged_requests_are_all_answered(scene):
    chance = random.Random(1)
    with Remote(scene.link, "damaged") as victim:
        victim.ask("pause")
        bodies = [request(kind, scene=victim.name, **members) for kind, members in [
            ("edit", {"edits": YARD}),
            ("poll", {"cursor": victim.poll()["cursor"], "budget": 99, "quality": "final"}),
            ("camera", {"position": [1, 2, 3], "direction": [0.5, 0, 0], "field": 1.5}),
            ("upload", {"hash": HASH, "size": 9, "offset": 0, "data": b"data"})]]
        accepted = 0
        for _ in range(1000):
            body = bytearray(chance.choice(bodies))
            body[chance.randrange(len(body))] ^= 1 << chance.randrange(8)
            version = victim.ask("status")["version"]
            error = scene.link.receive(scene.link.send_bytes(body)).get("error")
            accepted += not error
            assert not error or (error["message"] and victim.ask("status")["version"] == version)
        assert 100 < accepted < 900


def test_a_message_past_the_announced_limit_ends_only_its_connection(daemon, scene):
    limit = scene.link.ask("hello", protocol=1)["limits"]["message_bytes"]
    with Connection(daemon.url) as link:
        assert "more bytes follow" in link.receive(link.send_bytes(bytes(limit)))["error"]["message"]
        with pytest.raises(ConnectionError):
            link.receive(link.send_bytes(bytes(limit + 100)))
    assert scene.ask("status")["meshes"] == 1


def test_an_upload_resumes_and_is_sent_once(daemon, scene):
    data = np.random.default_rng(1).random(9 * 500, np.float32).tobytes()
    name = content_hash(data)
    edit = {"op": "mesh.set", "id": "soup", "positions": {"hash": name.hex()}}

    def upload(link, start, end):
        return link.ask("upload", hash=name, size=len(data), offset=start, data=data[start:end])["received"]

    with Connection(daemon.url) as interrupted:
        assert [upload(interrupted, 0, 5000), upload(interrupted, 5000, 9001)] == [5000, 9001]
    assert scene.link.ask("missing", hashes=[name])["missing"] == [name]
    assert "upload it first" in scene.link.refusal("edit", scene=scene.name, edits=edit)["message"]
    assert [upload(scene.link, 0, 10), upload(scene.link, 9001, None)] == [9001, len(data)]
    assert scene.link.ask("missing", hashes=[name, HASH])["missing"] == [HASH]

    with Remote(scene.link, "uploaded") as other:
        other.edit(edit)
        assert other.ask("fetch")["blobs"] == [{"hash": name, "size": len(data)}]
        assert scene.link.ask("download", hash=name, offset=3) == {"size": len(data), "data": data[3:]}


def test_a_fetched_scene_makes_an_equal_one(scene):
    with Remote(scene.link, "original") as original, Remote(scene.link, "copy") as copy:
        original.edit(*YARD)
        copy.edit(*original.ask("fetch")["edits"])
        original.wait()
        copy.wait()
        assert copy.state() == original.state()


def test_the_limit_on_scenes_is_kept(scene):
    link = scene.link
    room = link.ask("hello", protocol=1)["limits"]["scenes"] - len(link.ask("status")["scenes"])
    for number in range(room):
        link.ask("open", scene=f"crowd {number}")
    error = link.refusal("open", scene="one more")
    for number in range(room):
        link.ask("close", scene=f"crowd {number}")
    assert error["code"] == "limit" and "close one" in error["message"]
