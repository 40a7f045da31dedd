"""The page when the daemon, the scene or `lumel view` goes away."""
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from editor_page import Page, eventually, viewing
from programs import TIMEOUT, Daemon, Lumel, options
from yard import CAMERA, OPEN, SETTINGS, SHADED, STEP, WALL, is_shaded, yard


def yard_with_large_arrays():
    """The ball's arrays travel by hash, so a daemon that has lost them needs an upload."""
    return yard().sphere("ball", (3, 0.4, 2), 0.4, rings=16, segments=32)


def move_wall(page):
    page.select("wall")
    page.fill("Position X", np.add(WALL, STEP)[0])


@pytest.mark.parametrize("has_state, how", [(False, signal.SIGKILL), (False, signal.SIGTERM),
                                            (True, signal.SIGKILL)])
def test_the_page_rides_out_a_restart_of_the_daemon(show, tmp_path, has_state, how):
    with Daemon(*options(no_state=not has_state)) as daemon:
        lumel = Lumel(tmp_path, daemon.url)
        lumel.run("open", "yard", lumel.scene_path(yard_with_large_arrays()), *options(**SETTINGS))
        page = show(lumel, "yard", **CAMERA)
        move_wall(page)
        page.settle()

        daemon.process.send_signal(how)
        daemon.process.wait(TIMEOUT)
        page.wait_for_text(".banner", "The daemon is away")
        assert page.figure("Quality") == "Offline" and is_shaded(page, OPEN), "the light stays on show"
        page.select("ball")
        page.click("Delete")

        daemon.process = subprocess.Popen(daemon.process.args)
        page.settle()
        assert page.texts(".banner") == [] and is_shaded(page, OPEN)
        assert ("sent it again" in "".join(page.texts(".notice"))) != has_state
        assert lumel.json("status", "yard")[0]["objects"] == 2, "the edit that waited has arrived"

        page.click("Undo")
        page.click("Undo")
        page.settle()
        assert is_shaded(page, SHADED) and not is_shaded(page, OPEN)
        assert lumel.json("status", "yard")[0]["objects"] == 3


def test_a_file_needs_no_daemon_and_outlives_its_own(show, tmp_path):
    lumel = Lumel(tmp_path)
    page = show(lumel, yard_with_large_arrays().write(tmp_path / "yard.glb"), **SETTINGS | CAMERA)
    move_wall(page)
    page.settle()
    assert "Edits not exported" in page.texts("header small")
    page.driver.refresh()
    page.wait_for_text("header small", "Edits not exported")
    page.settle()
    assert is_shaded(page, OPEN), "the edit outlives a reload"
    pid = page.view["pid"]
    daemon, = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    os.kill(int(daemon), signal.SIGKILL)
    page.select("ball")
    page.click("Delete")
    page.settle()
    assert is_shaded(page, OPEN) and "sent it again" not in "".join(page.texts(".notice"))

    page.click("Discard all edits")
    page.click("Discard")
    page.select("ball")
    page.settle()
    assert is_shaded(page, SHADED) and not page.control("Undo").is_enabled()


def test_a_closed_scene_stays_closed_until_the_designer_asks(edit):
    resident, page = edit(yard())
    resident.lumel.run("close", resident.name)
    page.wait_for_text(".banner", "no longer has this scene")
    resident.lumel.refusal("status", resident.name)
    page.click("Send it again")
    page.settle()
    assert resident.status()["objects"] == 2


def test_a_scene_that_cannot_be_baked_says_why_until_it_is_mended(edit):
    _, page = edit(yard())
    page.select("Bake settings")
    page.fill("Page side", 16)
    page.wait_for_text(".banner", "too large for a page")
    page.click("Undo")
    page.settle()
    assert page.texts(".banner") == []


def test_the_page_finds_a_viewpoint_and_says_when_lumel_view_stops(chromium, lumel):
    with lumel.open(yard(), density=5, samples=16) as resident, viewing(lumel, resident.name) as view:
        page = Page(chromium, view["url"], lumel.folder)
        page.settle()
        eventually(lambda: 0.2 < np.percentile(page.picture().pixels[120:440, 200:600], 90) < 0.9, "exposure")
        assert page.texts(".notice") == []
    page.wait_for_text(".banner", "lumel view has stopped")
    page.close()
