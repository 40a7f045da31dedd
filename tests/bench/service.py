"""The section on the daemon as a service: its memory, and an editor beside a large bake."""
import re
from pathlib import Path

from context import Bench
from programs import Client, daemon, last_json
from report import at_most
from scenes import settings_of
from speed import report_edits

GIGABYTE = 1e9


def peak_bytes(client: Client) -> int:
    """The most that the process has held, which on a CPU includes the device's buffers."""
    status = last_json(client.call("status", "--json"))
    peak = re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{status['pid']}/status").read_text())[0]
    return int(peak) * 1024 + int(status["memory"]["device"] if status["device"]["type"] == "gpu" else 0)


def service(bench: Bench) -> None:
    """the memory of level-8 in a daemon of its own, and the room's previews while level-8 bakes"""
    level, level_settings = bench.scene("level-8"), settings_of("level-8")
    device = last_json(bench.client.call("status", "--json"))["device"]["index"]
    with daemon(bench.build / "bin", str(device)) as client, client.resident(level, *level_settings) as scene:
        scene.edit(bench.moves("level-8"), "preview")
        scene.settle()
        on_device = last_json(client.call("status", "--json"))["memory"]["device"]
        bench.report.figure("level-8 resident: peak memory", peak_bytes(client) / GIGABYTE, " GB",
                            at_most(1.5), f"{on_device / GIGABYTE:.3g} GB of it is the device's buffers")

    moves = bench.moves("room") + bench.moves("room")[-2:0:-1]
    with bench.client.resident(bench.scene("room"), *settings_of("room")) as room:
        report_edits(bench, "room: preview, alone", room.edit(moves, "preview"))
        bench.client.call("open", "large", level, *level_settings)
        report_edits(bench, "room: preview, as level-8 starts", room.edit(moves, "preview"))
        bench.client.call("wait", "large", "--quality", "preview")
        report_edits(bench, "room: preview, as level-8 refines", room.edit(moves, "preview"))
        bench.client.call("close", "large")
