"""A daemon as a service manager runs it: with a configuration file, a log, and a socket for notifications."""
import os
import queue
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from programs import LUMELD, TIMEOUT, eventually
from wire import Connection


class Supervised:
    """For use in `with`, which ends by checking that it stops cleanly. Keywords go into its configuration."""

    def __init__(self, *arguments, environment=None, journal=False, **settings):
        self._folder = tempfile.TemporaryDirectory(prefix="lumel-test-")  # a short path, as sockets need
        self.folder = Path(self._folder.name)
        self.socket, self.config = self.folder / "socket", self.folder / "lumeld.conf"
        self.url = f"ipc://{self.socket}"
        self.configure(**settings)
        self.manager, self.heard = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), queue.SimpleQueue()
        self.manager.bind(str(self.folder / "notify"))
        threading.Thread(target=self._listen, daemon=True).start()
        command = [LUMELD, "--listen", self.url, "--config", self.config, *arguments]
        command += [] if "--state" in arguments or "state" in settings else ["--no-state"]
        with (self.folder / "log").open("w") as log:
            stream = os.fstat(log.fileno())
            variables = {"NOTIFY_SOCKET": str(self.folder / "notify"),
                         "JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino if journal else 0}"}
            self.process = subprocess.Popen(command, stderr=log,
                                            env=os.environ | variables | (environment or {}))
        self.expect("READY=1")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            assert self.process.wait(TIMEOUT) == 0
        finally:
            self.process.kill()
            self.manager.sendto(b"", self.manager.getsockname())
            print(self.log()[-20_000:] if self.process.returncode else "", end="")
            self._folder.cleanup()

    def _listen(self):
        """Until an empty message. A sender would block once a few were left unread."""
        with self.manager:
            while message := self.manager.recv(4096):
                self.heard.put(message.decode())

    def configure(self, **settings):
        lines = [f"{name.replace('_', '-')} = {value}\n" for name, value in settings.items()]
        self.config.write_text("".join(lines))

    def drain(self):
        """Forgets the notifications so far."""
        while not self.heard.empty():
            self.heard.get()

    def expect(self, line):
        """The next notification that has this line."""
        def hear():
            has_ended = self.process.poll() is not None
            try:
                message = self.heard.get(timeout=1)
            except queue.Empty:
                assert not has_ended, self.log()
                return None
            return line in message.splitlines() and message
        return eventually(hear)

    def reload(self, **settings):
        self.configure(**settings)
        self.process.send_signal(signal.SIGHUP)
        self.expect("RELOADING=1")
        return self.expect("READY=1")

    def log(self):
        return (self.folder / "log").read_text()

    def connect(self, url=None):
        link = Connection(url or self.url)
        link.ask("hello", protocol=1)
        return link
