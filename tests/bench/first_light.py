"""The sections on how long the real levels take from their files, with the kernels compiled."""
import json
import time
from collections.abc import Callable
from statistics import median

from context import Bench
from programs import Json, last_json, run
from report import at_most
from scenes import settings_of

# The targets on a GPU, in seconds.
FIRST_PREVIEW = {"sponza": 1, "bistro-night": 2.5}
WHOLE_BAKE = {"apartment": 1.5, "sponza": 2.5, "bistro-night": 10}
LONGEST_LAUNCH_MS = 30
# A run is repeated so often, unless the runs have taken so many seconds already.
MOST_RUNS, ENOUGH_SECONDS = 3, 10
SHOWN_MS = 10  # a shorter phase is left out of the note


def median_run(name: str, attempt: Callable[[], tuple[float, Json]], bench: Bench, limit: float) -> Json:
    """Reports the median time, and returns the profile of the run that was nearest to it."""
    runs: list[tuple[float, Json]] = []
    while len(runs) < MOST_RUNS and sum(seconds for seconds, _ in runs) < ENOUGH_SECONDS:
        runs.append(attempt())
    middle = median(seconds for seconds, _ in runs)
    profile = min(runs, key=lambda each: abs(each[0] - middle))[1]
    bench.report.figure(name, middle, " s", bench.on_gpu_only(at_most(limit)),
                        "of " + " ".join(f"{seconds:.3g}" for seconds, _ in runs) + " s")
    for table in ("steps", "phases"):
        print(f"    {table}, ms: " + ", ".join(f"{entry['name']} {1000 * entry['seconds']:.0f}" for entry
                                               in profile[table] if 1000 * entry["seconds"] >= SHOWN_MS))
    return profile


def report_first_preview(bench: Bench, name: str) -> None:
    client, scene = bench.client, bench.scene(name)

    def attempt() -> tuple[float, Json]:
        start = time.perf_counter()
        client.call("open", name, scene, *settings_of(name))
        opened = time.perf_counter()
        client.call("wait", name, "--quality", "preview")
        lit = time.perf_counter()
        profile = last_json(client.call("status", name, "--profile", "--json"))
        client.call("close", name)
        steps = [{"name": "open", "seconds": opened - start}, {"name": "wait", "seconds": lit - opened}]
        return lit - start, profile | {"steps": steps}

    median_run(f"{name}: open to first preview", attempt, bench, FIRST_PREVIEW[name])


def first_light(bench: Bench) -> None:
    """from `lumel open` to holding the first preview of Sponza and, on a GPU, of Bistro"""
    for name in FIRST_PREVIEW if bench.on_gpu else ["sponza"]:
        report_first_preview(bench, name)


def report_whole_bake(bench: Bench, name: str) -> None:
    if not bench.on_gpu:
        bench.report.skip(f"{name}: whole bake", "its target is for a GPU")
        return
    scene = bench.scene(name)

    def attempt() -> tuple[float, Json]:
        start = time.perf_counter()
        output = run("env", "-u", "LUMEL_URL", bench.build / "bin/lumel", "bake", scene, *settings_of(name),
                     "-o", bench.out / f"{name}.whole", "--device", bench.device, "--profile", "--json")
        return time.perf_counter() - start, json.loads(output.splitlines()[0])

    profile = median_run(f"{name}: whole bake", attempt, bench, WHOLE_BAKE[name])
    slowest = max(profile["kernels"], key=lambda kernel: float(kernel["longest_seconds"]))
    bench.report.figure(f"{name}: longest launch", 1000 * slowest["longest_seconds"], " ms",
                        at_most(LONGEST_LAUNCH_MS), f"of {slowest['name']}")


def bake_apartment(bench: Bench) -> None:
    """on a GPU, the whole `lumel bake` of the apartment, with its own daemon, and its longest launch"""
    report_whole_bake(bench, "apartment")


def bake_sponza(bench: Bench) -> None:
    """the same for Sponza"""
    report_whole_bake(bench, "sponza")


def bake_bistro(bench: Bench) -> None:
    """the same for Bistro"""
    report_whole_bake(bench, "bistro-night")


SECTIONS = (first_light, bake_apartment, bake_sponza, bake_bistro)
