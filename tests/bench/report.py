"""Figures beside their targets."""
from dataclasses import dataclass, field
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


@dataclass
class Report:
    met: int = 0
    missed: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    def figure(self, name: str, value: Optional[float], unit: str, target: Optional[Target] = None,
               note: str = "") -> None:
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

    def skip(self, name: str, reason: str) -> None:
        self.unchecked.append(name)
        print(f"  {name:<50} not checked: {reason}", flush=True)

    def fail(self, name: str, reason: str) -> None:
        self.missed.append(name)
        print(f"  {name:<50} FAILED: {reason}", flush=True)

    def conclude(self) -> bool:
        print(f"\n{self.met} targets met, {len(self.missed)} missed, {len(self.unchecked)} not checked")
        for name in self.missed:
            print(f"  missed: {name}")
        return not self.missed
