"""The sections that score bakes against references."""
import json
from pathlib import Path

from context import Bench
from report import at_least, at_most, within
from scenes import REAL_LEVELS, block, upward_irradiance, write_blocks

FIREFLY = 1.05  # times the true irradiance
SEEN_ERRORS = {"sponza": 0.045, "bistro-night": 0.05}
AGREEMENT = 0.1  # of their mean, between two seeds


def samples(bench: Bench) -> None:
    """accuracy at 256 paths a texel"""
    bench.score(bench.bake("furnace", "256", "--samples", 256), "furnace", bias=within(0.005))
    for name in ("room", "cornell"):
        bench.score(bench.bake(name, "256", "--samples", 256), name, error=at_most(0.04), bias=within(0.015))
    bench.score(bench.bake("zdm2-grey", "256", "--samples", 256), "zdm2-grey", error=at_most(0.06))


def quality(bench: Bench) -> None:
    """accuracy of the small scenes at default quality, and that a bake repeats to the byte"""
    bakes = {}
    for name in ("room", "cornell", "gallery", "level-2"):
        bakes[name] = bench.bake(name, "final")
        bench.score(bakes[name], name, error=at_most(0.025), bias=within(0.01), p95=at_most(0.08))
    bench.score(bakes["cornell"], "cornell.contacts", label="contacts", error=at_most(0.03))
    bench.score(bench.bake("room", "indirect", "--indirect-only"), "room", indirect=True, error=at_most(0.03))

    # bake.json holds times, so it may differ.
    first, second = ({file.name: file.read_bytes() for file in folder.iterdir() if file.name != "bake.json"}
                     for folder in (bakes["room"], bench.bake("room", "again")))
    different = sorted(name for name in first | second if first.get(name) != second.get(name))
    bench.report.figure("room: files that differ between two bakes", len(different), "", at_most(0),
                        " ".join(different))


def leaks(bench: Bench) -> None:
    """light inside a sealed building under 100,000 lux"""
    bench.score(bench.bake("sealed", "preview", "--quality", "preview"), "sealed", max=at_most(1000))
    bench.score(bench.bake("sealed", "final"), "sealed", max=at_most(1))


def real(bench: Bench) -> None:
    """accuracy of the real levels, in the preview and at default quality"""
    for name in REAL_LEVELS:
        bench.score(bench.bake(name, "preview", "--quality", "preview"), name, error=at_most(0.15))
        bench.score(bench.bake(name, "final"), name, error=at_most(0.04))


def preview(bench: Bench) -> None:
    """accuracy of Sponza's preview where a player looks"""
    bench.score(bench.bake("sponza", "preview", "--quality", "preview"), "sponza", error=at_most(0.1),
                off=at_most(0.2))


def agreement(bench: Bench, name: str, first: Path, second: Path) -> float:
    """The share of the reference's points at which two bakes agree."""
    checker = bench.checker
    points = checker.read_reference(bench.reference(name))
    reach = checker.REACH_TEXELS / points["density"]
    a, b = (checker.sample_bake(bake, points["position"], points["normal"], reach)[0].sum(1)
            for bake in (first, second))
    # A point with no light map reads 0 in both.
    return float((abs(a - b) < AGREEMENT * (a + b) / 2).mean())


def seen(bench: Bench) -> None:
    """on a GPU, accuracy of Sponza and Bistro where a player looks, and of Sponza from seed to seed"""
    if not bench.on_gpu:
        bench.report.skip("seen", "it takes hours without a GPU")
        return
    for name, error in SEEN_ERRORS.items():
        bench.score(bench.bake(name, "final"), name, error=at_most(error), bias=within(0.025),
                    off=at_most(0.035))
    for density in (10, 40):
        first, second = (bench.bake("sponza", f"{density}.{seed}", "--density", density, "--seed", seed)
                         for seed in (1, 2))
        bench.report.figure(f"sponza at density {density}: two seeds agree",
                            agreement(bench, "sponza", first, second), "%", at_least(0.99))


def sky(bench: Bench) -> None:
    """a plane under a photographed sky, against the image's own integral"""
    density, side = 16, 4
    image = bench.shared / "corpus/sky/spiaggia_di_mondello_1k.hdr"
    truth = upward_irradiance(image)
    texels = [(index + 0.5) / density - side / 2 for index in range(side * density)]
    reference = {"density": density, "columns": ["position", "normal", "total"],
                 "points": [[[x, 0, z], [0, 1, 0], truth] for x in texels for z in texels]}
    (bench.out / "plane.json").write_text(json.dumps(reference))
    plane = write_blocks(bench.out / "plane.gltf", [block([0, -0.05, 0], [side, 0.1, side])])
    folder = bench.out / "plane.sky"
    bench.client.bake(plane, folder, "--density", density, "--sky", image)
    bench.score(folder, bench.out / "plane.json", error=at_most(0.01), max=at_most(FIREFLY * max(truth)))
