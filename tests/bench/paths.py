"""The sections on how fast the baker's own kernels trace, with their shading and their sampling of lights."""
import json
from statistics import median

from context import Bench
from programs import last_json, run
from report import Race, at_least, at_most
from scenes import settings_of

LEVELS = ("apartment", "sponza", "bistro-night")
# These trace paths, or are run with the kernels that do.
PATH_KERNELS = {"plan_bounce", "sample_next_event", "sample_bounce", "add_bounce", "measure_bounce",
                "begin_cache", "sample_cache", "add_cache", "measure_cache"}
SAMPLES_ON_A_GPU, SAMPLES_ON_A_CPU = 128, 16
WHITE_PAIRS = 3


def report_rate(bench: Bench, name: str) -> None:
    samples = SAMPLES_ON_A_GPU if bench.on_gpu else SAMPLES_ON_A_CPU
    with bench.client.resident(bench.scene(name), *settings_of(name), "--samples", samples) as scene:
        profile = last_json(bench.client.call("status", scene.name, "--profile", "--json"))
    kernels = [kernel for kernel in profile["kernels"] if kernel["name"] in PATH_KERNELS]
    rate = sum(kernel["rays"] for kernel in kernels) / sum(kernel["seconds"] for kernel in kernels)
    alone = last_json(run(bench.build / "bench/rays", bench.scene(name), "gpu" if bench.on_gpu else "cpu"))
    bench.report.race(f"{name}: path kernels against the tracer alone",
                      Race("its tracer", rate, alone["lumel_rays_per_s"], is_rate=True),
                      bench.on_gpu_only(at_least(0.5)), f"at {samples} samples")


def paths(bench: Bench) -> None:
    """rays a second of the path kernels on the real levels, against Lumel's tracer alone"""
    for name in LEVELS if bench.on_gpu else LEVELS[:1]:
        report_rate(bench, name)


def seconds_at_albedo(bench: Bench, name: str, albedo: float) -> float:
    """From the preview to final, with every material of that grey."""
    with bench.client.resident(bench.scene(name), *settings_of(name), quality="preview") as scene:
        listed = bench.client.call("list", scene.name, "--kind", "material", "--json").splitlines()
        scene.edit([[{"op": "material.set", "id": json.loads(line)["id"], "albedo": [albedo] * 3}
                     for line in listed]], "preview")
        return float(scene.edit([{"op": "settings.set", "quality": "final"}], "final")[0]["ms"]) / 1000


def white(bench: Bench) -> None:
    """the room, and on a GPU the apartment, in pure white against an albedo of 0.9"""
    for name in ("room", "apartment") if bench.on_gpu else ("room",):
        pairs = [[seconds_at_albedo(bench, name, albedo) for albedo in (1, 0.9)] for _ in range(WHITE_PAIRS)]
        bench.report.figure(f"{name}: albedo 1, to 0.9", median(first / second for first, second in pairs),
                            "x",
                            at_most(2), f"{pairs[-1][0]:.3g} s and {pairs[-1][1]:.3g} s")
