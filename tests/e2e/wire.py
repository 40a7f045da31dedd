"""A second client, written from docs/protocol.md alone: it shares no code with liblumel, not even nng."""
import contextlib
import ctypes
import itertools
import socket
import struct
import time

import msgpack
import numpy as np

from programs import TIMEOUT

QUALITIES = ["none", "preview", "final"]
TILE = 32
PROBE = np.dtype([("sh", "<f4", 27), ("valid", "<u4")])

QUAD = {"op": "mesh.set", "id": "quad", "positions": [-1, 0, -1, -1, 0, 1, 1, 0, 1, 1, 0, -1],
        "indices": [0, 1, 2, 0, 2, 3]}
# A floor of several tiles, with a shelf that casts a shadow on it.
YARD = [
    QUAD,
    {"op": "object.set", "id": "floor", "mesh": "quad", "scale": [3, 3, 3]},
    {"op": "object.set", "id": "shelf", "mesh": "quad", "translation": [0, 0.5, 0]},
    {"op": "light.set", "id": "lamp", "type": "point", "position": [0, 3, 0], "intensity": 40},
    {"op": "grid.set", "id": "air", "position": [0, 1.5, 0], "counts": [6, 2, 6], "sample_count": 16},
    {"op": "environment.set", "color": [0.2, 0.3, 0.5]},
    {"op": "settings.set", "density": 12, "samples": 8},
]
ENDLESS = {"op": "settings.set", "samples": 16_000_000}


def move(x):
    return {"op": "object.set", "id": "shelf", "translation": [x, 0.5, 0]}


def join_planes(data):
    """Undoes what is done to a message before zstd compresses it."""
    planes = np.frombuffer(data, "u1")
    message = np.empty_like(planes)
    for plane in range(8):
        length = len(message[plane::8])
        message[plane::8], planes = np.cumsum(planes[:length], dtype="u1"), planes[length:]
    return message.tobytes()


def content_hash(data):
    class Halves(ctypes.Structure):
        _fields_ = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]
    function = ctypes.CDLL("libxxhash.so.0").XXH3_128bits
    function.restype = Halves
    digest = function(data, ctypes.c_size_t(len(data)))
    return struct.pack(">QQ", digest.high, digest.low)


class Connection:
    """A REQ socket, on which any number of requests may be out at once."""

    def __init__(self, url, timeout=TIMEOUT):
        scheme, address = url.split("://")
        self.prefix = b"\1" if scheme == "ipc" else b""
        self.socket = socket.socket(socket.AF_UNIX if scheme == "ipc" else socket.AF_INET)
        self.socket.settimeout(timeout)
        self.numbers = itertools.count(1 << 31)
        self.replies = {}
        try:
            host, _, port = address.rpartition(":")
            if scheme == "ipc":
                self.connect_to_file(address)
            else:
                self.socket.connect((host, int(port)))
            self.socket.sendall(b"\0SP\0\0\x30\0\0")
            assert self.read(8) == b"\0SP\0\0\x31\0\0"
        except OSError:
            self.socket.close()
            raise

    def connect_to_file(self, path):
        """The file of a daemon that is starting is there a moment before it accepts connections."""
        for _ in range(100):
            with contextlib.suppress(ConnectionRefusedError):
                return self.socket.connect(path)
            time.sleep(0.01)
        self.socket.connect(path)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def read(self, size):
        data = bytearray()
        while len(data) < size:
            part = self.socket.recv(size - len(data))
            if not part:
                raise ConnectionResetError
            data += part
        return data

    def send_bytes(self, body):
        """The request's number."""
        number = next(self.numbers)
        self.socket.sendall(self.prefix + struct.pack(">QI", len(body) + 4, number) + body)
        return number

    def send(self, kind, **members):
        return self.send_bytes(msgpack.packb({"type": kind} | members))

    def receive(self, number):
        while number not in self.replies:
            size, answered = struct.unpack(">QI", self.read(len(self.prefix) + 12)[-12:])
            self.replies[answered] = msgpack.unpackb(self.read(size - 4))
        return self.replies.pop(number)

    def ask(self, kind, **members):
        reply = self.receive(self.send(kind, **members))
        assert "error" not in reply, reply
        return reply

    def refusal(self, kind, **members):
        return self.receive(self.send(kind, **members))["error"]


class Remote:
    """A resident scene, and this client's copy of its light."""

    def __init__(self, link, name):
        self.link, self.name = link, name
        self.cursor, self.last = None, None
        self.tiles, self.probes, self.objects, self.unwraps = {}, {}, {}, {}
        self.pages, self.grids, self.styles = [], [], []

    def __enter__(self):
        self.ask("open")
        return self

    def __exit__(self, *_):
        self.link.receive(self.link.send("close", scene=self.name))

    def ask(self, kind, **members):
        return self.link.ask(kind, scene=self.name, **members)

    def edit(self, *edits):
        return self.ask("edit", edits=edits)["version"]

    def start_poll(self, **members):
        return self.link.send("poll", scene=self.name, cursor=self.cursor, **members)

    def poll(self, **members):
        return self.take(self.link.receive(self.start_poll(**members)))

    def take(self, reply):
        assert "error" not in reply, reply
        if reply["reset"]:
            self.tiles, self.probes, self.objects = {}, {}, {}
        if "layout" in reply:
            layout = reply["layout"]
            self.pages = layout["pages"]
            self.unwraps |= {unwrap["key"]: unwrap for unwrap in layout["unwraps"]}
            self.objects |= {entry["slot"]: entry for entry in layout["objects"]}
            self.objects = {slot: entry for slot, entry in self.objects.items()
                            if slot < layout["slots"] and "id" in entry}
        self.grids = reply.get("grids", self.grids)
        self.styles = reply.get("styles", self.styles)
        for tile in reply.get("tiles", []):
            self.tiles[tile["page"], tile["layer"], tile["x"], tile["y"]] = tile
        for block in reply.get("probes", []) + reply.get("styled_probes", []):
            self.probes[block["grid"], block.get("style", 0), block["start"]] = block
        self.cursor, self.last = reply["cursor"], reply
        return reply

    def wait(self, goal="final", **members):
        """Polls until this client holds the scene's light at that quality. Yields the replies."""
        replies = [self.poll(**members)]
        version = self.last["version"]
        deadline = time.monotonic() + TIMEOUT
        while True:
            held = self.last.get("held")
            if held and held["version"] >= version and held["quality"] in QUALITIES[QUALITIES.index(goal):]:
                return replies
            failure = self.last.get("failure")
            assert not failure or self.last["progress"]["version"] < version, failure
            assert time.monotonic() < deadline
            replies.append(self.poll(wait_ms=1000, **members))

    def page(self, number=0, layer=0):
        """RGBA floats."""
        height, width = self.pages[number]["height"], self.pages[number]["width"]
        texels = np.zeros((height + TILE, width + TILE, 4), np.float32)
        for (page, its_layer, x, y), tile in self.tiles.items():
            if (page, its_layer) == (number, layer) and "halves" in tile:
                halves = np.frombuffer(tile["halves"], "<f2").reshape(TILE, TILE, 4).astype(np.float32)
                halves[..., :3] *= tile["scale"]
                texels[y * TILE:(y + 1) * TILE, x * TILE:(x + 1) * TILE] = halves
        return texels[:height, :width]

    def grid_probes(self, slot=0, style=0):
        count = np.prod(self.grids[slot]["counts"])
        data = b"".join(self.probes.get((slot, style, start), {}).get("data", bytes(64 * PROBE.itemsize))
                        for start in range(0, count, 64))
        return np.frombuffer(data, PROBE)[:count]

    def rectangle(self, name):
        """The page, x, y, width and height of an object that is one piece."""
        entry, = (entry for entry in self.objects.values() if entry["id"] == name)
        (place,), (piece,) = entry["places"], self.unwraps[entry["unwrap"]]["pieces"]
        return place["page"], place["x"], place["y"], piece["width"], piece["height"]

    def state(self):
        """All that this client holds, for comparing with another."""
        return (self.pages, self.objects, self.grids,
                [self.page(number).tobytes() for number in range(len(self.pages))],
                [self.grid_probes(slot).tobytes() for slot, grid in enumerate(self.grids) if grid])
