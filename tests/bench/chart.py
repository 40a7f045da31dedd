"""Draws how many times as fast as each peer Lumel is, from the files of `make bench BENCH="--json FILE"`.

Each device gets a group of bars. Where two files hold the same figure of one device, the later one counts.
"""
import argparse
import json
import math
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Optional

from report import Race, Target, with_unit

# In pixels.
WIDTH, MARGIN, PLOT_LEFT, PLOT_RIGHT = 860, 20, 370, 740
TITLE_HEIGHT, HEADING_HEIGHT, ROW_HEIGHT, BAR_HEIGHT = 62, 40, 38, 16
LINE_HEIGHT, GAP = 15, 6

# The picture has a background of its own, because a page's theme may differ from the system's.
STYLE = """
text { font: 13px sans-serif; fill: #1f2328 } .strong { font-weight: bold } .title { font-size: 17px }
.faint { font-size: 12px; fill: #59636e } .tick { text-anchor: middle }
.card { fill: #fff } .grid { fill: #d1d9e0 } .target { fill: #1f2328 }
.met { fill: #4493f8 } .missed { fill: #e0823d }
@media (prefers-color-scheme: dark) {
  text, .target { fill: #f0f6fc } .faint { fill: #9ea7b3 } .card { fill: #151b23 } .grid { fill: #3d444d }
}
"""


@dataclass(frozen=True)
class Row:
    race: Race
    target: Optional[Target]

    @property
    def marks(self) -> list[float]:
        """The ratios that it puts on the axis."""
        return [1, self.race.speedup, *([self.target.limit] if self.target else [])]


Groups = dict[str, dict[str, Row]]  # by device, then by the figure's name


@dataclass(frozen=True)
class Axis:
    """Logarithmic, between two powers of ten."""
    low: int
    high: int

    def x(self, ratio: float) -> float:
        return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (math.log10(ratio) - self.low) / (self.high - self.low)


def read_groups(paths: list[Path]) -> Groups:
    groups: Groups = {}
    for path in paths:
        try:
            report = json.loads(path.read_text())
            for figure in report["figures"]:
                if figure["race"]:
                    rows = groups.setdefault(f"{report['device']} (host: {report['processor']})", {})
                    target = figure["target"] and Target(**figure["target"])
                    rows[figure["name"]] = Row(Race(**figure["race"]), target)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} was not written by run.py --json: {error!r}") from error
    if not groups:
        raise ValueError("no figure has a peer; run a section such as rays, room or cycles")
    return groups


def fit_axis(groups: Groups) -> Axis:
    powers = [math.log10(mark) for rows in groups.values() for row in rows.values() for mark in row.marks]
    return Axis(math.floor(min(powers)), max(math.ceil(max(powers)), 1))


def text(style: str, x: float, y: float, words: str) -> str:
    return f'<text class="{style}" x="{x:.0f}" y="{y:.0f}">{escape(words, quote=False)}</text>'


def box(style: str, x: float, y: float, width: float, height: float) -> str:
    return f'<rect class="{style}" x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}"/>'


def draw_row(axis: Axis, top: float, name: str, row: Row) -> list[str]:
    middle, speedup = top + ROW_HEIGHT / 2, row.race.speedup
    left, right = sorted((axis.x(1), axis.x(speedup)))
    is_missed = row.target and not row.target.is_met(speedup)
    label = with_unit(speedup, "×") + (", missed" if is_missed else "")
    shapes = [text("name", MARGIN, top + LINE_HEIGHT, name),
              text("faint", MARGIN, top + 2 * LINE_HEIGHT, str(row.race)),
              box("missed" if is_missed else "met", left, middle - BAR_HEIGHT / 2, right - left, BAR_HEIGHT),
              text("strong", axis.x(max(row.marks)) + GAP, middle + LINE_HEIGHT / 3, label)]
    if row.target:
        height = BAR_HEIGHT + GAP
        shapes.append(box("target", axis.x(row.target.limit) - 1, middle - height / 2, 2, height))
    return shapes


def draw_group(axis: Axis, top: float, device: str, rows: dict[str, Row]) -> list[str]:
    shapes = [text("strong", MARGIN, top + LINE_HEIGHT + GAP, device)]
    top += HEADING_HEIGHT
    for ratio in (10 ** power for power in range(axis.low, axis.high + 1)):
        shapes += [box("grid", axis.x(ratio) - 0.5, top + GAP / 2, 1, len(rows) * ROW_HEIGHT),
                   text("faint tick", axis.x(ratio), top, with_unit(ratio, "×"))]
    for index, (name, row) in enumerate(rows.items()):
        shapes += draw_row(axis, top + index * ROW_HEIGHT, name, row)
    return shapes


def draw(groups: Groups) -> str:
    axis, top, title = fit_axis(groups), TITLE_HEIGHT, "How many times as fast as each peer Lumel is"
    shapes = [text("strong title", MARGIN, MARGIN + LINE_HEIGHT, title),
              text("faint", MARGIN, MARGIN + 2 * LINE_HEIGHT + GAP,
                   "The scale is logarithmic, and 1× is the peer. An upright mark is a target.")]
    for device, rows in groups.items():
        shapes += draw_group(axis, top, device, rows)
        top += HEADING_HEIGHT + len(rows) * ROW_HEIGHT + GAP
    height = top + MARGIN
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
                      f'viewBox="0 0 {WIDTH} {height}">', f"<title>{title}</title>",
                      f"<style>{STYLE}</style>", box("card", 0, 0, WIDTH, height), *shapes, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, metavar="FILE.json")
    parser.add_argument("-o", "--output", type=Path, default=Path("docs/performance.svg"),
                        help="default: %(default)s")
    options = parser.parse_args()
    try:
        options.output.write_text(draw(read_groups(options.reports)), encoding="utf-8")
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
