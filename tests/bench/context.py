"""What every section works with, and the scoring of bakes against references."""
import json
import sys
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Optional

from programs import Client, Json, last_json, run
from report import Report, Target
from scenes import REAL_LEVELS, settings_of

PENDING_SCORES = "scores.jsonl"
THREE_STEPS = 7


def score_bake(report: Report, shared: Path, out: Path, job: Json) -> None:
    """A reference is looked for among the bakes, then among the shared ones."""
    name, reference = job["name"], out / job["reference"]
    if not reference.exists():
        reference = shared / "references" / job["reference"]
    flags = ["--indirect"] if job["indirect"] else []
    checker = shared / "tools/check-bake"
    figures = last_json(run(sys.executable, checker, out / job["bake"], reference, *flags))
    if figures["missing"] or figures["nonfinite"]:
        report.fail(name, f"{figures['missing']} points are missing and {figures['nonfinite']} not finite")
    for figure, target in job["targets"].items():
        unit = " lux" if figure == "max" else "%"
        report.figure(f"{name}: {figure}", figures[figure], unit, Target(*target))


@dataclass
class Bench:
    report: Report
    client: Client
    build: Path
    shared: Path
    out: Path
    on_gpu: bool
    with_peers: bool  # three.js and check-bake can run here
    given_three_seconds: Optional[float]

    def scene(self, name: str) -> Path:
        return self.shared / "scenes" / ("real" if name in REAL_LEVELS else "") / f"{name}.glb"

    def script(self, name: str) -> Path:
        return self.shared / "scenes" / f"{name}.move.jsonl"

    def moves(self, name: str) -> list[Json]:
        return [json.loads(line) for line in self.script(name).read_text().splitlines()]

    def bake(self, name: str, variant: str, *settings: object) -> Path:
        """Bakes a shared scene with its usual settings and these."""
        folder = self.out / f"{name}.{variant}"
        seconds = self.client.bake(self.scene(name), folder, *settings_of(name), *settings)
        self.report.figure(f"{folder.name}: bake", seconds, " s")
        return folder

    def score(self, bake: Path, reference: str, *, indirect: bool = False, label: str = "",
              **targets: Target) -> None:
        job: Json = {"name": f"{bake.name} {label}".strip(), "bake": bake.name, "indirect": indirect,
                     "reference": f"{reference}.json",
                     "targets": {figure: astuple(target) for figure, target in targets.items()}}
        if self.with_peers:
            score_bake(self.report, self.shared, self.out, job)
            return
        with open(self.out / PENDING_SCORES, "a") as pending:
            print(json.dumps(job), file=pending)
        self.report.skip(job["name"], "score it elsewhere with --score")

    @cached_property
    def three_seconds(self) -> Optional[float]:
        """What three.js takes to bake the room again."""
        if self.given_three_seconds or not self.with_peers:
            return self.given_three_seconds
        output = run(self.shared / "peers/three/run", self.scene("room"), self.script("room"),
                     "--steps", THREE_STEPS)
        return float(last_json(output)["rebake_s"]["median"])
