"""Runs the real programs: a daemon of its own, and the command line against it."""
import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class ProgramFailed(Exception):
    pass


def run(*command: object, stdin: str = "") -> str:
    """The command's output."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise ProgramFailed(f"{' '.join(words)} ended with {done.returncode}: {done.stderr.strip()[-500:]}")
    return done.stdout


def last_json(output: str) -> Json:
    result: Json = json.loads(output.splitlines()[-1])
    return result


@dataclass
class Resident:
    """A scene in the daemon, whose light had reached its quality after `cold_seconds`."""
    client: "Client"
    name: str
    cold_seconds: float

    def edit(self, edits: Sequence[object], quality: str) -> list[Json]:
        """The statistics of each transaction, from sending it to holding its tiles."""
        lines = "".join(json.dumps(edit) + "\n" for edit in edits)
        output = self.client.call("edit", self.name, "-", "--wait", quality, "--json", stdin=lines)
        return [json.loads(line) for line in output.splitlines()]

    def settle(self) -> None:
        self.client.call("wait", self.name, "--quality", "final")


@dataclass
class Client:
    program: Path
    url: str

    def call(self, *arguments: object, stdin: str = "") -> str:
        return run(self.program, *arguments, "--connect", self.url, stdin=stdin)

    def bake(self, scene: Path, folder: Path, *settings: object) -> float:
        """The seconds that it took."""
        start = time.perf_counter()
        self.call("bake", scene, "-o", folder, *settings)
        return time.perf_counter() - start

    @contextmanager
    def resident(self, scene: Path, *settings: object, quality: str = "final") -> Iterator[Resident]:
        start = time.perf_counter()
        self.call("open", scene.stem, scene, *settings)
        try:
            if quality != "final":
                goal = {"op": "settings.set", "quality": quality}
                self.call("edit", scene.stem, "-", stdin=json.dumps(goal))
            self.call("wait", scene.stem, "--quality", quality)
            yield Resident(self, scene.stem, time.perf_counter() - start)
        finally:
            self.call("close", scene.stem)


@contextmanager
def daemon(programs: Path, device: str, *options: str) -> Iterator[Client]:
    """A private daemon, which ends when its input closes."""
    command = [str(programs / "lumeld"), "--private", "--device", device, *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        greeting, _, url = process.stdout.readline().strip().partition(" ")
        if greeting != "ready":
            raise ProgramFailed("lumeld did not start")
        yield Client(programs / "lumel", url)
