"""What a store costs."""
from statistics import median
from tempfile import TemporaryDirectory

from context import Bench
from programs import Json, Resident, daemon
from report import at_most
from scenes import settings_of
from speed import STEPS_A_TURN, report_edits


def take_turn(scene: Resident, moves: list[Json]) -> list[Json]:
    scene.client.call("resume", scene.name)
    steps = scene.edit(moves, "preview")
    scene.client.call("pause", scene.name)
    return steps


def state(bench: Bench) -> None:
    """the room's preview with --state and without"""
    moves = bench.moves("room")
    moves = moves + moves[-2::-1] + moves[1:]  # there, back and there again
    room, settings = bench.scene("room"), (*settings_of("room"), "--indirect-only")
    steps = list[Json](), list[Json]()
    # Not in the temporary folder, which may be in memory.
    with (TemporaryDirectory(dir=bench.build) as store,
          daemon(bench.build / "bin", bench.device) as first, first.resident(room, *settings) as plain,
          daemon(bench.build / "bin", bench.device, "--state", store) as second,
          second.resident(room, *settings) as stored):
        # They take turns, so that a change in the machine's speed reaches both.
        for start in range(0, len(moves), STEPS_A_TURN):
            for scene, taken in zip((plain, stored), steps):
                taken += take_turn(scene, moves[start:start + STEPS_A_TURN])
    report_edits(bench, "room: preview without --state", steps[0])
    report_edits(bench, "room: preview with --state", steps[1])
    added = median(slower["ms"] / usual["ms"] for usual, slower in zip(*steps)) - 1
    bench.report.figure("room: time that --state adds", added, "%", at_most(0.10))
