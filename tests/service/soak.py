"""Edits one scene from eight clients, some slow and some vanishing, and checks the daemon as it goes.

The edits come in rounds. After each, every reader must hold the same light, and that of a fresh bake.
"""
import argparse
import multiprocessing
import os
import random
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from edits import change
from programs import eventually
from supervised import Supervised
from test_random_edits import START, Editor, differences, plain
from wire import YARD, Connection, Remote

SCENE = "soak"
MEBIBYTE = 1 << 20
MOST_STATUS_MS = 50
MOST_GROWTH = 0.05  # of the process's memory, from the first half of the rounds to the last quarter
IDLE_SECONDS = 20
MOST_IDLE_SHARE = 0.002  # of one core


class Soak:
    def __init__(self, daemon, seed):
        self.daemon, self.editor, self.chance = daemon, Editor(seed), random.Random(seed)
        self.lock, self.left, self.vanished = threading.Lock(), 0, 0
        self.scenes = [Remote(daemon.connect(), SCENE) for _ in range(6)]
        self.scenes[0].ask("edit", create=True, edits=plain(START))

    def close(self):
        for scene in self.scenes:
            scene.link.socket.close()

    def send_next(self, scene):
        """False once the round is over. The lock keeps the edits in their seeded order."""
        with self.lock:
            if not self.left:
                return False
            self.left -= 1
            scene.edit(*plain(self.editor.any()))
            return True

    def edit(self, scene):
        while self.send_next(scene):
            scene.wait("preview")

    def follow(self, scene, budget, pause):
        while self.left:
            scene.poll(wait_ms=100, budget=budget)
            time.sleep(pause)

    def vanish(self):
        """Leaves with polls parked, replies unread, an upload unfinished and half a message sent."""
        while self.left:
            with self.daemon.connect() as link:
                scene = Remote(link, SCENE)
                self.send_next(scene)
                scene.poll()
                for _ in range(self.chance.randrange(8)):
                    scene.start_poll(wait_ms=30000)
                    link.send("poll", scene=SCENE)
                link.send("upload", hash=bytes(16), size=9000, offset=0, data=bytes(5000))
                with Remote(link, f"passing {threading.get_ident()}") as passing:
                    passing.edit(*YARD)
                link.socket.sendall(link.prefix + (1000).to_bytes(8, "big") + b"half")
            with self.lock:
                self.vanished += 1
            time.sleep(0.2)

    def round(self, edits):
        self.left = edits
        editors, (fast, slow, slower) = self.scenes[:3], self.scenes[3:]
        with ThreadPoolExecutor(8) as pool:
            clients = [pool.submit(self.edit, scene) for scene in editors]
            clients += [pool.submit(self.follow, *reader)
                        for reader in ((fast, 0, 0), (slow, 1, 0.05), (slower, 1, 0.5))]
            clients += [pool.submit(self.vanish) for _ in range(2)]
            for client in clients:
                client.add_done_callback(lambda _: setattr(self, "left", 0))
        for client in clients:
            client.result()

    def check(self):
        """The daemon's status, once all is quiet."""
        first = self.scenes[0]
        first.edit(*change("settings", blend_window=None))
        for scene in self.scenes:
            scene.wait()
        assert all(scene.state() == first.state() for scene in self.scenes), "the readers disagree"
        with Remote(first.link, "fresh") as fresh:
            fresh.edit(*first.ask("fetch")["edits"])
            fresh.wait()
            assert not (wrong := differences(first, fresh)), f"the light is not a fresh bake's: {wrong}"
        return eventually(lambda: (status := first.link.ask("status"))["polls"] == 0 and status)


def time_status(url, pipe):
    """In a process of its own, so that the other clients cannot hold it up."""
    times = []
    with Connection(url) as link:
        while not pipe.poll(0.02):
            start = time.perf_counter()
            link.ask("status")
            times.append((time.perf_counter() - start) * 1e3)
    pipe.send(times)


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def idle_share(daemon, scene):
    """With a scene resident, and a client waiting on it."""
    scene.start_poll(wait_ms=30000)
    before = processor_seconds(daemon.process.pid)
    time.sleep(IDLE_SECONDS)
    return (processor_seconds(daemon.process.pid) - before) / IDLE_SECONDS


def measure(daemon, options):
    """Each figure, with its limit."""
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=time_status, args=(daemon.url, theirs), daemon=True).start()
    soak, sizes, files = Soak(daemon, options.seed), [], []
    for number in range(1, options.rounds + 1):
        soak.round(options.edits // options.rounds)
        sizes.append(soak.check()["memory"]["process"] / MEBIBYTE)
        files.append(len(os.listdir(f"/proc/{daemon.process.pid}/fd")))
        print(f"round {number}: the light is right; {sizes[-1]:.1f} MiB, {files[-1]} open files, "
              f"{soak.vanished} clients have vanished", flush=True)
    ours.send("stop")
    times = ours.recv()
    print(f"status: {len(times)} answers, median {statistics.median(times):.2f} ms")
    half, quarter = len(sizes) // 2, len(sizes) // 4
    return [("slowest status, ms", max(times), MOST_STATUS_MS),
            ("growth of memory, %", 100 * (max(sizes[-quarter:]) / max(sizes[:half]) - 1), 100 * MOST_GROWTH),
            ("idle, % of a core", 100 * idle_share(daemon, soak.scenes[0]), 100 * MOST_IDLE_SHARE)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=20, help="at least 4")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as state, Supervised(state=state) as daemon:
        figures = measure(daemon, options)
    for name, value, limit in figures:
        print(f"{name:<24}{value:8.2f}  <= {limit:<6g}{'ok' if value <= limit else 'MISSED'}")
    return any(value > limit for _, value, limit in figures)


if __name__ == "__main__":
    sys.exit(main())
