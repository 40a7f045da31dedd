"""The tests share one daemon and one Chromium. They bake with the helpers of the end-to-end tests."""
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

sys.path += [str(Path(__file__).resolve().parents[1] / name) for name in ("e2e", "three")]

from editor_page import Page, start_chromium, viewing  # noqa: E402
from programs import Daemon, Lumel  # noqa: E402
from wire import Connection  # noqa: E402
from yard import CAMERA, SETTINGS  # noqa: E402


@pytest.fixture(scope="session")
def daemon():
    with Daemon() as running:
        yield running


@pytest.fixture
def lumel(daemon, tmp_path):
    return Lumel(tmp_path, daemon.url)


@pytest.fixture(scope="session")
def chromium():
    driver = start_chromium()
    yield driver
    driver.quit()


@pytest.fixture
def show(chromium):
    """Opens a scene's name, or a file, in the editor. No script or shader may fail there."""
    with ExitStack() as stack:
        def open_page(lumel, operand, **settings):
            view = stack.enter_context(viewing(lumel, operand, **settings))
            page = Page(chromium, view["url"], lumel.folder, settings.get("eye"), settings.get("target"))
            stack.callback(page.close)
            page.view = view
            return page

        yield open_page


@pytest.fixture
def edit(lumel, show):
    """Makes a scene resident, and yields it with its page, once that shows its light."""
    with ExitStack() as stack:
        def open_scene(scene, **settings):
            resident = stack.enter_context(lumel.open(scene, **SETTINGS | settings))
            page = show(lumel, resident.name, **CAMERA)
            page.settle()
            return resident, page

        yield open_scene


@pytest.fixture
def items(daemon):
    """What the daemon has of one kind, by id."""
    def fetch(resident, kind):
        with Connection(daemon.url) as client:
            edits = client.ask("fetch", scene=resident.name)["edits"]
        return {edit.get("id"): edit for edit in edits if edit["op"] == f"{kind}.set"}

    return fetch
