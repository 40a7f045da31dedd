"""The sections that time things. An edit's time runs from sending it to holding its tiles, at the client."""
import json
import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Optional

import numpy as np

from context import LARGE_LEVEL, SMALL_LEVEL, Bench
from programs import Json, Resident, last_json, run
from report import Race, Target, at_least, at_most
from scenes import (CUBE_INDICES, CUBE_POSITIONS, DENSITIES, PAGE_TEXELS, REAL_LEVELS, block, light_names,
                    settings_of, write_blocks, write_hall)

TILE_SIDE = 32
STEPS_A_TURN = 6
TURNS_WITH_THREE = 3
LAMP_NOISE = 0.02
DRAG_PREVIEW_MS = {"room": 3, "sponza": 6, "bistro-night": 8}  # on a GPU
WATCHDOG_MS = 2000  # after which a display driver resets the GPU


def report_edits(bench: Bench, name: str, steps: Sequence[Json], target: Optional[Target] = None) -> float:
    """Returns the median, in seconds."""
    middle = {key: median(step[key] for step in steps) for key in ("ms", "tiles", "bytes", "rays")}
    note = (f"median of {len(steps)}, worst {max(step['ms'] for step in steps):.1f} ms; "
            f"{middle['tiles']:,.0f} tiles, {middle['bytes']:,.0f} bytes, {middle['rays']:,.0f} rays")
    bench.report.figure(name, middle["ms"], " ms", target, note)
    return float(middle["ms"]) / 1000


def report_against_three(bench: Bench, scene: str, seconds: float, turns: Sequence[Optional[float]],
                         factor: float) -> None:
    name, peer = f"{scene}: preview against three.js's room", [turn for turn in turns if turn]
    if not peer:
        bench.report.skip(name, "give --three-seconds")
        return
    measured = "measured " + " ".join(f"{turn:.3g}" for turn in peer) + " s"
    bench.report.race(name, Race("three.js", seconds, median(peer)), at_least(factor),
                      "given" if bench.given_three_seconds else measured)


def previews_in_turn(*drags: tuple[Resident, list[Json]]) -> list[list[Json]]:
    """The steps of each drag. They take turns, so that a change in the machine's speed reaches all."""
    steps = [list[Json]() for _ in drags]
    for first in range(0, min(len(moves) for _, moves in drags), STEPS_A_TURN):
        for (scene, moves), taken in zip(drags, steps):
            taken += scene.edit(moves[first:first + STEPS_A_TURN], "preview")
    return steps


def rays(bench: Bench) -> None:
    """rays a second, against Embree"""
    ratios = []
    for name in ("room", "zdm2-grey", "level-8"):
        device = "gpu" if bench.on_gpu else "cpu"
        result = last_json(run(bench.build / "bench/rays", bench.scene(name), device))
        race = Race("Embree", result["lumel_rays_per_s"], result["embree_rays_per_s"], is_rate=True)
        bench.report.race(f"{name}: rays against Embree", race, at_least(0.9), f"on {result['device']}")
        ratios.append(race.speedup)
    bench.report.figure("rays against Embree: geometric mean", geometric_mean(ratios), "x", at_least(1))


def unwrap(bench: Bench) -> None:
    """time, coverage and page texels of unwrapping the real levels"""
    for name in REAL_LEVELS:
        result = last_json(run(bench.build / "bench/unwrap", bench.scene(name), DENSITIES[name]))
        bench.report.figure(f"{name}: unwrap", result["seconds"], " s", at_most(3))
        bench.report.figure(f"{name}: charts' share of the pages", result["coverage"], "%", at_least(0.6))
    for name, most in PAGE_TEXELS.items():
        result = last_json(run(bench.build / "bench/unwrap", bench.scene(name), DENSITIES[name]))
        bench.report.figure(f"{name}: unwrap", result["seconds"], " s")
        bench.report.figure(f"{name}: page texels", result["texels"] / 1e6, " M", at_most(most / 1e6))


def room_previews(bench: Bench) -> list[Json]:
    with bench.client.resident(bench.scene("room"), *settings_of("room"), "--indirect-only") as scene:
        return scene.edit(bench.moves("room"), "preview")


def report_probes(bench: Bench) -> None:
    settings = (*settings_of("room"), "--indirect-only")
    twin = bench.out / "probed-room.glb"
    twin.write_bytes(bench.scene("room").read_bytes())
    moves = bench.moves("room")
    with (bench.client.resident(bench.scene("room"), *settings) as plain,
          bench.client.resident(twin, *settings, "--probes", "8x4x6") as probed):
        for scene in (plain, probed):
            scene.edit([{"op": "settings.set", "quality": "preview"}], "preview")
        steps = previews_in_turn((plain, moves), (probed, moves))
    added = median(second["ms"] / first["ms"] for first, second in zip(*steps)) - 1
    bench.report.figure("room: time that 8x4x6 probes add", added, "%", at_most(0.25))


def room(bench: Bench) -> None:
    """the room's preview while a crate moves, with and without a probe grid"""
    steps, peer = list[Json](), []
    for _ in range(TURNS_WITH_THREE):
        peer.append(bench.time_three())
        steps += room_previews(bench)
    plain = report_edits(bench, "room: preview", steps)
    report_against_three(bench, "room", plain, peer, 100)
    report_probes(bench)
    moved = bench.bake("room", "moved", "--indirect-only", "--quality", "preview",
                       "--edits", bench.script("room"))
    bench.score(moved, "room.moved", indirect=True, error=at_most(0.05))


def drag(bench: Bench) -> None:
    """the preview during each level's own drag, while its final light is being refined"""
    for name, most_ms in DRAG_PREVIEW_MS.items():
        if name == "room":
            steps = room_previews(bench)
        elif bench.on_gpu:
            moves = bench.moves(name)
            with bench.client.resident(bench.scene(name), *settings_of(name)) as scene:
                steps = scene.edit(moves + moves[-2::-1], "preview")
        else:
            bench.report.skip(f"{name}: preview during a drag", "its cold bake needs a GPU")
            continue
        report_edits(bench, f"{name}: preview during a drag", steps, bench.on_gpu_only(at_most(most_ms)))


def count_tiles(bake: Path) -> int:
    pages = json.loads((bake / "bake.json").read_text())["pages"]
    return sum(math.ceil(page["width"] / TILE_SIDE) * math.ceil(page["height"] / TILE_SIDE) for page in pages)


def level(bench: Bench) -> None:
    """edits to a level of 64 rooms: the preview, and the return to final"""
    moves, lamps = bench.moves("level-8"), light_names(bench.scene("level-8"))
    recolours = [{"op": "light.set", "id": lamp, "color": [0.3, 0.5, 1]}
                 for lamp in lamps[4::len(lamps) // 5]]
    moved = bench.out / "level-8.moved"
    with bench.client.resident(bench.scene("level-8"), *settings_of("level-8")) as scene:
        bench.report.figure("level-8: cold bake", scene.cold_seconds, " s", bench.on_gpu_only(at_most(4)))
        finals = scene.edit(moves, "final")
        bench.client.call("export", scene.name, "-o", moved)
        way_back = scene.edit(moves[-2::-1], "preview")
        scene.settle()
        recoloured = scene.edit(recolours, "final")
    preview = report_edits(bench, "level-8: preview", way_back, bench.on_gpu_only(at_most(5)))
    report_against_three(bench, "level-8", preview, [bench.time_three()], 25)
    for cause, steps, factor in (("a move", finals, 150), ("a lamp's colour", recoloured, 10)):
        name = f"level-8: final after {cause}"
        race = Race("its cold bake", report_edits(bench, name, steps), scene.cold_seconds)
        bench.report.race(f"{name}, to cold", race, bench.on_cpu_only(at_least(factor)))
    tiles = count_tiles(moved)
    sent = [step["tiles"] / tiles for step in finals]
    bench.report.figure("level-8: tiles sent after a move", median(sent), "%", at_most(0.03),
                        f"of {tiles:,}; worst {max(sent):.1%}")
    bench.score(moved, "level-8.moved", error=at_most(0.04))


def scale(bench: Bench) -> None:
    """the preview of one move in a level of 625 rooms against the same in 64, and of an emitter's"""
    names = [f"level-{side}" for side in (SMALL_LEVEL, LARGE_LEVEL)]
    there_and_back = [moves + moves[-2::-1] for moves in map(bench.moves, names)]
    settings = settings_of(names[0])
    with (bench.client.resident(bench.scene(names[0]), *settings, quality="preview") as small,
          bench.client.resident(bench.scene(names[1]), *settings, quality="preview") as large):
        drags = list(zip((small, large), there_and_back))
        plain = previews_in_turn(*drags)
        for scene, moves in drags:
            scene.edit([[{"op": "material.set", "id": "glow", "emission": [10, 8, 5]},
                         {"op": "object.set", "id": moves[0]["id"], "material": "glow"}]], "preview")
        glowing = previews_in_turn(*drags)
    for what, steps, most in (("preview", plain, 1.5), ("preview of an emitter's move", glowing, 2)):
        usual, larger = (report_edits(bench, f"{name}: {what}, with no refining", taken)
                         for name, taken in zip(names, steps))
        bench.report.figure(f"{names[1]} to {names[0]}: {what}", larger / usual, "x", at_most(most))


def real_edits(bench: Bench) -> None:
    """previews on the real levels, as a crate crosses a floor and as the sky changes"""
    for name in REAL_LEVELS:
        points = json.loads(bench.reference(name).read_text())["points"]
        x, y, z = next(position for position, normal, *_ in points if normal[1] > 0.99)
        crate = [{"op": "mesh.set", "id": "crate", "positions": CUBE_POSITIONS, "indices": CUBE_INDICES},
                 {"op": "object.set", "id": "crate", "mesh": "crate", "translation": [x, y + 0.5, z]}]
        moves = [{"op": "object.set", "id": "crate", "translation": [x + step / 20, y + 0.5, z]}
                 for step in range(1, 12)]
        skies = [{"op": "environment.set", "color": [step / 5, 0.7, 1]} for step in range(5)]
        with bench.client.resident(bench.scene(name), *settings_of(name)) as scene:
            added, *moved = scene.edit([crate, *moves], "preview")
            report_edits(bench, f"{name}: preview of a new crate", [added])
            report_edits(bench, f"{name}: preview of a move", moved)
            report_edits(bench, f"{name}: preview of a new sky", scene.edit(skies, "preview"))


def floor_noise(bench: Bench, first: Path, second: Path) -> float:
    """The relative noise of one bake of the hall, from two with different seeds."""
    points = np.array([[x, 0, z] for x in range(-9, 10, 2) for z in np.linspace(-9, 9, 61)])
    normals = np.tile([0.0, 1.0, 0.0], (len(points), 1))
    one, other = (bench.checker.sample_bake(bake, points, normals, 0.01)[0].sum(1)
                  for bake in (first, second))
    return math.sqrt(np.mean((2 * (one - other) / (one + other)) ** 2) / 2)


def lamps(bench: Bench) -> None:
    """the time that 1,000 lamps and 10 take to reach one noise"""
    seconds = {}
    for count in (10, 1000):
        hall = write_hall(bench.out / f"hall-{count}.gltf", count)
        bakes = {seed: bench.out / f"hall-{count}.{seed}" for seed in (1, 2)}
        settings = ["--density", 5, "--noise", LAMP_NOISE, "--no-denoise"]
        seconds[count] = fmean(bench.client.bake(hall, bakes[seed], *settings, "--seed", seed)
                               for seed in bakes)
        bench.report.figure(f"{count} lamps: bake", seconds[count], " s")
        noise = floor_noise(bench, bakes[1], bakes[2])
        bench.report.figure(f"{count} lamps: noise between seeds", noise, "%", at_most(LAMP_NOISE))
    bench.report.figure("1000 lamps against 10: time", seconds[1000] / seconds[10], "x", at_most(3))


def watchdog(bench: Bench) -> None:
    """how long 200 soft lamps keep the device from another scene, which bounds their longest dispatch"""
    soften = [{"op": "light.set", "id": f"lamp-{index}", "radius": 0.3} for index in range(200)]
    heavy = write_hall(bench.out / "soft-hall.gltf", len(soften))
    tiny = write_blocks(bench.out / "tiny.gltf", [block([0, 0, 0], [1, 1, 1])])
    skies = [{"op": "environment.set", "color": [1, 1, step]} for step in range(1, 101)]
    with bench.client.resident(tiny, "--density", 4) as bystander:
        bench.client.call("open", heavy.stem, heavy, "--density", 10, "--samples", 65536)
        try:
            bench.client.call("edit", heavy.stem, "-", "--wait", "preview", stdin=json.dumps(soften))
            waits = [step["ms"] for step in bystander.edit(skies, "final")]
        finally:
            bench.client.call("close", heavy.stem)
    bench.report.figure("longest wait behind 200 soft lamps", max(waits), " ms", at_most(WATCHDOG_MS / 4),
                        f"median {median(waits):.0f} ms")
