"""The section that sets the whole `lumel bake` command, from start to exit, against Cycles' bake alone."""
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


def time_cycles(bench: Bench, name: str, folder: Path) -> float:
    """Its seconds, without Blender's start and the unwrap. It gets all the cores, as PoCL does."""
    output = run(bench.shared / "peers/cycles-bake", bench.scene(name), folder, *settings_of(name),
                 "--samples", CYCLES_SAMPLES, "--threads", len(os.sched_getaffinity(0)))
    for line in output.splitlines():  # among Blender's own
        if line.startswith("{"):
            return float(json.loads(line)["bake_s"])
    raise ProgramFailed(f"cycles-bake printed no figures: {output.strip()[-500:]}")


def error_of(bench: Bench, name: str, folder: Path) -> float:
    figures = bench.checker.check(folder, bench.reference(name))
    if figures["missing"] or figures["nonfinite"]:
        raise ValueError(f"{folder.name}: {figures['missing']} points missing, "
                         f"{figures['nonfinite']} not finite")
    return float(figures["error"])


def fewest_samples(bench: Bench, name: str, error: float) -> int:
    """The first of the ladder that has no more than this error, or else its last."""
    folder = bench.out / f"{name}.ladder"
    for samples in LADDER[:-1]:
        bench.client.bake(bench.scene(name), folder, *settings_of(name), "--no-denoise", "--samples", samples)
        if error_of(bench, name, folder) <= error:
            return samples
    return LADDER[-1]


def time_lumel(bench: Bench, name: str, folder: Path, *settings: object) -> float:
    return median(cost_of(bench, "bake", bench.scene(name), "-o", folder, *settings_of(name), *settings).wall
                  for _ in range(REPEATS))


def compare(bench: Bench, name: str) -> None:
    theirs = bench.out / f"{name}.cycles"
    seconds = time_cycles(bench, name, theirs)
    error = error_of(bench, name, theirs)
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
