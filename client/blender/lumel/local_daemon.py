"""Starts a lumeld on this machine. It outlives Blender, so the scene stays resident for `lumel export`."""
import subprocess
import tempfile


class LocalDaemon:
    """Raises OSError if the program cannot be run."""

    def __init__(self, program: str, url: str) -> None:
        self._log = tempfile.TemporaryFile()
        self.process = subprocess.Popen([program, "--listen", url, "--log-level", "error"], stderr=self._log,
                                        stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                        start_new_session=True)

    def last_words(self) -> str | None:
        """Why it ended, or None while it runs."""
        if self.process.poll() is None:
            return None
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()
        return lines[-1] if lines else f"lumeld ended with status {self.process.returncode}"
