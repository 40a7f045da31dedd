"""`--probes auto`, adaptive grids, and moves among many probes."""
import numpy as np
import pytest

from builder import UP, Scene
from closed_forms import AXES, assert_close, probe_positions, sh_irradiance
from edits import change, move

SKY = np.array([0.25, 0.5, 1])


def yard(side=4, **fields):
    scene = Scene().sky(SKY)
    scene.quad("ground", (0, 0, 0), (side, side), material=scene.material(1))
    return scene.box("prop", (0.1, 0.3, 0), (0.6, 0.6, 0.6), scene.material(1), **fields)


def grids_of(lumel, scene, **settings):
    return lumel.bake(scene, density=0.2, quality="preview", **settings).manifest["grids"]


def test_a_prop_gets_a_grid_unless_there_is_one_or_none_is_wanted(lumel):
    (grid,) = grids_of(lumel, yard(lightmapped=False))
    assert [grid[name] for name in ("id", "size", "counts", "adaptive")] == [
        "probes", [4, 2, 4], [8, 4, 8], True]
    assert grids_of(lumel, yard(), probes="auto") == [grid]
    felt = yard()
    felt.quad("mat", (1, 0.01, 1), (1, 1), material=felt.material(lightmapped=False))
    assert grids_of(lumel, felt) == [grid]
    assert grids_of(lumel, yard()) == grids_of(lumel, yard(lightmapped=False), probes="none") == []
    own = yard(lightmapped=False).grid("own", UP, (1, 1, 1), (1, 1, 1))
    assert [grid["id"] for grid in grids_of(lumel, own)] == ["own"]
    assert "XxYxZ|auto|none" in lumel.refusal("bake", "a.glb", "-o", "out", "--probes", "all", status=2)


def test_a_prop_is_lit_with_no_set_up(lumel):
    """All is white, so the light is the sky's wherever the ground is lit."""
    bake = lumel.bake(yard(lightmapped=False), density=3)
    for normal in (UP, (1, 0, 0), (0, 0, -1)):
        assert_close(lumel.sample(bake, (0.1, 0.3, 0) + 0.3 * np.array(normal), normal, probes=True),
                     np.pi * SKY, 0.02)


def test_a_level_on_vast_ground_keeps_its_close_probes(lumel):
    inner, outer = grids_of(lumel, yard(500, lightmapped=False))
    assert np.divide(inner["size"], inner["counts"]) == pytest.approx(0.5, rel=0.1)
    assert outer["size"] == [500, 2, 500] and np.prod(outer["counts"]) <= 4096


def test_a_sky_dome_takes_no_probes_from_the_level(lumel):
    scene = yard(lightmapped=False).box("dome", (0, 0, 0), (900, 900, 900), inward=True, lightmapped=False)
    inner, _ = grids_of(lumel, scene)
    assert np.divide(inner["size"], inner["counts"]) == pytest.approx(0.5, rel=0.1)


def test_many_styles_share_the_budget_of_probes(lumel):
    scene = Scene().box("hall", (0, 0, 0), (20, 20, 20), inward=True, lightmapped=False)
    for index in range(60):
        scene.light(f"lamp-{index}", "point", (0, 0, 0), mode="off", style=f"switch-{index}")
    (grid,) = grids_of(lumel, scene)
    assert grid["counts"] == [16] * 3


@pytest.mark.parametrize("gap", [0, 0.01])
def test_a_lamp_next_to_a_probe_does_not_flood_its_cells(lumel, gap):
    scene = yard(lightmapped=False).light("lamp", "point", (1.25, 1.25 + gap, 1.25), intensity=100)
    bake = lumel.bake(scene, density=1, quality="preview")
    assert np.abs(probe_positions(bake.grid()) - 1.25).max(1).min() < 1e-6
    assert 0.5 < lumel.sample(bake, (1.25, 0.75, 1.25), UP, probes=True)[0] / (100 / 0.5 ** 2) < 3


def hall(**fields):
    scene = Scene().sky(SKY).quad("ground", (0, 0, 0), (4, 4)).box("rock", (0, 2.5, 0), (1.2, 1.2, 1.2))
    return scene.grid("air", (0, 2.7, 0), (5, 5, 5), (11, 11, 11), sample_count=128, **fields)


def irradiances(bake):
    return sh_irradiance(bake.grid()["sh"], AXES)[..., 2]


def test_an_adaptive_grid_traces_near_surfaces_and_interpolates_in_the_open(lumel):
    whole, adaptive = (lumel.bake(hall(adaptive=flag), density=2, noise=0.1) for flag in (False, True))
    places, valid = probe_positions(whole.grid()), whole.grid()["valid"]
    assert not valid.all() and np.array_equal(adaptive.grid()["valid"], valid)
    is_near = np.abs(places - (0, 2.5, 0)).max(1) < 1.1
    is_near |= (places[:, 1] < 0.5) & (np.abs(places).max(1) < 2)
    light = adaptive.grid()["sh"]
    means = [(np.roll(light, step, 0) + np.roll(light, -step, 0)) / 2 for step in (1, 11, 121)]
    is_mean = np.isclose(light, means, 0, 1e-6).all((2, 3)).any(0)
    assert not is_mean[valid & is_near].any() and is_mean.mean() > 0.5
    assert np.abs(irradiances(adaptive) - irradiances(whole)).max() < 0.15 * np.pi
    assert adaptive.manifest["statistics"]["rays"] < 0.6 * whole.manifest["statistics"]["rays"]


@pytest.mark.parametrize("fields, total", [({}, 2), ({"bounces": 1}, 1.5)])
def test_an_adaptive_grid_counts_every_bounce_or_its_own(lumel, fields, total):
    scene = Scene().grid("air", (0, 0, 0), (1, 1, 1), (2, 2, 2), adaptive=True, **fields)
    scene.box("room", (0, 0, 0), (3, 3, 3), scene.material(0.5, 1), inward=True)
    assert irradiances(lumel.bake(scene, density=8)).mean() == pytest.approx(np.pi * total, rel=0.01)


@pytest.mark.parametrize("adaptive", [False, True])
def test_a_drag_among_many_probes_previews_its_shadow_and_leaves_nothing_stale(lumel, adaptive):
    """The preview reviews only some probes. The drag is longer than the moves that are remembered apart."""
    scene = hall(adaptive=adaptive).light("sun", "sun", direction=(-0.4, -1, 0.3), intensity=3)
    drag = [move("rock", (x, 4.5 - x * x / 8, 0.13)) for x in np.linspace(-1.7, 1.17, 20)]
    with lumel.open(scene, density=2, noise=0.1) as resident:
        resident.wait()
        resident.edit(change("settings", quality="preview"), *drag, wait="preview")
        preview = resident.export("preview")
        resident.edit(change("settings", quality="final"))
        final = resident.export()
    scene.find("rock")["translation"] = drag[-1][0]["translation"]
    fresh, fresh_preview = (lumel.bake(scene, density=2, noise=0.1, quality=name)
                            for name in ("final", "preview"))
    assert np.array_equal(final.grid()["valid"], fresh.grid()["valid"])
    assert np.abs(irradiances(preview) - irradiances(fresh_preview)).max() < 0.05 * np.pi
    assert np.abs(irradiances(final) - irradiances(fresh)).max() < 0.03 * np.pi
