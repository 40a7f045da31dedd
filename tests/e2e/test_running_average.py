"""With `blend_window`, each pass is mixed into the last. A bake to the preview runs one a transaction."""
import numpy as np
import pytest

from builder import DOWN, UP, Scene, unit
from closed_forms import assert_close, sh_irradiance
from edits import add_box, change, move

pytestmark = pytest.mark.samples

SKY = np.array([0.5, 1, 2])
NOTHING = change("settings", seed=0)


def sunny_floor():
    return Scene().quad("floor", (0, 0, 0), (6, 1)).light("sun", "sun", direction=DOWN, intensity=10).sky(SKY)


@pytest.mark.parametrize("window, passes", [(4, 1), (4, 5), (0.25, 1)])
def test_passes_rise_from_black(lumel, window, passes):
    bake = lumel.bake(sunny_floor(), [NOTHING] * (passes - 1), density=4, blend_window=window,
                      quality="preview")
    assert_close(bake.texels()[2], (10 + np.pi * SKY) * (1 - (1 - 1 / max(window, 1)) ** passes))


def test_final_comes_after_five_windows_and_then_idles(lumel):
    scene = sunny_floor().grid("grid", (0, 500, 0), (1, 1, 1), (1, 1, 1))
    with lumel.open(scene, density=4, blend_window=20) as resident:
        resident.edit(change("light", "sun", mode="off"), wait="final")
        settled = resident.export()
        assert_close(settled.texels()[2], np.pi * SKY, 0.04)
        assert_close(sh_irradiance(settled.grid()["sh"][0], np.array(UP)), np.pi * SKY, 0.04)
        assert resident.export().files() == settled.files()
    assert_close(lumel.bake(sunny_floor(), density=4, blend_window=20).texels()[2],
                 (10 + np.pi * SKY) * (1 - 0.95 ** 100), 0.002)


def test_a_moving_sun_leaves_a_soft_shadow(lumel):
    window, leans = 8, [1, -1, 0.5, -0.5, 0] * 4
    scene = Scene().quad("floor", (0, 0, 0), (4, 0.5)).quad("roof", (-10, 1, 0), (20, 20), lightmapped=False)
    moves = [change("light", "sun", type="sun", direction=(lean, -1, 0)) for lean in leans]
    bake = lumel.bake(scene, moves, density=12, blend_window=window, bounces=0, quality="preview")
    x = np.array([-1.5, -0.75, -0.25, 0.25, 0.75, 1.5])
    expected = np.zeros(len(x))
    for lean in leans:
        expected += ((x > lean) * unit((lean, 1))[1] - expected) / window
    assert_close(bake.irradiance([(along, 0, 0) for along in x], UP), expected[:, None])


def test_a_moved_object_keeps_its_average(lumel):
    edits = [move("floor", (step, 0, 0)) for step in (1, 2)]
    bake = lumel.bake(sunny_floor(), edits, density=4, blend_window=4, quality="preview")
    assert_close(bake.texels()[2], (10 + np.pi * SKY) * (1 - 0.75 ** 3))


def test_a_pass_over_no_meshes_does_nothing(lumel):
    edits = [NOTHING, NOTHING, add_box("cube", (0, 0, 0), (1, 1, 1))]
    bake = lumel.bake(Scene().sky(SKY), edits, density=4, blend_window=4, quality="preview")
    assert_close(bake.texels()[2], np.pi * SKY / 4)


def test_leaving_the_mode_drops_the_old_light(lumel):
    edits = [change("light", "sun", mode="off") + change("settings", blend_window=None)]
    assert_close(lumel.bake(sunny_floor(), edits, density=4, blend_window=4).texels()[2], np.pi * SKY)
