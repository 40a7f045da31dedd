"""A lumeld with a store, which a test can kill and start again, and a series of random crashes."""
import os
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from edits import change
from programs import LUMELD, TIMEOUT, eventually, word
from test_random_edits import START, Editor, plain
from wire import Connection


def picture(name, side, seed):
    """An image of noise, of 4 * side * side bytes."""
    return change("image", name, width=side, height=side,
                  pixels=np.random.default_rng(seed).bytes(4 * side * side))


class Durable:
    """It keeps its socket across restarts. `link` is a connection to the running one."""

    def __init__(self, state, *arguments, **variables):
        self._folder = tempfile.TemporaryDirectory(prefix="lumel-test-")
        self.state, self.url = Path(state), f"ipc://{self._folder.name}/socket"
        self.command = [LUMELD, "--listen", self.url, "--state", self.state, *map(word, arguments)]
        self.environment = os.environ | variables
        self._log = Path(self._folder.name) / "log"
        self.process = self.link = None

    def __enter__(self):
        return self.start()

    def __exit__(self, kind, *_):
        try:
            if self.process:
                self.stop(signal.SIGKILL if kind else signal.SIGTERM)
        finally:
            print(self.log())
            self._folder.cleanup()

    def log(self):
        """Of the latest start."""
        return self._log.read_text(errors="replace")

    def launch(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self.command, stderr=log, env=self.environment)

    def try_start(self):
        self.launch()
        eventually(lambda: "listening at" in self.log() or self.process.poll() is not None)
        if self.process.poll() is None:
            self.link = Connection(self.url)
            return True
        process, self.process = self.process, None
        assert process.returncode == 1, self.log()
        return False

    def start(self):
        assert self.try_start(), self.log()
        return self

    def stop(self, how=signal.SIGTERM):
        process, self.process = self.process, None
        process.send_signal(how)
        try:
            assert process.wait(TIMEOUT) == (0 if how == signal.SIGTERM else -how), self.log()
        finally:
            process.kill()
            if self.link:
                self.link.socket.close()

    def restart(self, how=signal.SIGKILL):
        self.stop(how)
        self.start()

    def files(self):
        return {path.name: path.read_bytes() for path in self.state.iterdir()}

    def refusal(self):
        """The message of a start that must fail, and leave every file as it was."""
        before = self.files()
        if self.try_start():
            self.stop()
            raise AssertionError("lumeld started")
        assert self.files() == before
        return self.log()

    def checkpoints(self, kind="samples"):
        return list(self.state.glob(f"scene-*.{kind}"))


def content_of(link, name):
    """All that a scene holds, with its version and its arrays' hashes."""
    fetched = link.ask("fetch", scene=name)
    return fetched["version"], fetched["edits"]


class Typist:
    """Edits one scene without a pause, and repeats on a second daemon all that the first acknowledges."""

    def __init__(self, name, seed, witness):
        self.name, self.editor, self.witness = name, Editor(seed), witness
        self.version, self.transaction = 0, plain(START)
        witness.ask("open", scene=name)
        witness.ask("pause", scene=name)

    def advance(self):
        self.version = self.witness.ask("edit", scene=self.name, edits=self.transaction)["version"]
        side = self.editor.pick(*[0] * 20, 40, 200, 700)
        self.transaction = picture("large", side, self.version) if side else plain(self.editor.any())

    def send(self, link):
        reply = link.ask("edit", scene=self.name, create=True, edits=self.transaction, sender=7,
                         serial=self.version + 1)
        assert reply["version"] == self.version + 1

    def type_until_cut_off(self, url):
        try:
            with Connection(url) as link:
                while True:
                    self.send(link)
                    self.advance()
        except OSError:
            pass

    def check(self, link):
        """The transaction that was in flight is there whole or not at all, and sending it again is safe."""
        found = content_of(link, self.name)
        assert found[0] in (self.version, self.version + 1), f"version {self.version} was acknowledged"
        was_applied = found[0] > self.version
        if was_applied:
            self.send(link)
            self.advance()
        assert found == content_of(self.witness, self.name) == content_of(link, self.name)
        return was_applied


def survive_kills(state, witness_url, count, seed):
    """Yields how many transactions were acknowledged, and how many were stored just before a kill."""
    random = np.random.default_rng(seed)
    with (Durable(state, "--checkpoint-seconds", 1) as daemon, Connection(witness_url) as first,
          Connection(witness_url) as second, ThreadPoolExecutor() as pool):
        typists = [Typist(f"killed-{seed}-{number}", seed + number, link)
                   for number, link in enumerate((first, second))]
        for typist in typists:
            typist.send(daemon.link)
            typist.advance()
        unanswered = 0
        for _ in range(count):
            typing = [pool.submit(typist.type_until_cut_off, daemon.url) for typist in typists]
            time.sleep(random.uniform(0, 0.25))
            daemon.stop(signal.SIGKILL)
            for future in typing:
                future.result(TIMEOUT)
            if random.random() < 0.2:  # and once more, while it recovers
                daemon.launch()
                time.sleep(random.uniform(0, 0.15))
                daemon.stop(signal.SIGKILL)
            daemon.start()
            unanswered += sum(typist.check(daemon.link) for typist in typists)
        for typist in typists:
            typist.witness.ask("close", scene=typist.name)
        return sum(typist.version for typist in typists), unanswered
