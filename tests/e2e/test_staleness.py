"""Nothing stale: however a scene was reached, `final` matches a fresh bake in every block of texels.

A history is a list of transactions, the first of which builds the scene. The light reaches `final` after
each, so every edit meets samples that it could wrongly keep."""
from functools import lru_cache, partial

import numpy as np
import pytest

from bake_folder import MOVED
from builder import Scene, turn
from edits import add_box, add_sphere, change, move, remove, set_box_mesh
from programs import Daemon, Lumel

pytestmark = pytest.mark.samples

BLOCK_SIDE = 8
TOLERANCE = 0.03
DEFAULT_NOISE = 0.02
DENSITY = 6
SAMPLES = {"two_corners": 2048, "door": 384}
USUAL_SAMPLES = 256
FRESH_FACTOR = 4
DARKNESS = 0.05  # of the typical light; a bake measures its noise against at least this


def room(size=(3, 2, 3), albedo=0.5):
    return (change("material", "walls", albedo=[albedo] * 3) +
            add_box("room", (0, size[1] / 2, 0), size, inward=True, material="walls"))


def lamp(name, position, intensity=10, **fields):
    return change("light", name, position=position, intensity=intensity, **fields)


def partition(name, position, size):
    """Its thin edges would be blocks of a few texels, which take very many samples to judge."""
    return add_box(name, position, size, material="walls", lightmapped=False)


def door():
    """A step is under a third of a degree, too little for any one of them to matter."""
    def opened(angle):
        middle = (0.4 * np.sin(angle), 0.75, 0.4 * np.cos(angle) - 0.4)
        return move("door", middle, rotation=turn((0, 1, 0), angle))

    scene = (room((3, 1.5, 1.6)) + partition("jamb", (0, 0.75, -0.6), (0.1, 1.5, 0.4)) +
             partition("door", (0, 0.75, 0), (0.06, 1.5, 0.8)) + lamp("lamp", (-0.8, 1, 0.2)) +
             lamp("fill", (1, 0.75, 0), 0.3))
    return [scene + opened(0.7)] + [opened(angle) for angle in np.linspace(0.7, 0.8, 21)[1:]]


def two_corners():
    """A corridor winds past two baffles. A dark crate by the lamp is taken away, far from the other end."""
    scene = (room((2.4, 1, 1.8), 0.7) + partition("first", (-0.3, 0.5, -0.44), (0.1, 1, 0.92)) +
             partition("second", (0.45, 0.5, 0.44), (0.1, 1, 0.92)) +
             change("material", "soot", albedo=(0.3, 0, 0)) +
             add_box("crate", (-0.85, 0.25, -0.3), (0.5, 0.5, 0.5), material="soot") +
             lamp("lamp", (-0.8, 0.75, -0.1)) + lamp("fill", (0.85, 0.5, 0.4), 0.6))
    return [scene, remove("object", "crate")]


def light_off():
    scene = (room() + add_box("screen", (0, 0.7, 0), (0.1, 1.4, 2)) + lamp("bright", (-0.8, 1, 0), 1000) +
             lamp("dim", (0.8, 1.5, 0.5), 1, color=(1, 0.5, 0.2)))
    return [scene, change("light", "bright", mode="off")]


def thin_pole():
    """The pole is thinner than a texel, and its shadow falls far from it."""
    scene = (add_box("ground", (0, -0.05, 0), (8, 0.1, 2)) + change("environment", color=(0.1, 0.1, 0.2)) +
             add_box("pole", (-3.5, 1.5, -0.4), (0.06, 3, 0.06)) +
             change("light", "sun", type="sun", direction=(2, -1, 0), intensity=20))
    return [scene, move("pole", (-3.5, 1.5, 0.3))]


def narrow_spot():
    """Its pool of light is smaller than a patch."""
    scene = (room() + lamp("lamp", (-0.5, 1.5, 0.3), 5) +
             lamp("spot", (0.5, 1, 0), 1000, type="spot", direction=(0, -1, 0), outer=0.15))
    return [scene, change("light", "spot", mode="off")]


def undo():
    scene = room() + add_box("crate", (0.5, 0.4, 0), (0.8, 0.8, 0.8)) + lamp("lamp", (-0.5, 1.5, 0.3))
    edit = (move("crate", (-0.5, 0.7, 0.3)) + change("material", "walls", albedo=(0.6, 0.2, 0.2)) +
            add_sphere("ball", (0.9, 1, -0.8), 0.4))
    return [scene] + [edit, scene + remove("object", "ball")] * 3


def random_edits(seed):
    random = np.random.default_rng(seed)

    def place():
        return random.uniform((-1, 0.4, -1), (1, 1, 1))

    def crate():
        return f"crate-{random.integers(3)}"

    def color(low, high):
        return random.uniform(low, high, 3)

    def add(name):
        return add_box(name, place(), random.uniform(0.3, 0.7, 3), material="paint")

    kinds = [
        lambda: add(crate()),
        lambda: remove("object", crate()),
        lambda: move(name := crate(), place(), mesh=name, rotation=turn(random.normal(size=3), 1)),
        lambda: set_box_mesh(crate(), random.uniform(0.3, 0.7, 3)),
        lambda: change("material", "paint", albedo=color(0.1, 0.8), emission=color(0, random.integers(2))),
        lambda: change("material", "walls", albedo=color(0.3, 0.6)),
        lambda: lamp("lamp", place() * (1, 0, 1) + (0, 1.7, 0), radius=random.choice([0, 0.1])),
        lambda: change("light", "lamp", color=color(0.3, 1)),
        lambda: change("settings", bounces=random.choice([2, 128])),
    ]
    scene = room() + change("material", "paint") + lamp("lamp", (0, 1.7, 0))
    scene += add("crate-0") + add("crate-1") + add("crate-2")
    # Edits of the whole room come first, or they would hide what the local ones leave stale.
    order = [*random.permutation(len(kinds)), *random.permutation(4)]
    return [scene] + [kinds[index]() for index in order]


HISTORIES = {history.__name__: history
             for history in (door, two_corners, light_off, thin_pole, narrow_spot, undo)}
HISTORIES |= {f"random_{seed}": partial(random_edits, seed) for seed in (2, 3)}


def samples_of(name):
    """Enough that noise alone stays under the tolerance."""
    return SAMPLES.get(name, USUAL_SAMPLES)


def rectangle(bake, name):
    x, y, width, height = bake.objects[name]["rectangle"]
    return np.s_[y:y + height, x:x + width]


def block_errors(bake, fresh):
    """For each block with light: how far its mean is out, as a share."""
    assert bake.objects.keys() == fresh.objects.keys() and len(bake.manifest["pages"]) == 1
    light, expected = bake.page(), np.zeros_like(bake.page())
    is_open = np.zeros(light.shape[:2], bool)
    for name in bake.objects:
        expected[rectangle(bake, name)] = fresh.page()[rectangle(fresh, name)]
        is_open[rectangle(bake, name)] = fresh.states()[rectangle(fresh, name)] >= MOVED
    rows, columns = np.nonzero(is_open)
    blocks = rows // BLOCK_SIDE * light.shape[1] + columns // BLOCK_SIDE
    darkness = DARKNESS * np.sqrt(expected[is_open]).mean() ** 2
    differences, totals = (np.bincount(blocks, values[is_open].sum(1))
                           for values in (light - expected, expected + darkness))
    return np.abs(differences[totals > 0]) / totals[totals > 0]


@pytest.fixture(scope="module")
def fresh_bake(module_lumel):
    """Of a history's end, built in one transaction and with other random numbers."""
    return lru_cache(lambda name: module_lumel.bake(Scene(), [sum(HISTORIES[name](), [])], density=DENSITY,
                                                    samples=FRESH_FACTOR * samples_of(name), seed=99))


@pytest.fixture(scope="module")
def stale_daemon():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LUMEL_KEEP_STALE", "1")
        started = Daemon()
    with started:
        yield started


def worst_block(lumel, fresh_bake, name):
    return block_errors(lumel.bake(Scene(), HISTORIES[name](), density=DENSITY, samples=samples_of(name)),
                        fresh_bake(name)).max()


@pytest.mark.parametrize("name", ["narrow_spot", "light_off", "random_2", "random_3"])
def test_so_does_final_at_the_default_noise(lumel, fresh_bake, name):
    """The worst of some hundred blocks may be three times the noise target out."""
    errors = block_errors(lumel.bake(Scene(), HISTORIES[name](), density=DENSITY), fresh_bake(name))
    assert errors.mean() <= DEFAULT_NOISE and errors.max() <= 3 * DEFAULT_NOISE


@pytest.mark.parametrize("name", HISTORIES)
def test_final_matches_a_fresh_bake(lumel, fresh_bake, name):
    assert worst_block(lumel, fresh_bake, name) <= TOLERANCE


@pytest.mark.parametrize("name", [name for name in HISTORIES if name != "undo"])
def test_that_fails_without_invalidation(stale_daemon, tmp_path, fresh_bake, name):
    assert worst_block(Lumel(tmp_path, stale_daemon.url), fresh_bake, name) > TOLERANCE


def test_edits_that_overtake_the_bake_leave_nothing_stale(lumel, fresh_bake):
    scene, *edits = HISTORIES["random_3"]()
    with lumel.open(Scene(), density=DENSITY, samples=USUAL_SAMPLES) as resident:
        resident.edit(scene, wait="final")
        resident.edit(*edits[:6])
        resident.edit(*edits[6:], wait="preview")
        assert block_errors(resident.export(), fresh_bake("random_3")).max() <= TOLERANCE
