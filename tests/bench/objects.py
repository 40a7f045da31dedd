"""The sections on levels that are made of many small objects."""
import math
from pathlib import Path

from context import Bench
from programs import Json, daemon, last_json
from report import at_most
from scenes import DAYLIGHT, block, write_blocks
from speed import previews_in_turn, report_edits

MEBIBYTE = 1 << 20
# In metres. At this density each face of a box has the least that a chart can, which is four texels.
BOX_SIDE, SPACING, DENSITY = 0.1, 1.0, 10
ROOM_BOXES, ROOM_HEIGHT, WALL_THICKNESS = 10, 2.0, 0.1  # a room has ten boxes along each side
MEMORY_BOXES = 10_000
FEW_BOXES, MANY_BOXES = 5_000, 50_000
DRAG_STEPS = 24


def write_boxes(path: Path, count: int, is_lightmapped: bool = True, in_rooms: bool = False) -> Path:
    """A square field of boxes about the origin, whose middle is the same whatever their number. Its rooms are
    closed, and the middle one has a lamp."""
    side = math.ceil(math.sqrt(count))
    places = [(index % side - side // 2, index // side - side // 2) for index in range(count)]
    extras = {"extras": {"lumel_lightmapped": is_lightmapped}}
    blocks = [block([SPACING * x, 0, SPACING * z], [BOX_SIDE] * 3) | extras for x, z in places]
    if not in_rooms:
        return write_blocks(path, blocks)
    rooms = sorted({(x // ROOM_BOXES, z // ROOM_BOXES) for x, z in places})
    width = ROOM_BOXES * SPACING
    for x, z in rooms:
        middle = [(x + 0.5) * width - SPACING / 2, 0, (z + 0.5) * width - SPACING / 2]
        for axis in range(3):
            for sign in (-1, 1) if axis == 1 else (1,):
                size = [width, ROOM_HEIGHT, width]
                at = [middle[k] + (sign * size[k] / 2 if k == axis else 0) for k in range(3)]
                size[axis] = WALL_THICKNESS
                blocks.append(block(at, size) | {"extras": {"lumel_lightmapped": False}})
    return write_blocks(path, blocks, [[2.5, 0.5, 2.5]])


def boxes(bench: Bench) -> None:
    """the memory of 10,000 small boxes without probes, with a light map and with none"""
    for name, is_lightmapped, most in (("with a light map", True, 150), ("with none", False, 30)):
        scene = write_boxes(bench.out / "boxes.gltf", MEMORY_BOXES, is_lightmapped)
        with daemon(bench.build / "bin", bench.device) as client:
            # The driver's own memory is no part of a scene's.
            client.bake(write_boxes(bench.out / "box.gltf", 1), bench.out / "box", *DAYLIGHT, "--density", 1)
            idle = last_json(client.call("status", "--json"))["memory"]["process"]
            with client.resident(scene, *DAYLIGHT, "--density", DENSITY, "--samples", 2, "--probes", "none"):
                memory = last_json(client.call("status", "--json"))["memory"]
        bench.report.figure(f"{MEMORY_BOXES:,} boxes {name}: on the device", memory["device"] / MEBIBYTE,
                            " MiB", at_most(most),
                            f"the process grew by {(memory['process'] - idle) / MEBIBYTE:.0f} MiB")


def report_moves(bench: Bench, place: str, in_rooms: bool) -> None:
    start: Json = {"op": "object.set", "id": "dragged", "copy_of": "node-0"}
    moves = [{"op": "object.set", "id": "dragged", "translation": [0.3 + 0.02 * step, 0, 0.4]}
             for step in range(DRAG_STEPS + 1)]
    few, many = (write_boxes(bench.out / f"boxes-{count}.gltf", count, in_rooms=in_rooms)
                 for count in (FEW_BOXES, MANY_BOXES))
    settings = (*DAYLIGHT, "--density", DENSITY)
    with (bench.client.resident(few, *settings, quality="preview") as small,
          bench.client.resident(many, *settings, quality="preview") as large):
        for scene in (small, large):
            scene.edit([start | moves[0]], "preview")
        steps = previews_in_turn((small, moves[1:]), (large, moves[1:]))
    seconds = [report_edits(bench, f"{count:,} boxes {place}: preview of a move", taken)
               for count, taken in zip((FEW_BOXES, MANY_BOXES), steps)]
    bench.report.figure(f"a move among ten times the boxes {place}", seconds[1] / seconds[0], "x", at_most(2))


def objects(bench: Bench) -> None:
    """the preview of one box's move among 5,000 boxes and among 50,000, in rooms and in the open"""
    report_moves(bench, "in rooms", True)
    report_moves(bench, "in the open", False)


SECTIONS = (boxes, objects)
