"""The sections that set the whole `lumel bake` command, from start to exit, against Cycles' bake alone."""
import json
import os
from pathlib import Path
from statistics import median

from context import Bench
from farm import cost_of
from programs import ProgramFailed, run
from report import Race, at_least, at_most
from scenes import settings_of

SCENES = ("room", "cornell", "gallery")
CYCLES_SAMPLES = 256
LADDER = (32, 48, 64, 80, 96, 128, 160, 192, 256, 384, 512)  # Lumel's samples, without the denoiser
REPEATS = 3

# A hall of 20 m, whose file is in centimetres. The sun comes in by the three windows of one wall.
INTERIOR = "corpus/levels/WhiteRoom.fbx"
INTERIOR_DENSITY = 6
INTERIOR_SETTINGS = ("--scale", 100, "--unwrap", "always", "--density", INTERIOR_DENSITY,
                     "--sky", "0.5,0.7,1", "--sun", "0.35,-0.5,-0.8,10")
INTERIOR_EYES = ("0,1.7,0", "-7,1.7,7", "7,1.7,-7")
INTERIOR_SAMPLES = 1024


def time_cycles(bench: Bench, scene: Path, folder: Path, *settings: object) -> float:
    """Its seconds, without Blender's start and the unwrap. It gets all the cores, as PoCL does."""
    output = run(bench.shared / "peers/cycles-bake", scene, folder, *settings,
                 "--threads", len(os.sched_getaffinity(0)))
    for line in output.splitlines():  # among Blender's own
        if line.startswith("{"):
            return float(json.loads(line)["bake_s"])
    raise ProgramFailed(f"cycles-bake printed no figures: {output.strip()[-500:]}")


def error_of(bench: Bench, reference: Path, folder: Path) -> float:
    figures = bench.checker.check(folder, reference)
    if figures["missing"] or figures["nonfinite"]:
        raise ValueError(f"{folder.name}: {figures['missing']} points missing, "
                         f"{figures['nonfinite']} not finite")
    return float(figures["error"])


def fewest_samples(bench: Bench, name: str, error: float) -> int:
    """The first of the ladder that has no more than this error, or else its last."""
    folder = bench.out / f"{name}.ladder"
    for samples in LADDER[:-1]:
        bench.client.bake(bench.scene(name), folder, *settings_of(name), "--no-denoise", "--samples", samples)
        if error_of(bench, bench.reference(name), folder) <= error:
            return samples
    return LADDER[-1]


def time_lumel(bench: Bench, name: str, folder: Path, *settings: object) -> float:
    return median(cost_of(bench, "bake", bench.scene(name), "-o", folder, *settings_of(name), *settings).wall
                  for _ in range(REPEATS))


def compare(bench: Bench, name: str) -> None:
    theirs = bench.out / f"{name}.cycles"
    seconds = time_cycles(bench, bench.scene(name), theirs, *settings_of(name), "--samples", CYCLES_SAMPLES)
    error = error_of(bench, bench.reference(name), theirs)
    bench.report.figure(f"{theirs.name}: error", error, "%", note=f"{CYCLES_SAMPLES} samples")
    samples = fewest_samples(bench, name, error)
    for variant, settings, factor in (("denoised", (), 10),
                                      ("unfiltered", ("--no-denoise", "--samples", samples), 5)):
        ours = bench.out / f"{name}.{variant}"
        race = Race("Cycles", time_lumel(bench, name, ours, *settings), seconds)
        bench.report.race(f"{name}: {variant} bake against Cycles", race, bench.on_cpu_only(at_least(factor)),
                          " ".join(map(str, settings)) or "default settings")
        bench.score(ours, name, error=at_most(error))


def cycles(bench: Bench) -> None:
    """whole bakes against Cycles at 256 samples and no more error, with the denoiser and without"""
    if bench.is_offline:
        bench.report.skip("cycles", "it needs Blender")
        return
    for name in SCENES:
        compare(bench, name)


def interior(bench: Bench) -> None:
    """a real interior that is lit through its windows, against Cycles at 1,024 samples on the same atlas"""
    if bench.is_offline:
        bench.report.skip("interior", "it needs Blender")
        return
    ours, theirs, reference = (bench.out / f"interior.{name}" for name in ("lumel", "cycles", "json"))
    seconds = median(cost_of(bench, "bake", bench.shared / INTERIOR, "-o", ours, *INTERIOR_SETTINGS).wall
                     for _ in range(REPEATS))
    race = Race("Cycles", seconds, time_cycles(bench, ours, theirs, "--samples", INTERIOR_SAMPLES))
    bench.report.race("interior: bake against Cycles", race, bench.on_cpu_only(at_least(10)))
    run(bench.shared / "tools/make-reference", ours / "scene.glb", reference, "--density", INTERIOR_DENSITY,
        *(f"--eye={eye}" for eye in INTERIOR_EYES))
    error = error_of(bench, reference, theirs)
    bench.report.figure(f"{theirs.name}: error", error, "%", note=f"{INTERIOR_SAMPLES} samples")
    bench.score(ours, reference, error=at_most(error))
