"""Figures beside their targets."""
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Optional


@dataclass(frozen=True)
class Target:
    relation: str  # "<=", ">=", or "+-" for a limit on the magnitude
    limit: float

    def is_met(self, value: Optional[float]) -> bool:
        if value is None:
            return False
        if self.relation == ">=":
            return value >= self.limit
        return (abs(value) if self.relation == "+-" else value) <= self.limit


def at_most(limit: float) -> Target:
    return Target("<=", limit)


def at_least(limit: float) -> Target:
    return Target(">=", limit)


def within(limit: float) -> Target:
    return Target("+-", limit)


def with_unit(value: Optional[float], unit: str) -> str:
    if value is None:
        return "none"
    value *= 100 if unit == "%" else 1
    return (f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}") + unit


@dataclass(frozen=True)
class Race:
    """Lumel and a peer at one job."""
    peer: str
    ours: float
    theirs: float
    is_rate: bool = False  # rays a second, rather than seconds

    @property
    def speedup(self) -> float:
        return self.ours / self.theirs if self.is_rate else self.theirs / self.ours

    def amount(self, value: float) -> str:
        if self.is_rate:
            return with_unit(value / 1e6, " M/s")
        return with_unit(value, " s") if value >= 1 else with_unit(value * 1e3, " ms")

    def __str__(self) -> str:
        return f"Lumel {self.amount(self.ours)}, {self.peer} {self.amount(self.theirs)}"


@dataclass
class Report:
    processor: str = ""
    device: str = ""
    figures: list[dict[str, object]] = field(default_factory=list)
    met: int = 0
    missed: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    def figure(self, name: str, value: Optional[float], unit: str, target: Optional[Target] = None,
               note: str = "", race: Optional[Race] = None) -> None:
        """A value in "%" is given, and saved, as a fraction."""
        self.figures.append({"name": name, "value": None if value is None else float(value),
                             "unit": unit.strip(), "target": target and asdict(target), "note": note,
                             "race": race and asdict(race)})
        goal = verdict = ""
        if target:
            goal = f"{target.relation} {with_unit(target.limit, unit)}"
            if target.is_met(value):
                verdict = "ok"
                self.met += 1
            else:
                verdict = "MISSED"
                self.missed.append(name)
        line = f"  {name:<50} {with_unit(value, unit):>11}  {goal:<12} {verdict:<6} {note}"
        print(line.rstrip(), flush=True)

    def race(self, name: str, race: Race, target: Optional[Target], note: str = "") -> None:
        """How many times as fast as the peer Lumel is. These are the figures that chart.py draws."""
        self.figure(name, race.speedup, "x", target, f"{race}; {note}" if note else str(race), race)

    def skip(self, name: str, reason: str) -> None:
        self.unchecked.append(name)
        print(f"  {name:<50} not checked: {reason}", flush=True)

    def fail(self, name: str, reason: str) -> None:
        self.missed.append(name)
        print(f"  {name:<50} FAILED: {reason}", flush=True)

    def save(self, path: Optional[Path]) -> None:
        if path:
            path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def conclude(self) -> bool:
        print(f"\n{self.met} targets met, {len(self.missed)} missed, {len(self.unchecked)} not checked")
        for name in self.missed:
            print(f"  missed: {name}")
        return not self.missed
