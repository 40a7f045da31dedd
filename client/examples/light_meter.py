#!/usr/bin/python3
"""A whole Lumel client, with a socket and msgpack alone, as docs/protocol.md describes it.

It lowers a lamp over a floor, and after each edit reads the light from the tiles that came back.

    lumeld --listen ipc:///tmp/lumel.sock &
    light_meter.py /tmp/lumel.sock
"""

import socket
import struct
import sys
from typing import Any

import msgpack  # type: ignore[import]

Map = dict[str, Any]

QUALITIES = ["none", "preview", "final"]
TILE_SIDE = 32
TEXEL = struct.Struct("<4e")
TRIANGLE_UVS = struct.Struct("<6f")
# On an ipc socket: the byte 1, the length of what follows it, and the request's number.
FRAME = struct.Struct(">BQI")
NUMBER_BYTES = 4
REQUEST_NUMBER = 0x80000001  # one request is in flight at a time, so one number will do
OUR_GREETING = b"\0SP\0\0\x30\0\0"
DAEMON_GREETING = b"\0SP\0\0\x31\0\0"


class Daemon:
    """One connection."""

    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.socket.sendall(OUR_GREETING)
        self.incoming = self.socket.makefile("rb")
        if self.read(len(DAEMON_GREETING)) != DAEMON_GREETING:
            raise ConnectionError("that is not lumeld")
        self.ask("hello", protocol=1)

    def read(self, size: int) -> bytes:
        data = self.incoming.read(size)
        if len(data) < size:
            raise ConnectionError("lumeld hung up")
        return data

    def ask(self, request: str, **members: Any) -> Map:
        body = msgpack.packb({"type": request, **members})
        self.socket.sendall(FRAME.pack(1, NUMBER_BYTES + len(body), REQUEST_NUMBER) + body)
        _, length, _ = FRAME.unpack(self.read(FRAME.size))
        reply: Map = msgpack.unpackb(self.read(length - NUMBER_BYTES))
        if "error" in reply:
            raise RuntimeError(reply["error"]["message"])
        return reply


class Scene:
    """A resident scene, and a copy of its layout and tiles."""

    def __init__(self, daemon: Daemon, name: str) -> None:
        self.daemon = daemon
        self.name = name
        self.cursor: Map = {}
        self.unwraps: dict[bytes, Map] = {}
        self.objects: dict[int, Map] = {}
        self.tiles: dict[tuple[int, int, int, int], Map] = {}

    def edit(self, *edits: Map) -> int:
        return int(self.daemon.ask("edit", scene=self.name, create=True, edits=edits)["version"])

    def wait(self, version: int, quality: str) -> None:
        good_enough = QUALITIES[QUALITIES.index(quality):]
        while True:
            reply = self.daemon.ask("poll", scene=self.name, wait_ms=30000, **self.cursor)
            self.take_in(reply)
            held = reply.get("held")
            if held and held["version"] >= version and held["quality"] in good_enough:
                return
            if "failure" in reply and reply["progress"]["version"] == reply["version"]:
                raise RuntimeError(reply["failure"]["message"])

    def take_in(self, reply: Map) -> None:
        if reply["reset"]:
            self.unwraps, self.objects, self.tiles = {}, {}, {}
        if layout := reply.get("layout"):
            self.unwraps |= {unwrap["key"]: unwrap for unwrap in layout["unwraps"]}
            self.objects |= {entry["slot"]: entry for entry in layout["objects"]}
            self.objects = {slot: entry for slot, entry in self.objects.items() if slot < layout["slots"]}
        for tile in reply.get("tiles", []):
            self.tiles[tile["page"], tile["layer"], tile["x"], tile["y"]] = tile
        self.cursor = {"cursor": reply["cursor"]}

    def irradiance(self, object_id: str, triangle: int) -> list[float]:
        """Lux at the middle of one of an object's triangles, from the nearest texel."""
        entry = next(entry for entry in self.objects.values() if entry.get("id") == object_id)
        unwrap = self.unwraps[entry["unwrap"]]
        piece, = list(struct.iter_unpack("<I", unwrap["triangle_pieces"]))[triangle]
        place = entry["places"][piece]
        uvs = TRIANGLE_UVS.unpack_from(unwrap["uvs"], triangle * TRIANGLE_UVS.size)
        tile_x, column = divmod(int(place["x"] + sum(uvs[0::2]) / 3), TILE_SIDE)
        tile_y, row = divmod(int(place["y"] + sum(uvs[1::2]) / 3), TILE_SIDE)
        tile = self.tiles.get((place["page"], 0, tile_x, tile_y), {})
        if "halves" not in tile:
            return [0, 0, 0]
        texel = TEXEL.unpack_from(tile["halves"], (row * TILE_SIDE + column) * TEXEL.size)
        return [value * tile["scale"] for value in texel[:3]]


def main(path: str) -> None:
    daemon = Daemon(path)
    scene = Scene(daemon, "light-meter")
    scene.edit(
        {"op": "settings.set", "density": 20},
        {"op": "mesh.set", "id": "triangle", "positions": [-1, 0, -1, -1, 0, 2, 2, 0, -1]},
        {"op": "object.set", "id": "floor", "mesh": "triangle"},
        {"op": "light.set", "id": "lamp", "type": "point", "intensity": 100},
    )
    for height in (2, 1):
        version = scene.edit({"op": "light.set", "id": "lamp", "position": [0, height, 0]})
        scene.wait(version, "final")
        red, green, blue = scene.irradiance("floor", 0)
        print(f"100 candela from {height} m: {red:.1f}, {green:.1f}, {blue:.1f} lux")
    daemon.ask("close", scene=scene.name)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        main(sys.argv[1])
    except (OSError, RuntimeError) as error:
        sys.exit(f"{sys.argv[1]}: {error}")
