"""The farm's tests run the real programs, through the helpers of the end-to-end tests."""
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from levels import FULL, hall  # noqa: E402
from nodes import Node  # noqa: E402
from programs import Lumel  # noqa: E402


@pytest.fixture(scope="session")
def certs(tmp_path_factory):
    """Holds authority, node-localhost and client-ann."""
    folder = tmp_path_factory.mktemp("certs")
    Lumel(folder).run("certs", ".", "--node", "localhost,127.0.0.1", "--client", "ann")
    return folder


@pytest.fixture(scope="session")
def node(certs):
    with Node(certs / "node-localhost") as running:
        yield running
    assert running.process.returncode == 0, "lumeld crashed, or did not stop cleanly"


@pytest.fixture(scope="session")
def single(node, tmp_path_factory):
    """The hall's bake in one piece, with hall.glb beside it."""
    folder = tmp_path_factory.mktemp("single")
    Lumel(folder, node.url).run("bake", hall().write(folder / "hall.glb"), "-o", "baked", *FULL)
    return folder / "baked"


@pytest.fixture
def lumel(node, certs, tmp_path):
    """The command line, connected to that node over TLS."""
    client = Lumel(tmp_path, node.address)
    client.environment["LUMEL_TLS"] = str(certs / "client-ann")
    return client


@pytest.fixture
def lone_lumel(tmp_path):
    return Lumel(tmp_path)
