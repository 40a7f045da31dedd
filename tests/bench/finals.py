"""The sections on the return to final after an edit to a real level, timed at the client."""
import json
import math
from statistics import median

import numpy as np
from numpy.typing import NDArray

from context import Bench
from programs import Json, Resident, daemon, last_json
from report import Race, at_least, at_most
from scenes import settings_of, write_hall
from speed import count_tiles, report_edits

FINAL_MS = {"sponza": 100, "bistro-night": 150}  # on a GPU
TILES_SENT = {"sponza": 0.1, "bistro-night": 0.02}
BLOCK_SIDE = 8
TRUTH_NOISE = 0.008  # about six times the samples
DARKNESS = 0.05  # of the typical light, which is added to a block's own
WORST_SHARE = 0.01
# Two cold bakes differ by about this much in these two measures.
MEAN_MARGIN, WORST_MARGIN = 1.05, 1.15
RELEASE_FACTOR = 1.5  # on a CPU
LONG_MOVE = 2  # metres
EDITED_ITEMS = 3  # lamps, and materials


def report_drag(bench: Bench, name: str, scene: Resident) -> None:
    bench.report.figure(f"{name}: cold bake", scene.cold_seconds, " s")
    steps, dragged = scene.edit(bench.moves(name), "final"), bench.out / f"{name}.dragged"
    label = f"{name}: final after a step"
    seconds = report_edits(bench, label, steps, bench.on_gpu_only(at_most(FINAL_MS[name])))
    bench.report.race(f"{label}, to cold", Race("its cold bake", seconds, scene.cold_seconds),
                      bench.on_cpu_only(at_least(30)))
    bench.client.call("export", scene.name, "-o", dragged)
    sent = [step["tiles"] / count_tiles(dragged) for step in steps]
    bench.report.figure(f"{name}: tiles sent after a step", median(sent), "%", at_most(TILES_SENT[name]),
                        f"worst {max(sent):.1%}")


def block_sums(bench: Bench, scene: Resident) -> NDArray[np.float64]:
    """The present light of each block of the first page."""
    folder = bench.out / f"{scene.name}.blocks"
    bench.client.call("export", scene.name, "-o", folder)
    light = bench.checker.read_page(folder / "lightmap-0.exr").sum(2, dtype=float)
    rows, columns = (side // BLOCK_SIDE for side in light.shape)
    blocks = light[:rows * BLOCK_SIDE, :columns * BLOCK_SIDE].reshape(rows, BLOCK_SIDE, columns, BLOCK_SIDE)
    return np.array(blocks.sum((1, 3)).ravel())


def block_errors(light: NDArray[np.float64], truth: NDArray[np.float64]) -> tuple[float, float]:
    """The mean relative error of the blocks, and that of the worst of them."""
    lit = truth > 0
    darkness = DARKNESS * np.sqrt(truth[lit]).mean() ** 2
    errors = np.sort(abs(light - truth)[lit] / (truth[lit] + darkness))
    return float(errors.mean()), float(errors[-math.ceil(WORST_SHARE * len(errors)):].mean())


def report_truth(bench: Bench, label: str, scene: Resident, unedited: NDArray[np.float64],
                 seed: int) -> NDArray[np.float64]:
    """Sets the present light against bakes with other seeds, which keep no samples. Returns the cold one's,
    which the scene is left with."""
    edited, usual = block_sums(bench, scene), last_json(bench.client.call("get", scene.name, "settings",
                                                                          "--json"))["noise"]
    scene.edit([{"op": "settings.set", "seed": seed, "noise": TRUTH_NOISE}], "final")
    truth = block_sums(bench, scene)
    scene.edit([{"op": "settings.set", "seed": seed + 1, "noise": usual}], "final")
    cold = block_sums(bench, scene)
    measures = zip(("mean", f"worst {WORST_SHARE:.0%}"), (MEAN_MARGIN, WORST_MARGIN),
                   *(block_errors(light, truth) for light in (edited, cold, unedited)))
    for measure, margin, ours, fresh, stale in measures:
        bench.report.figure(f"{label}: {measure} error, to a cold bake's", ours / fresh, "x", at_most(margin),
                            f"{ours:.2%} and {fresh:.2%}; the light from before has {stale:.2%}")
    return cold


def report_error(bench: Bench, label: str, scene: Resident) -> None:
    folder = bench.out / f"{scene.name}.scored"
    scene.client.call("export", scene.name, "-o", folder)
    bench.report.figure(label, bench.checker.check(folder, bench.reference(scene.name), False)["error"], "%")


def report_against_release(bench: Bench, name: str, ours: Resident) -> None:
    label = f"{name}: cold bake against release 1.0.0"
    if not bench.released:
        bench.report.skip(label, "give --released")
        return
    with daemon(bench.released / "bin", bench.device) as client:
        # Its kernels are compiled first, as ours were.
        client.bake(write_hall(bench.out / "warm-up.gltf", 1), bench.out / "warm-up", "--density", 1)
        with client.resident(bench.scene(name), *settings_of(name)) as theirs:
            bench.report.race(label, Race("1.0.0", ours.cold_seconds, theirs.cold_seconds),
                              bench.on_cpu_only(at_least(RELEASE_FACTOR)))
            report_error(bench, f"{name}: error of release 1.0.0", theirs)
    report_error(bench, f"{name}: error", ours)


def edit_sponza(bench: Bench) -> None:
    """the return to final after each step of Sponza's drag; on a GPU, how right the light then is"""
    with bench.client.resident(bench.scene("sponza"), *settings_of("sponza")) as scene:
        before = block_sums(bench, scene)
        report_against_release(bench, "sponza", scene)
        report_drag(bench, "sponza", scene)
        if not bench.on_gpu:
            bench.report.skip("sponza: error after its edits", "its many-sample bakes need a GPU")
            return
        before = report_truth(bench, "sponza, dragged", scene, before, 1)
        last = bench.moves("sponza")[-1]
        x, y, z = last["translation"]
        report_edits(bench, f"sponza: final after a move of {LONG_MOVE} m",
                     scene.edit([last | {"translation": [x - LONG_MOVE, y, z]}], "final"))
        report_truth(bench, "sponza, moved", scene, before, 3)


def items_of(bench: Bench, scene: Resident, kind: str) -> list[Json]:
    listed = bench.client.call("list", scene.name, "--kind", kind, "--json").splitlines()
    return [last_json(bench.client.call("get", scene.name, json.loads(line)["id"], "--kind", kind, "--json"))
            for line in listed]


def report_lamps(bench: Bench, name: str, scene: Resident) -> None:
    crate = bench.moves(name)[-1]["translation"]
    lamps = sorted((light for light in items_of(bench, scene, "light") if light["type"] != "sun"),
                   key=lambda lamp: math.dist(lamp["position"], crate))[:EDITED_ITEMS]
    recoloured = report_edits(bench, f"{name}: final after a lamp's colour", scene.edit(
        [{"op": "light.set", "id": lamp["id"], "color": np.multiply(lamp["color"], [0.7, 1, 1.3]).tolist()}
         for lamp in lamps], "final"))
    moved = report_edits(bench, f"{name}: final after a lamp's move", scene.edit(
        [{"op": "light.set", "id": lamp["id"], "position": np.add(lamp["position"], [0, -0.5, 0]).tolist()}
         for lamp in lamps], "final"))
    bench.report.figure(f"{name}: a lamp's colour, to its move", recoloured / moved, "x", at_most(0.5))


def report_materials(bench: Bench, name: str, scene: Resident) -> None:
    materials = items_of(bench, scene, "material")
    report_edits(bench, f"{name}: final after a material's colour", scene.edit(
        [{"op": "material.set", "id": each["id"],
          "albedo": np.multiply(each["albedo"], [1, 0.7, 0.5]).tolist()}
         for each in materials[::math.ceil(len(materials) / EDITED_ITEMS)]], "final"))


def edit_bistro(bench: Bench) -> None:
    """on a GPU, the same for Bistro's drag, and for edits to its lamps and materials"""
    name = "bistro-night"
    if not bench.on_gpu:
        bench.report.skip(f"{name}: final after an edit", "its cold bake needs a GPU")
        return
    with bench.client.resident(bench.scene(name), *settings_of(name)) as scene:
        report_drag(bench, name, scene)
        report_lamps(bench, name, scene)
        report_materials(bench, name, scene)


SECTIONS = (edit_sponza, edit_bistro)
