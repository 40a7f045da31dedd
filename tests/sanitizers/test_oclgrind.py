"""Oclgrind simulates a device, and reports every access out of bounds, data race and divergent barrier."""
import re
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from builder import UP
from edits import change, move, remove
from programs import TIMEOUT, Daemon
from wire import QUAD, Connection, Remote

ROOT = Path(__file__).parents[2]
CATALOGUE = ROOT / "kernels/catalogue.h"
ONLY_FOR_BENCHMARKS = {"trace_rays"}
ONLY_FOR_A_GPU = {"sample_direct_widely"}
SIMULATION_TIMEOUT = 1200  # seconds; only so that a hang fails
# Optimising and inlining take minutes, and make instructions that Oclgrind does not know.
BUILD_OPTIONS = "-O0 -Dalways_inline=unused -D__builtin_prefetch=(void)"
REPORT = re.compile(r"^(?!\d+ warnings? generated)\S.*\n(?:\t.*\n)*", re.MULTILINE)
PEEK = re.compile(r"if \(+(\*flags & bits|job->result\.is_stale|group->changed_at|"
                  r"kg->groups\[group\]\.active_at)|"
                  r"&& jobs\[kg->job_index\]\.result\.missed_group\)|"
                  r"known_coarsest = as_float\(summary->coarsest_hit_bits\)")

# A few hundred texels, with one of each thing that takes a path of its own through the kernels.
SCENE = [
    QUAD,
    *change("image", "dots", width=2, height=1, pixels=[255, 255, 255, 255, 90, 90, 90, 0]),
    *change("material", "lace", albedo_texture={"image": "dots"}, alpha_mode="mask", transmission=0.3),
    *change("material", "glow", emission=[2, 2, 2]),
    *move("floor", (0, 0, 0), mesh="quad"),
    *move("shelf", (0.5, 0.6, 0), mesh="quad", scale=(0.3, 1, 0.3), material="lace", lightmapped=False),
    *move("panel", (0, 1.5, 0), mesh="quad", scale=(0.2, -1, 0.2), material="glow", lightmapped=False),
    *move("roof", (0, 3, 0), mesh="quad", scale=(1.5, -1, 1.5)),  # far enough for paths to end on its cache
    # The fence cuts some of the mat's texels off from its only patch.
    *move("mat", (8, 0, 0), mesh="quad", scale=(0.5, 1, 0.5)),
    *move("fence", (8.12, 0, 0), mesh="quad", rotation=(0, 0, 0.5 ** 0.5, 0.5 ** 0.5), scale=(0.5, 1, 0.6),
          lightmapped=False),
    *change("light", "sun", type="sun", direction=(1, -2, 0), angle=0.1),
    *change("light", "down", type="ies", position=UP, direction=(0, -1, 0),
            profile={"rows": 2, "columns": 1, "candela": [9, 0]}),
    *change("light", "torch", position=(-0.5, 1, 0), radius=0.1, style="flicker"),
    # The pool of this narrow beam is searched for, and gets a guide.
    *change("light", "beam", type="spot", position=(-0.3, 1, 0.3), direction=(0, -1, 0), intensity=500,
            inner=0.2, outer=0.25),
    *change("environment", image="dots"),
    *change("grid", "air", position=(0, 0.3, 0), counts=(1, 1, 1), sample_count=16),
    *change("settings", density=2, samples=4, noise=1, bounces=2,
            outputs=["directional", "ao", "shadowmask"]),
]
LATER = [move("shelf", (0, 0.6, 0)) + remove("light", "torch"),
         change("light", "down", intensity=2),
         change("settings", source="probes", outputs=[])]
# A penumbra on a few texels, whose direct term takes enough samples for a wide job.
PENUMBRA = [
    QUAD,
    *move("floor", (0, 0, 0), mesh="quad", scale=(0.3, 1, 0.3)),
    *move("shade", (0.3, 0.5, 0), mesh="quad", scale=(0.3, 1, 0.6), lightmapped=False),
    *change("light", "globe", position=UP, radius=0.3),
    *change("settings", density=2, samples=96, noise=0.001, bounces=0, outputs=["directional", "shadowmask"]),
]


@contextmanager
def resident(*arguments, **keywords):
    """Each scene has a daemon of its own, since Oclgrind cannot serve two threads."""
    with Daemon(*arguments, **keywords) as daemon, Connection(daemon.url, SIMULATION_TIMEOUT) as link:
        try:
            with Remote(link, "tiny") as remote:
                yield remote
        except ConnectionError:
            log = Path(keywords["stderr"].name).read_text()[-2000:] if "stderr" in keywords else ""
            pytest.fail(f"lumeld ended with {daemon.process.wait(TIMEOUT)}\n{log}")
    assert daemon.process.returncode == 0


def light_after(remote, edits):
    remote.edit(*edits)
    remote.wait()
    return remote.page().mean((0, 1))


def kernels_run(remote):
    return {kernel["name"] for kernel in remote.ask("profile")["kernels"] if kernel["launches"]}


def lights(*arguments, **keywords):
    """The scene's mean light; then that of a copy that is given its samples, before and after each edit; and
    that of the penumbra. With them come the kernels that ran."""
    with resident(*arguments, **keywords) as first:
        light, pieces = light_after(first, SCENE), [first.ask("samples.get")]
        while "data" in pieces[-1]:
            pieces.append(first.ask("samples.get", cursor=pieces[-1]["cursor"]))
        launched = kernels_run(first)
    with resident(*arguments, **keywords) as copy:
        for piece in pieces[:-1]:
            copy.ask("samples.put", data=piece["data"])
        means = [light] + [light_after(copy, edits) for edits in (SCENE, *LATER)]
        launched |= kernels_run(copy)
    with resident(*arguments, **keywords) as shaded:
        return np.array(means + [light_after(shaded, PENUMBRA)]), launched | kernels_run(shaded)


def is_harmless(report):
    """Lanes peek at a mark before they set it, to spare themselves work. Within a launch, it only ever
    grows, or all lanes store one number, so a stale look costs time and nothing else."""
    lines = [(ROOT / name).read_text().splitlines()[int(number) - 1]
             for number, name in re.findall(r"At line (\d+) .* of (kernels/\S+):", report)]
    return report.startswith("Read-write data race") and any(PEEK.search(line) for line in lines)


@pytest.mark.parametrize("device", ["gpu", "cpu"])
def test_every_kernel_is_clean_and_gives_the_light_of_a_real_device(device, tmp_path, monkeypatch):
    monkeypatch.setattr("wire.TIMEOUT", SIMULATION_TIMEOUT)
    # The daemon lists the kernels that ran, since Oclgrind 21.10's --inst-counts corrupts the heap.
    oclgrind = ["oclgrind", "--check-api", "--data-races", "--max-errors", "1000000",
                "--build-options", BUILD_OPTIONS]
    with open(tmp_path / "faults.txt", "w") as faults:
        simulated, launched = lights("--device", device, "--log-level", "error", under=oclgrind,
                                     stderr=faults)
    reports = REPORT.findall(Path(faults.name).read_text())
    assert [report for report in reports if not is_harmless(report)][:5] == []
    kernels = set(re.findall(r"X\(\w+, (\w+),", CATALOGUE.read_text().split("KERNEL_CATALOGUE")[1]))
    assert kernels - launched == ONLY_FOR_BENCHMARKS | (ONLY_FOR_A_GPU if device == "cpu" else set())
    assert simulated == pytest.approx(lights()[0], rel=0.02)
