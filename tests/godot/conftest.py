"""These tests use the helpers of the end-to-end tests."""
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from programs import Daemon  # noqa: E402


@pytest.fixture(scope="session")
def daemon():
    with Daemon("--log-level", "warning") as running:
        yield running
    assert running.process.returncode == 0, "lumeld crashed, or did not stop cleanly"
