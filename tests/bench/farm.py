"""The section on what sharing out a bake costs, and what it would gain on a cluster."""
import json
import resource
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from context import Bench
from programs import run
from report import Report, at_most
from scenes import settings_of
from styles import size_of

SHARDS = 8
PROJECTED_NODES = 64


@dataclass
class Cost:
    processor: float
    wall: float


def cost_of(bench: Bench, *arguments: object) -> Cost:
    """In seconds. The command starts a daemon of its own and waits for it, so that both are counted."""
    def processor() -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime

    before = Cost(processor(), time.perf_counter())
    run("env", "-u", "LUMEL_URL", bench.build / "bin/lumel", *arguments, "--device", bench.device)
    return Cost(processor() - before.processor, time.perf_counter() - before.wall)


def contents(bake: Path) -> dict[str, object]:
    """All but the count of rays, which includes each shard's own preview."""
    manifest = json.loads((bake / "bake.json").read_text())
    del manifest["statistics"]["rays"]
    return {path.name: path.read_bytes() for path in bake.iterdir()} | {"bake.json": manifest}


def project(report: Report, single: float, shards: list[float], merge: float) -> None:
    """A merge does all that one bake does except to sample. What a shard takes beyond its share of the
    sampling is set-up, which every node repeats."""
    sampling, mean = single - merge, statistics.mean(shards)
    set_up = mean - sampling / len(shards)
    slowest = (set_up + sampling / PROJECTED_NODES) * max(shards) / mean
    report.figure(f"{len(shards)} nodes: the slowest shard, then the merge", max(shards) + merge, " s",
                  note=f"sampling {sampling:.3g} s, set-up {set_up:.3g} s a shard, merge {merge:.3g} s")
    report.figure(f"{PROJECTED_NODES} nodes: a projection, not measured", slowest + merge, " s",
                  note=f"{single / (slowest + merge):.3g} times faster; its slowest shard {slowest:.3g} s")


def measure_shards(bench: Bench, name: str) -> None:
    report, bake = bench.report, ("bake", bench.scene(name), *settings_of(name))
    alone, merged = bench.out / f"{name}.alone", bench.out / f"{name}.merged"
    folders = [bench.out / f"{name}.shard-{index}" for index in range(SHARDS)]
    single = cost_of(bench, *bake, "-o", alone)
    shards = [cost_of(bench, *bake, "-o", folder, "--shard", f"{index}/{SHARDS}")
              for index, folder in enumerate(folders)]
    merge = cost_of(bench, "merge", *folders, "-o", merged)

    times = [shard.processor for shard in shards]
    report.figure(f"{name}: one bake", single.wall, " s", note=f"{single.processor:.3g} s of CPU time")
    report.figure(f"{SHARDS} shards and their merge to one bake: CPU time",
                  (sum(times) + merge.processor) / single.processor, "x",
                  None if bench.on_gpu else at_most(1.3), f"{sum(times):.3g} s and {merge.processor:.3g} s")
    report.figure("the slowest shard to the mean: CPU time", max(times) / statistics.mean(times), "x",
                  at_most(1.25), " ".join(f"{seconds:.3g}" for seconds in times) + " s")
    ours, theirs = contents(merged), contents(alone)
    report.figure("merged files that differ from one bake's",
                  sum(ours.get(file) != theirs.get(file) for file in ours | theirs), "", at_most(0))
    report.figure("the shards on disk", sum(size_of(folder, "*") for folder in folders) / 1e6, " MB")
    project(report, single.wall, [shard.wall for shard in shards], merge.wall)
    check = cost_of(bench, *bake, "-o", bench.out / f"{name}.small-shard", "--shard", f"0/{PROJECTED_NODES}")
    report.figure(f"one shard of {PROJECTED_NODES}, measured", check.wall, " s")


def farm(bench: Bench) -> None:
    """level-8 in 8 shards, one after another, against one bake; and a projection to 64 nodes"""
    measure_shards(bench, "level-8")
