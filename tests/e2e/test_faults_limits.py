"""Bakes that would overwhelm the device."""
import numpy as np
import pytest

from builder import UP, Scene, sheet_mesh
from closed_forms import assert_close, lamp_irradiance
from edits import change
from programs import Daemon, Lumel
from readings import mean_error, readings

# A display's watchdog allows two seconds, and a weak GPU traces ten million rays in each.
MOST_RAYS_A_LAUNCH = 5e6


@pytest.mark.samples
def test_many_soft_lights_are_baked_in_short_launches(lumel):
    lamps = np.random.default_rng(1).uniform((-3, 1, -3), (3, 2, 3), (200, 3))
    scene = Scene().quad("plane", (0, 0, 0), (6, 6))
    for number, position in enumerate(lamps):
        scene.light(f"lamp-{number}", "point", position, radius=0.2)
    with lumel.open(scene, density=26, samples=256) as resident:
        bake = resident.export()
        progress = resident.status()["progress"]
    assert progress["rays"] > 2 * MOST_RAYS_A_LAUNCH, "the bake is too small to judge"
    assert 0 < progress["largest_launch"] <= MOST_RAYS_A_LAUNCH
    points, normals, light = readings(bake)
    assert mean_error(light[:, 0], sum(lamp_irradiance(points, normals, lamp) for lamp in lamps)) < 0.02


@pytest.fixture
def cramped_lumel(tmp_path, monkeypatch):
    """With a daemon whose device has 1 GiB."""
    monkeypatch.setenv("POCL_MEMORY_LIMIT", "1")
    with Daemon("--device", "cpu") as daemon:
        yield Lumel(tmp_path, daemon.url)
    assert daemon.process.returncode == 0


def test_a_bake_past_the_memory_is_refused_and_others_go_on(cramped_lumel):
    lumel, estate = cramped_lumel, Scene()
    plot = estate.mesh(*sheet_mesh((10, 10), 1))
    for number in range(60):
        estate.node(f"plot-{number}", plot, translation=(10 * number, 0, 0))
    with lumel.open(Scene().quad("yard", (0, 0, 0), (2, 2)).sky((1, 1, 1)), density=8, samples=16) as yard:
        yard.wait()
        message = lumel.refusal("bake", lumel.scene_path(estate), "-o", "refused", "--density", 100)
        assert "memory" in message and "density" in message
        assert not (lumel.folder / "refused").exists()
        yard.edit(change("environment", color=(2, 2, 2)), wait="final")
        assert_close(yard.sample((0, 0, 0), UP), 2 * np.pi)
    assert_close(readings(lumel.bake(estate, density=1, samples=16, sky=(1, 1, 1)), steps=2)[2], np.pi)


def test_a_scene_that_outgrew_the_memory_recovers_when_the_edit_is_undone(cramped_lumel):
    scene = Scene().sky((1, 1, 1))
    scene.node("yard", scene.mesh(*sheet_mesh((8, 8), 8)))
    with cramped_lumel.open(scene, density=2, samples=16) as yard:
        yard.wait()
        yard.edit(change("settings", density=700))
        assert "memory" in cramped_lumel.refusal("wait", yard.name)
        yard.edit(change("settings", density=3))
        assert_close(readings(yard.export(), steps=2)[2], np.pi)
