"""Measures Lumel's speed and accuracy through the real programs, and fails if a target is missed.

For a host with no network, `make bench-pack` gathers all that this needs into one folder.
"""
import argparse
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

import accuracy
import cycles
import farm
import files
import finals
import first_light
import objects
import paths
import probes
import service
import speed
import state
import styles
from context import Bench
from programs import ProgramFailed, daemon, last_json
from report import Report
from scenes import write_hall

TIMED = (speed.rays, paths.paths, paths.white, speed.unwrap, speed.room, cycles.cycles, cycles.interior,
         speed.level, speed.scale,
         speed.drag, speed.real_edits, speed.lamps, speed.watchdog, styles.styles, service.service,
         state.state, farm.farm, probes.probes)
SCORED = (accuracy.samples, accuracy.quality, accuracy.leaks, accuracy.real, accuracy.preview, accuracy.seen,
          accuracy.sky, probes.walk)
FILES = (files.corpus, files.models, files.growth)
LARGE = finals.SECTIONS + first_light.SECTIONS + objects.SECTIONS
SECTIONS = {section.__name__.replace("_", "-"): section for section in TIMED + LARGE + SCORED + FILES}


def parse_arguments() -> argparse.Namespace:
    listing = "".join(f"\n  {name:<16}{section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"sections:{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="default: all")
    parser.add_argument("--build", type=Path, default=Path("build"), help="holds bin/ and bench/")
    parser.add_argument("--shared", type=Path, default=Path("../shared"),
                        help="holds scenes/, references/, corpus/, tools/ and peers/")
    parser.add_argument("--device", default="auto", help="for lumeld")
    parser.add_argument("--out", type=Path, help="keep the bakes in this folder")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures, for chart.py")
    parser.add_argument("--offline", action="store_true", help="do without three.js, Blender and OpenImageIO")
    parser.add_argument("--three-seconds", type=float, help="three.js's time for the room, if already known")
    parser.add_argument("--released", type=Path, metavar="BUILD", help="holds the bin/ of release 1.0.0")
    options = parser.parse_args()
    for name in options.sections:
        if name not in SECTIONS:
            parser.error(f"there is no section {name}; choose from {', '.join(SECTIONS)}")
    if not (options.shared / "scenes").is_dir():
        parser.error(f"{options.shared} has no scenes/; name the folder with --shared, or SHARED= for make")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"cannot write {options.json}; give --json a file in a folder that exists")
    return options


def processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def measure(report: Report, options: argparse.Namespace, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with daemon(options.build / "bin", options.device) as client:
        # A first bake compiles the kernels, which no timing should include.
        client.bake(write_hall(out / "warm-up.gltf", 1), out / "warm-up", "--density", 1, "--probes", "2x2x2")
        device = last_json(client.call("status", "--json"))["device"]
        report.processor, report.device = processor(), device["name"]
        print(f"processor: {report.processor}\ndevice: {report.device}")
        bench = Bench(report, client, options.build, options.shared, out,
                      device=options.device, on_gpu=device["type"] == "gpu", is_offline=options.offline,
                      given_three_seconds=options.three_seconds, released=options.released)
        for name in options.sections or SECTIONS:
            print(f"\n{name}: {SECTIONS[name].__doc__}", flush=True)
            try:
                SECTIONS[name](bench)
            except (ProgramFailed, OSError, ValueError) as error:
                report.fail(name, str(error))
            report.save(options.json)  # each time, so that a run that is cut short leaves its figures


def main() -> int:
    options, report = parse_arguments(), Report()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            measure(report, options, options.out or Path(scratch))
    except (ProgramFailed, OSError) as error:
        report.fail("the benchmark", str(error))
    return 0 if report.conclude() else 1


if __name__ == "__main__":
    sys.exit(main())
