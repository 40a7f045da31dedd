"""Each test starts with an empty file, and a daemon that the add-on's preferences name."""
import bpy
import pytest

import studio
from programs import Daemon


@pytest.fixture(scope="session")
def daemon():
    with Daemon() as running:
        yield running
    assert running.process.returncode == 0, "lumeld crashed, or did not stop cleanly"


@pytest.fixture(autouse=True)
def empty_file(daemon):
    studio.start_file(daemon.url)
    yield
    bpy.ops.lumel.disconnect()
