"""The section on how fast the baker's own kernels trace, with their shading and their sampling of lights."""
from context import Bench
from programs import last_json
from report import Race, at_least
from scenes import settings_of

# Rays a second of a tracer that does nothing else, on an H100: diffuse paths of four bounces, with a shadow
# ray at each.
BARE_RATES = {"room": 15_000e6, "zdm2-grey": 2_000e6, "level-8": 7_200e6}
# Paths a texel of the two bakes on a GPU, some billions of rays apart.
SAMPLES = {"room": (1024, 4096), "zdm2-grey": (256, 1024), "level-8": (128, 512)}
FEWER_ON_A_CPU = 64


def work_of(bench: Bench, name: str, samples: int) -> tuple[int, float]:
    """The rays of a bake and the seconds that it had the device, as the daemon counts them."""
    settings = (*settings_of(name), "--no-denoise", "--samples", samples)
    with bench.client.resident(bench.scene(name), *settings) as scene:
        status = last_json(bench.client.call("status", scene.name, "--json"))
    return status["progress"]["total_rays"], status["device_seconds"]


def measure_paths(bench: Bench, name: str) -> None:
    """Two bakes share their set-up, so what one takes beyond the other is sampling."""
    few, many = (samples // (1 if bench.on_gpu else FEWER_ON_A_CPU) for samples in SAMPLES[name])
    (few_rays, few_seconds), (many_rays, many_seconds) = work_of(bench, name, few), work_of(bench, name, many)
    rays, seconds = many_rays - few_rays, many_seconds - few_seconds
    note = f"{rays / 1e6:,.0f} M more rays at {many} samples than at {few}, "
    note += f"in {many_seconds:.3g} s less {few_seconds:.3g} s"
    if rays <= 0 or seconds <= 0:
        bench.report.fail(f"{name}: paths", f"the bakes are too alike to give a rate: {note}")
    elif bench.on_gpu:
        race = Race("bare tracer on an H100", rays / seconds, BARE_RATES[name], is_rate=True)
        bench.report.race(f"{name}: paths against the bare tracer", race, at_least(0.6), note)
    else:
        bench.report.figure(f"{name}: rays of paths", rays / seconds / 1e6, " M/s", note=note)


def paths(bench: Bench) -> None:
    """rays a second of the path-tracing kernels; on a GPU, against a bare tracer"""
    for name in BARE_RATES:
        measure_paths(bench, name)
