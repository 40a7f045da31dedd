"""The settings of the shared scenes, and the scenes that the benchmark makes for itself."""
import base64
import json
import math
import random
import struct
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from programs import Json

DAYLIGHT = ["--sky", "0.5,0.7,1", "--sun", "0.35,-0.8,0.45,10"]
DENSITIES = {"room": 20, "cornell": 40, "gallery": 20, "furnace": 20, "sealed": 40, "level-2": 10,
             "level-8": 10, "apartment": 20, "zdm2-grey": 5, "sponza": 10, "bistro-night": 10}
REAL_LEVELS = ("apartment", "zdm2-grey")
# The most texels that the pages of these levels may have.
PAGE_TEXELS = {"sponza": 1.4e6, "bistro-night": 7e6}

CUBE_POSITIONS = [((corner >> axis) & 1) - 0.5 for corner in range(8) for axis in range(3)]
CUBE_INDICES = [index for a, b, c, d in [(0, 4, 6, 2), (1, 3, 7, 5), (0, 1, 5, 4), (2, 6, 7, 3), (0, 2, 3, 1),
                                         (4, 5, 7, 6)] for index in (a, b, c, a, c, d)]

HALL_SIDE, HALL_HEIGHT = 20, 4
HALL_CANDELA = 1000  # of all its lamps together
RGBE_BIAS = 128 + 8


def settings_of(name: str) -> list[object]:
    return ["--density", DENSITIES[name], *(DAYLIGHT if name in REAL_LEVELS else [])]


def light_names(glb: Path) -> list[str]:
    data = glb.read_bytes()
    document = json.loads(data[20:20 + struct.unpack_from("<I", data, 12)[0]])
    return [node["name"] for node in document["nodes"] if "KHR_lights_punctual" in node.get("extensions", {})]


def block(middle: Sequence[float], size: Sequence[float]) -> Json:
    return {"mesh": 0, "translation": middle, "scale": size}


def write_blocks(path: Path, blocks: list[Json], lamps: Sequence[Sequence[float]] = ()) -> Path:
    """A .gltf of scaled cubes, and of point lamps that share HALL_CANDELA."""
    positions = struct.pack(f"<{len(CUBE_POSITIONS)}f", *CUBE_POSITIONS)
    data = positions + bytes(CUBE_INDICES)
    lit = {"KHR_lights_punctual": {"light": 0}}
    nodes = blocks + [{"name": f"lamp-{index}", "translation": at, "extensions": lit}
                      for index, at in enumerate(lamps)]
    document: Json = {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": len(data),
                     "uri": "data:application/octet-stream;base64," + base64.b64encode(data).decode()}],
        "bufferViews": [{"buffer": 0, "byteLength": len(positions)},
                        {"buffer": 0, "byteOffset": len(positions), "byteLength": len(CUBE_INDICES)}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 8, "type": "VEC3",
                       "min": [-0.5] * 3, "max": [0.5] * 3},
                      {"bufferView": 1, "componentType": 5121, "count": len(CUBE_INDICES), "type": "SCALAR"}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "nodes": nodes, "scenes": [{"nodes": list(range(len(nodes)))}], "scene": 0,
    }
    if lamps:
        lamp = {"type": "point", "intensity": HALL_CANDELA / len(lamps)}
        document |= {"extensionsUsed": ["KHR_lights_punctual"],
                     "extensions": {"KHR_lights_punctual": {"lights": [lamp]}}}
    path.write_text(json.dumps(document))
    return path


def write_hall(path: Path, lamp_count: int) -> Path:
    """A closed hall with 16 pillars, and lamps scattered under its ceiling."""
    half, middle = HALL_SIDE / 2, HALL_HEIGHT / 2
    blocks = [block([0, y, 0], [HALL_SIDE, 0.2, HALL_SIDE]) for y in (-0.1, HALL_HEIGHT + 0.1)]
    for side in (-half, half):
        blocks += [block([side, middle, 0], [0.2, HALL_HEIGHT, HALL_SIDE]),
                   block([0, middle, side], [HALL_SIDE, HALL_HEIGHT, 0.2])]
    blocks += [block([x, 1.25, z], [0.6, 2.5, 0.6]) for x in (-6, -2, 2, 6) for z in (-6, -2, 2, 6)]
    scatter = random.Random(1).uniform
    lamps = [[scatter(1 - half, half - 1), 3.2, scatter(1 - half, half - 1)] for _ in range(lamp_count)]
    return write_blocks(path, blocks, lamps)


def read_run_lengths(data: bytes, at: int, count: int) -> tuple[bytes, int]:
    """One channel of one row of a Radiance image, and where the next starts."""
    values = b""
    while len(values) < count:
        length, is_run = (data[at] - 128, True) if data[at] > 128 else (data[at], False)
        values += data[at + 1:at + 2] * length if is_run else data[at + 1:at + 1 + length]
        at += 2 if is_run else 1 + length
    return values, at


def upward_irradiance(hdr: Path) -> list[float]:
    """What a run-length coded, equirectangular Radiance image gives a plane that faces up."""
    size, data = hdr.read_bytes().split(b"\n\n", 1)[1].split(b"\n", 1)
    height, width = (int(word) for word in size.split()[1::2])
    total, at = [0.0, 0.0, 0.0], 0
    for row in range(height // 2):
        channels = []
        at += 4
        for _ in "RGBE":
            values, at = read_run_lengths(data, at, width)
            channels.append(values)
        band = math.pi * (math.sin(math.pi * (row + 1) / height) ** 2 - math.sin(math.pi * row / height) ** 2)
        for channel in range(3):
            pixels = zip(channels[channel], channels[3])
            total[channel] += band * fmean(math.ldexp(value, power - RGBE_BIAS) for value, power in pixels)
    return total
