"""An edit that changes the light a little costs a little, and leaves it as right as a fresh bake's."""
import time

import numpy as np
import pytest

from builder import Scene
from edits import add_box, change, move
from readings import mean_error
from test_staleness import block_errors, lamp, room

pytestmark = pytest.mark.samples

DENSITY = 8
SAMPLES = 128


def hall(crate=(1.2, 0.15, 0.5), color=(1, 1, 1), position=(-1, 1.5, 0), albedo=0.6):
    return (room((4, 2, 3), albedo) + add_box("crate", crate, (0.3, 0.3, 0.3)) +
            lamp("lamp", position, color=color, mode="indirect") +
            lamp("fill", (1.5, 1.5, -1), 2, mode="indirect"))


def follow(lumel, scene, *edits, **settings):
    """The rays of the cold bake, those of each edit, and the light in the end."""
    with lumel.open(Scene(), density=DENSITY, **settings) as resident:
        cold, *steps = (step["rays"] for step in resident.edit(scene, *edits, wait="final"))
        return cold, steps, resident.export()


@pytest.fixture(scope="module")
def truth(module_lumel):
    return lambda scene, **settings: module_lumel.bake(Scene(), [scene], density=DENSITY, samples=2 * SAMPLES,
                                                       seed=9, **settings)


@pytest.mark.parametrize("changed", [{"color": (1.5, 0.6, 0.2)}, {"albedo": 0.7}], ids=["lamp", "paint"])
def test_a_new_colour_corrects_the_samples(lumel, truth, changed):
    cold, (step,), edited = follow(lumel, hall(), hall(**changed), samples=SAMPLES)
    assert step < 0.7 * cold
    assert block_errors(edited, truth(hall(**changed))).max() < 0.03


def test_a_colour_that_the_samples_lack_is_no_noisier_than_afresh(lumel, truth):
    red, green = (room() + lamp("lamp", (0, 1.5, 0), color=color, mode="indirect") for color in np.eye(3)[:2])
    edited, fresh = (lumel.bake(Scene(), history, density=DENSITY, samples=64, no_denoise=True).texels()[2]
                     for history in ([red, green], [green]))
    expected = truth(green).texels()[2]
    assert mean_error(edited, expected) < 1.1 * mean_error(fresh, expected)


def test_edits_that_overtake_the_replays_leave_nothing_stale(lumel, truth):
    colors = [(1 + step / 8, 1, 1 - step / 16) for step in range(1, 9)]
    with lumel.open(Scene(), density=DENSITY, samples=SAMPLES) as resident:
        resident.edit(hall(), wait="final")
        for color in colors:
            resident.edit(change("light", "lamp", color=color), wait="preview")
            time.sleep(0.05)
        assert block_errors(resident.export(), truth(hall(color=colors[-1]))).max() < 0.03


def test_a_new_colour_costs_less_than_a_move(lumel):
    edits = change("light", "lamp", color=(1.5, 0.6, 0.2)), change("light", "lamp", position=(0, 1, 1))
    _, (recoloured, moved), _ = follow(lumel, hall(), *edits, samples=SAMPLES)
    assert recoloured < 0.6 * moved


def test_the_noise_of_corrections_does_not_pile_up(lumel, truth):
    places = [(-1 + 0.01 * step, 1.5, 0) for step in range(1, 13)]
    cold, steps, edited = follow(lumel, hall(), *(change("light", "lamp", position=at) for at in places),
                                 samples=SAMPLES, no_denoise=True)
    fresh = lumel.bake(Scene(), [hall(position=places[-1])], density=DENSITY, samples=SAMPLES,
                       no_denoise=True)
    expected = truth(hall(position=places[-1])).texels("room")[2]
    assert np.mean(steps) < 0.5 * cold
    assert mean_error(edited.texels("room")[2], expected) < 1.25 * mean_error(fresh.texels("room")[2],
                                                                              expected)


def test_further_paths_make_up_for_a_noisy_correction(lumel, truth):
    """Many paths meet the screen, so the correction is noisy. The old samples still count for some."""
    def screened(x):
        return (room((4, 2, 3), 0.6) + lamp("lamp", (-1, 1.5, 0), mode="indirect") +
                add_box("screen", (x, 1, 0), (0.1, 1.2, 1.2), lightmapped=False))

    settings = {"samples": 2 * SAMPLES, "no_denoise": True}
    cold, (step,), edited = follow(lumel, screened(0), move("screen", (0.05, 1, 0)), **settings)
    fresh = lumel.bake(Scene(), [screened(0.05)], density=DENSITY, **settings)
    expected = truth(screened(0.05)).texels("room")[2]
    ours, usual = (mean_error(bake.texels("room")[2], expected) for bake in (edited, fresh))
    assert step < 0.6 * cold and ours < 1.1 * usual


def test_a_drag_at_the_default_noise_ends_as_right_as_a_fresh_bake(lumel, truth):
    places = [(1.2 - 0.1 * step, 0.15, 0.5) for step in range(1, 16)]
    *_, edited = follow(lumel, hall(), *(move("crate", at) for at in places))
    expected = truth(hall(places[-1]))
    errors, usual = (block_errors(bake, expected)
                     for bake in (edited, lumel.bake(Scene(), [hall(places[-1])], density=DENSITY)))
    assert errors.mean() < usual.mean() + 0.003 and errors.max() < usual.max() + 0.01


@pytest.mark.parametrize("height", [0.25, 0.45])
def test_a_small_thing_that_touches_no_texel_leaves_none_stale(lumel, truth, height):
    """A chip hangs over the floor, in the light of a small glowing panel. Its shadow is a few texels of the
    bounce term, which change the mean of their block by little."""
    def scene(x):
        return (room((4, 2, 3)) + change("material", "glow", albedo=(0, 0, 0), emission=(500, 500, 500)) +
                add_box("panel", (0, 1.9, 0), (0.05, 0.01, 0.05), material="glow", lightmapped=False) +
                add_box("chip", (x, height, 0.06), (0.1, 0.01, 0.1), lightmapped=False))

    *_, edited = follow(lumel, scene(0.06), move("chip", (0.56, height, 0.06)), no_denoise=True,
                        samples=SAMPLES)
    points, _, light = edited.texels("room")
    before, after = (truth(scene(x), no_denoise=True).texels("room")[2] for x in (0.06, 0.56))
    is_changed = (np.abs(after - before) > 0.3 * np.maximum(after, before)).any(1) & (points[:, 1] < 0.01)
    assert is_changed.sum() >= 2
    assert (np.abs(light - after) < 0.2 * np.abs(before - after))[is_changed].all()


def test_a_correction_turns_the_dominant_direction(lumel, truth):
    end, outputs = hall(color=(0.05, 0.05, 0.05)), {"outputs": "directional"}
    start, edited = (lumel.bake(Scene(), history, density=DENSITY, samples=SAMPLES, **outputs)
                     for history in ([hall(color=(0.2, 0.2, 0.2))], [hall(color=(0.2, 0.2, 0.2)), end]))
    expected = truth(end, **outputs).texels("room", "directional")[2]
    before, after = (np.abs(bake.texels("room", "directional")[2] - expected).mean()
                     for bake in (start, edited))
    assert after < before / 2


def lantern(shutter):
    """An emitter in a black box throws a spot through a pinhole. The patches and their search miss it."""
    black = {"material": "soot", "lightmapped": False}
    scene = (room((6, 2, 3), 0.7) + change("material", "soot", albedo=(0, 0, 0)) +
             lamp("fill", (2, 1.5, 0), 0.002) +
             change("material", "glow", albedo=(0, 0, 0), emission=(3e5, 3e5, 3e5)) +
             add_box("flame", (-2, 1.2, 0), (0.01, 0.01, 0.01), material="glow", lightmapped=False) +
             add_box("lid", (-2, 1.3, 0), (0.4, 0.02, 0.4), **black) +
             add_box("shutter", shutter, (0.1, 0.01, 0.1), **black))
    for index, (x, z) in enumerate([(1, 0), (-1, 0), (0, 1), (0, -1)]):
        scene += add_box(f"side-{index}", (-2 + 0.19 * x, 1.05, 0.19 * z),
                         (0.02 if x else 0.4, 0.5, 0.02 if z else 0.4), **black)
        scene += add_box(f"rim-{index}", (-2 + 0.11 * x, 0.8, 0.11 * z),
                         (0.18 if x else 0.4, 0.02, 0.18 if z else 0.4), **black)
    return scene


def test_light_that_the_preview_lacks_comes_and_goes_with_its_source(lumel):
    """The hall has far more blocks than an edit has sentinels."""
    settings = {"density": 12, "samples": 32}
    aside, over = (-2.13, 0.78, 0.13), (-2, 0.78, 0)
    preview, lit = (lumel.bake(Scene(), [lantern(aside)], quality=quality, **settings)
                    for quality in ("preview", "final"))
    assert np.median(lit.texels("room")[2]) > 4 * np.median(preview.texels("room")[2])
    dark = lumel.bake(Scene(), [lantern(over)], **settings)
    for start, end, fresh in ((aside, over, dark), (over, aside, lit)):
        edited = lumel.bake(Scene(), [lantern(start), move("shutter", end)], **settings)
        assert block_errors(edited, fresh).max() < 0.1
