"""Paths that end on the cache must find the light that whole paths do, also where the preview is wrong."""
import pytest

from builder import DOWN, Scene
from edits import change
from readings import mean_error

pytestmark = pytest.mark.samples

SETTINGS = {"density": 12, "samples": 32}
SIZE = (3, 2, 3)


def room(albedo=0.75):
    scene = Scene()
    return scene.box("room", (0, 0, 0), SIZE, scene.material(albedo, name="walls"), inward=True)


def pool_of_light():
    """Smaller than a patch, so that the preview has it too bright or not at all."""
    scene = room().light("lamp", "point", (0.4, 0.8, 0.3), intensity=500, mode="indirect")
    black = scene.material(0, double_sided=True)
    for name, centre, size in [("a", (-0.06, 0), (0.1, 0.22)), ("b", (0.06, 0), (0.1, 0.22)),
                               ("c", (0, -0.06), (0.02, 0.1)), ("d", (0, 0.06), (0.02, 0.1))]:
        scene.box(name, (0.4 + centre[0], 0.7, 0.3 + centre[1]), (size[0], 0.01, size[1]), black)
    return scene


def panel_by_a_wall():
    scene = room()
    return scene.quad("panel", (0, 0, 1.2), (0.8, 0.8), (0, 0, 1), scene.material(0, emission=5))


def sky_through_a_roof():
    scene = Scene().sky((1, 1, 1))
    white = scene.material(0.8, double_sided=True)
    scene.quad("room", (0, 0, 0), (4, 4), material=white)
    return scene.quad("roof", (0, 1.2, 0), (4, 4), DOWN, white)


@pytest.mark.parametrize("make", [pool_of_light, panel_by_a_wall, sky_through_a_roof])
def test_the_cache_changes_the_cost_and_not_the_light(lumel, make):
    cached, whole = lumel.bake(make(), **SETTINGS), lumel.bake(make(), full_paths=True, **SETTINGS)
    light, truth = cached.texels("room")[2], whole.texels("room")[2]
    assert light.mean() == pytest.approx(truth.mean(), rel=0.02)
    assert mean_error(light, truth) < 0.06
    assert cached.manifest["statistics"]["rays"] < whole.manifest["statistics"]["rays"]


def test_the_cache_follows_an_edit(lumel):
    def lit(albedo):
        return room(albedo).light("lamp", "point", (0, 0.5, 0), mode="indirect")

    edited = lumel.bake(lit(0.6), [change("material", "walls", albedo=[0.65] * 3)], **SETTINGS)
    assert mean_error(edited.texels()[2], lumel.bake(lit(0.65), **SETTINGS).texels()[2]) < 0.005
