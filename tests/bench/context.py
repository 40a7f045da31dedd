"""What every section works with, and the scoring of bakes against references."""
import json
import lzma
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Optional

from checker import load_checker
from programs import Client, Json, last_json, run
from report import Report, Target
from scenes import PAGE_TEXELS, REAL_LEVELS, settings_of

THREE_STEPS = 5
SMALL_LEVEL, LARGE_LEVEL = 8, 25  # rooms along a side


@dataclass
class Bench:
    report: Report
    client: Client
    build: Path
    shared: Path
    out: Path
    device: str  # as lumeld's --device
    on_gpu: bool
    is_offline: bool  # three.js, Blender and OpenImageIO are not here
    given_three_seconds: Optional[float]
    released: Optional[Path] = None  # the build folder of release 1.0.0

    def on_cpu_only(self, target: Target) -> Optional[Target]:
        return None if self.on_gpu else target

    def on_gpu_only(self, target: Target) -> Optional[Target]:
        return target if self.on_gpu else None

    def scene(self, name: str) -> Path:
        if name == f"level-{LARGE_LEVEL}":
            return self.large_level
        is_real = name in REAL_LEVELS or name in PAGE_TEXELS
        path = self.shared / "scenes" / ("real" if is_real else "") / f"{name}.glb"
        packed, unpacked = path.with_suffix(".glb.xz"), self.out / path.name
        if not packed.exists():
            return path
        if not unpacked.exists():
            unpacked.write_bytes(lzma.decompress(packed.read_bytes()))
        return unpacked

    @cached_property
    def large_level(self) -> Path:
        """The one scene that is not kept ready made."""
        run(sys.executable, self.shared / "tools/make-scenes", self.out, "--level", LARGE_LEVEL)
        return self.out / f"level-{LARGE_LEVEL}.glb"

    def script(self, name: str) -> Path:
        real = self.shared / "scenes/real" / f"{name}.move.jsonl"
        return real if real.exists() else self.scene(name).with_suffix(".move.jsonl")

    def moves(self, name: str) -> list[Json]:
        return [json.loads(line) for line in self.script(name).read_text().splitlines()]

    def bake(self, name: str, variant: str, *settings: object) -> Path:
        """Bakes a shared scene with its usual settings and these."""
        folder = self.out / f"{name}.{variant}"
        seconds = self.client.bake(self.scene(name), folder, *settings_of(name), *settings)
        self.report.figure(f"{folder.name}: bake", seconds, " s")
        return folder

    @cached_property
    def checker(self) -> Any:
        return load_checker(self.shared, self.build / "bench/pixels" if self.is_offline else None)

    def reference(self, name: str) -> Path:
        return self.shared / "references" / f"{name}.json"

    def score(self, bake: Path, reference: str | Path, *, indirect: bool = False, label: str = "",
              **targets: Target) -> None:
        """Against a file, or the shared reference of that name."""
        name = f"{bake.name} {label}".strip()
        path = self.reference(reference) if isinstance(reference, str) else reference
        figures = self.checker.check(bake, path, indirect)
        if figures["missing"] or figures["nonfinite"]:
            self.report.fail(name, f"{figures['missing']} points missing, {figures['nonfinite']} not finite")
        figures["off"] = None if figures["dark"] is None else figures["dark"] + figures["bright"]
        for figure, target in targets.items():
            unit = " lux" if figure == "max" else "%"
            self.report.figure(f"{name}: {figure}", figures[figure], unit, target)

    def time_three(self) -> Optional[float]:
        """The seconds that three.js takes to bake the room again. Let the daemon be idle meanwhile."""
        if self.given_three_seconds or self.is_offline:
            return self.given_three_seconds
        output = run(self.shared / "peers/three/run", self.scene("room"), self.script("room"),
                     "--steps", THREE_STEPS)
        return float(last_json(output)["rebake_s"]["median"])
