"""The end-to-end tests of a process share one real daemon. A typical one:

    def test_open_sky(lumel):
        scene = Scene().quad("floor", (0, 0, 0), (2, 2)).sky((1, 1, 1))
        bake = lumel.bake(scene, density=8, samples=64)
        assert bake.irradiance((0, 0, 0), UP) == pytest.approx([math.pi] * 3, rel=0.01)

builder.py makes scenes, programs.py runs the commands, and bake_folder.py reads what they write.
"""
import pytest

from programs import Daemon, Lumel


def pytest_configure(config):
    """The sanitized run leaves out the tests with these marks."""
    config.addinivalue_line("markers", "samples: spends its time in the kernels, not in host code")
    config.addinivalue_line("markers", "plain_build: caps memory or links programs, which a sanitizer upsets")


@pytest.fixture(scope="session")
def daemon():
    with Daemon() as running:
        yield running
    assert running.process.returncode == 0, "lumeld crashed, or did not stop cleanly"


@pytest.fixture
def lumel(daemon, tmp_path):
    """The command line, connected to the shared daemon and working in this test's own folder."""
    assert daemon.process.poll() is None, "the shared daemon died in an earlier test"
    return Lumel(tmp_path, daemon.url)


@pytest.fixture(scope="module")
def module_lumel(daemon, tmp_path_factory):
    """The same, for a bake that several tests read."""
    return Lumel(tmp_path_factory.mktemp("module"), daemon.url)


@pytest.fixture
def lone_lumel(tmp_path):
    """The command line with no daemon to reach."""
    return Lumel(tmp_path)
