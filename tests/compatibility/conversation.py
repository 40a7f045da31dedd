"""A conversation on the wire, kept as a msgpack array of [request, reply], each the bytes of a message."""
import struct
import time

import msgpack

from programs import TIMEOUT
from wire import QUAD, YARD, content_hash, move

SCENE = "recorded"
CORNERS = struct.pack("<12f", *QUAD["positions"])


def requests():
    """Every request of the protocol but those for samples, which the shards cover; then some refusals."""
    digest = content_hash(CORNERS)
    torch = {"op": "light.set", "id": "torch", "type": "point", "position": [2, 1, 2], "style": "flicker"}
    settings = {"op": "settings.set", "density": 3, "samples": 64}
    yield {"type": "hello", "protocol": 1}
    yield {"type": "devices"}
    yield {"type": "missing", "hashes": [digest]}
    yield {"type": "upload", "hash": digest, "size": len(CORNERS), "offset": 0, "data": CORNERS}
    yield {"type": "download", "hash": digest}
    for request in (
        {"type": "open"},
        {"type": "pause"},
        {"type": "edit", "edits": [*YARD, QUAD | {"positions": {"hash": digest}}, torch, settings]},
        {"type": "camera", "position": [0, 2, 0], "direction": [0, -1, 0], "field": 1},
        {"type": "edit", "edits": move(1), "if_version": 1},
        {"type": "resume"},
        {"type": "poll", "wait_ms": 1000, "quality": "final"},
        {"type": "status"},
        {"type": "fetch"},
        {"type": "edit", "edits": {"op": "mesh.remove", "id": "quad"}},
        {"type": "edit", "edits": move(2), "if_version": 1},
        {"type": "close"},
        {"type": "poll"},
    ):
        yield request | {"scene": SCENE}


def exchange(link, request):
    """The reply. A poll is sent again until it brings the final light, so that timing plays no part."""
    deadline = time.monotonic() + TIMEOUT
    while True:
        reply = link.receive(link.send_bytes(request))
        held = reply.get("held", {})
        if "cursor" not in reply or (held.get("version"), held.get("quality")) == (reply["version"], "final"):
            return reply
        assert time.monotonic() < deadline
        time.sleep(0.02)


def record(link):
    sent = map(msgpack.packb, requests())
    return msgpack.packb([[request, msgpack.packb(exchange(link, request))] for request in sent])
