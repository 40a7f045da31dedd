"""Runs the real lumeld and lumel."""
import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from bake_folder import BakeFolder

BUILD = Path(os.environ.get("LUMEL_BUILD", Path(__file__).parents[2] / "build"))
LUMEL, LUMELD = BUILD / "bin/lumel", BUILD / "bin/lumeld"
SMALL_PREVIEW = ("--preview-size", "48x27")  # the usual one takes longer than most tests' bakes
TIMEOUT = 300  # seconds; only so that a hang fails

# Every program that a test starts inherits this, and so keeps nothing in the real home's state folder.
STATE_HOME = tempfile.TemporaryDirectory(prefix="lumel-state-")
os.environ["XDG_STATE_HOME"] = STATE_HOME.name


def eventually(condition, what="", pause=0.01):
    """The condition's first true value."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, f"it never came true: {what}"
        time.sleep(pause)
    return value


def word(value):
    """An argument: a vector becomes X,Y,Z."""
    return ",".join(map(str, value)) if hasattr(value, "__len__") and not isinstance(value,
                                                                                     str) else str(value)


def options(**settings):
    """Keywords as options: density=8, no_denoise=True, sky=(1, 1, 1). False and None are left out."""
    words = []
    for name, value in settings.items():
        if value is not None and value is not False:
            words += ["--" + name.replace("_", "-")] + ([] if value is True else [word(value)])
    return words


def json_lines(transactions):
    return "".join(json.dumps(transaction, default=lambda array: array.tolist()) + "\n"
                   for transaction in transactions)


class Daemon:
    """A lumeld on a socket of its own, for use in `with`. `under` is a command that runs it."""

    def __init__(self, *arguments, under=(), **streams):
        self._folder = tempfile.TemporaryDirectory(prefix="lumel-test-")  # a short path, as sockets need
        self.socket = Path(self._folder.name) / "socket"
        self.url = f"ipc://{self.socket}"
        self.process = subprocess.Popen([*under, LUMELD, "--listen", self.url, *map(word, arguments)],
                                        **streams)
        deadline = time.monotonic() + TIMEOUT
        while not self.socket.exists():
            assert self.process.poll() is None and time.monotonic() < deadline, "lumeld did not start"
            time.sleep(0.005)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(TIMEOUT)
        finally:
            self.process.kill()
            self._folder.cleanup()


class Lumel:
    """The command line, working in `folder`. With no `url`, no daemon is named and none is in reach.

    Where a method takes a scene, that is a builder.Scene or a path; keywords become options."""

    def __init__(self, folder, url=None):
        self.folder = Path(folder)
        self.environment = {name: value for name, value in os.environ.items() if name != "LUMEL_URL"}
        self.environment |= {"XDG_RUNTIME_DIR": str(folder)} | ({"LUMEL_URL": url} if url else {})
        self._count = 0

    def new_path(self, stem, suffix=""):
        self._count += 1
        return self.folder / f"{stem}-{self._count}{suffix}"

    def scene_path(self, scene):
        return scene.write(self.new_path("scene", ".glb")) if hasattr(scene, "write") else scene

    def start(self, *arguments, **keywords):
        """The running process, with pipes for all three streams."""
        return subprocess.Popen([LUMEL, *map(word, arguments)], cwd=self.folder, env=self.environment,
                                text=True,
                                errors="replace", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE, **keywords)

    def run(self, *arguments, stdin="", status=0):
        """The finished process, which must have ended with `status`."""
        done = subprocess.run([LUMEL, *map(word, arguments)], cwd=self.folder, env=self.environment,
                              text=True,
                              errors="replace", input=stdin, capture_output=True, timeout=TIMEOUT)
        assert done.returncode == status, f"lumel {arguments} ended with {done.returncode}: {done.stderr}"
        return done

    def json(self, *arguments, stdin=""):
        """Each line that the command prints with --json."""
        return [json.loads(line) for line in self.run(*arguments, "--json", stdin=stdin).stdout.splitlines()]

    def refusal(self, *arguments, stdin="", status=1):
        """The message of a command that must fail."""
        return self.run(*arguments, stdin=stdin, status=status).stderr

    def bake(self, scene, edits=(), **settings):
        """Bakes into a new folder; `edits` are transactions for --edits."""
        output = self.new_path("bake")
        script = ["--edits", "-"] if edits else []
        self.run("bake", self.scene_path(scene), "-o", output, *SMALL_PREVIEW, *script, *options(**settings),
                 stdin=json_lines(edits))
        return BakeFolder(output)

    def sample(self, source, at, normal, **more):
        return self.json("sample", source, *options(at=at, normal=normal, **more))[0]["irradiance"]

    @contextmanager
    def open(self, scene, **settings):
        """Keeps a scene resident for the length of a `with`."""
        name = f"{self.folder.name}-{self.new_path('resident').name}"
        self.run("open", name, self.scene_path(scene), *options(**settings))
        try:
            yield Resident(self, name)
        finally:
            with self.start("close", name, "--force") as closing:  # the test may have closed it
                closing.communicate()


class Resident:
    """A scene in the daemon."""

    def __init__(self, lumel, name):
        self.lumel, self.name = lumel, name

    def edit(self, *transactions, wait=None):
        """One record for each transaction: its version, and with `wait` its ms, tiles, bytes and rays."""
        return self.lumel.json("edit", self.name, "-", *options(wait=wait), stdin=json_lines(transactions))

    def refusal(self, transaction):
        """The message for a transaction that must be refused and must leave the version alone."""
        version = self.status()["version"]
        message = self.lumel.refusal("edit", self.name, "-", stdin=json_lines([transaction]))
        assert self.status()["version"] == version
        return message

    def wait(self, quality="final"):
        return self.lumel.json("wait", self.name, "--quality", quality)[0]

    def status(self):
        return self.lumel.json("status", self.name)[0]

    def get(self, name, kind=None):
        return self.lumel.json("get", self.name, name, *options(kind=kind))[0]

    def ids(self, kind, pattern="*"):
        return sorted(item["id"] for item in self.lumel.json("list", self.name, pattern, "--kind", kind))

    def export(self, quality="final"):
        """Waits for `quality`, and exports into a new folder."""
        output = self.lumel.new_path("export")
        self.lumel.run("export", self.name, "-o", output, "--quality", quality, *SMALL_PREVIEW)
        return BakeFolder(output)

    def sample(self, at, normal, probes=False):
        return self.lumel.sample(self.name, at, normal, probes=probes)
