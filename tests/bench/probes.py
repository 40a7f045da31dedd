"""Probes: their light along a walk through Sponza, the cost of a look-up, and of a move among many."""
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from context import Bench
from programs import Json, last_json, run
from report import at_least, at_most
from scenes import CUBE_INDICES, CUBE_POSITIONS, settings_of
from speed import previews_in_turn, report_edits

Array = np.ndarray[Any, Any]

# Down one arcade, back along the nave over the crate, and down the other: x and z, at a chest's height.
WALK = [(-11, -4), (9.3, -4), (9.3, -0.3), (-10.3, -0.3), (-10.3, 3.4), (10, 3.4)]
WALK_HEIGHT = 1.3
# In metres: between the places that are compared, between the steps that must not jump, and the meter's side.
PLACE_GAP, STEP, METER_SIDE = 0.4, 0.02, 0.1
METER_DENSITY_SCALE = 4
TOLERANCE = 0.15
# A step's change is measured against the brightest reading within this many metres.
JUMP_REACH = 0.5
FACES = np.concatenate([np.eye(3), -np.eye(3)])
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
FEW_PROBES, MANY_PROBES = "50x4x50", "112x8x112"


def walk_places(gap: float) -> Array:
    corners = np.array([(x, WALK_HEIGHT, z) for x, z in WALK])
    along = np.concatenate([[0], np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()])
    return np.stack([np.interp(np.arange(0, along[-1], gap), along, axis) for axis in corners.T], axis=1)


def meter_faces(places: Array) -> tuple[Array, Array]:
    """The middle and the normal of each face of a small cube at each place."""
    return (places[:, None] + FACES * METER_SIDE / 2).reshape(-1, 3), np.tile(FACES, (len(places), 1))


def add_meters(places: Array) -> list[Json]:
    """A transaction that adds light-mapped cubes, which cast no shadows."""
    corners = np.reshape(CUBE_POSITIONS, (-1, 3))[CUBE_INDICES] * METER_SIDE
    edits: list[Json] = [{"op": "mesh.set", "id": "meter", "positions": corners.ravel().tolist()}]
    edits += [{"op": "object.set", "id": f"meter-{number}", "mesh": "meter", "translation": place.tolist(),
               "casts": False, "density_scale": METER_DENSITY_SCALE} for number, place in enumerate(places)]
    return edits


def look_up(bench: Bench, bake: Path, places: Array) -> Json:
    queries = bench.out / "probe-queries.bin"
    np.hstack(meter_faces(places)).astype(np.float32).tofile(queries)
    return last_json(run(bench.build / "bench/probes", bake, queries))


def by_place(lux: Any) -> Array:
    return np.reshape(lux, (-1, len(FACES)))


def largest_jump(lux: Array) -> float:
    reach = round(JUMP_REACH / STEP)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(lux, reach, "edge"), 2 * reach + 1).max(1)
    return float((np.abs(np.diff(lux)) / around[1:]).max())


def report_walk(bench: Bench, bake: Path) -> None:
    places = walk_places(PLACE_GAP)
    light, _, is_present = bench.checker.sample_bake(bake, *meter_faces(places), METER_SIDE / 100)
    if not is_present.all() or not light.all():
        raise ValueError("a meter has no light map, or is in a wall")
    truth, found = by_place(light @ LUMINANCE), look_up(bench, bake, places)
    for kind, target in (("visible", at_least(0.9)), ("plain", None)):
        lux = by_place(found[kind]["lux"])
        errors, face_errors = np.abs(lux.mean(1) / truth.mean(1) - 1), np.abs(lux / truth - 1)
        bench.report.figure(f"sponza: places within 15%, {kind} blend", np.mean(errors <= TOLERANCE), "%",
                            target, f"of {len(places)}; median error {np.median(errors):.1%}; "
                            f"{np.mean(face_errors <= TOLERANCE):.0%} of single faces")
    steps = look_up(bench, bake, walk_places(STEP))
    bench.report.figure("sponza: largest change in a step of 2 cm",
                        largest_jump(by_place(steps["visible"]["lux"]).mean(1)), "%", at_most(TOLERANCE))
    visible, plain = (steps[kind]["seconds"] for kind in ("visible", "plain"))
    bench.report.figure("sponza: a look-up against the plain one", visible / plain, "x", at_most(3),
                        f"{visible * 1e9:.0f} ns against {plain * 1e9:.0f} ns")


def walk(bench: Bench) -> None:
    """automatic probes against small light-mapped cubes, along a walk through Sponza"""
    bake, finish = bench.out / "sponza.walk", {"op": "settings.set", "quality": "final"}
    with bench.client.resident(bench.scene("sponza"), *settings_of("sponza"), "--probes", "auto",
                               quality="preview") as scene:
        scene.edit([add_meters(walk_places(PLACE_GAP)) + [finish]], "final")
        bench.client.call("export", scene.name, "-o", bake)
    report_walk(bench, bake)


def probes(bench: Bench) -> None:
    """the preview of a move in a level of 64 rooms, with 10,000 probes and with 100,000"""
    twin = bench.out / "probed-level.glb"
    twin.write_bytes(bench.scene("level-8").read_bytes())
    settings, moves = settings_of("level-8"), bench.moves("level-8")
    resident = bench.client.resident
    with (resident(bench.scene("level-8"), *settings, "--probes", FEW_PROBES, quality="preview") as few,
          resident(twin, *settings, "--probes", MANY_PROBES, quality="preview") as many):
        steps = previews_in_turn((few, moves), (many, moves))
    for counts, taken in zip((FEW_PROBES, MANY_PROBES), steps):
        report_edits(bench, f"level-8: preview with {counts} probes", taken)
    bench.report.figure("level-8: preview with ten times the probes",
                        median(second["ms"] / first["ms"] for first, second in zip(*steps)), "x", at_most(2))
