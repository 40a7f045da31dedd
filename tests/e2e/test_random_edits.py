"""Seeded edits of every kind and setting, some of which overtake the bake. However a scene was reached, all
that a client holds of it must match a fresh bake with the same random numbers."""
import numpy as np
import pytest

from builder import QUAD_INDICES, QUAD_UVS, box_mesh, quad_corners, sphere_mesh, turn
from edits import change, remove
from wire import Connection, Remote

STEPS = 24
STYLES = [None, None, "flicker", "hall"]
OUTPUT_LAYERS = {"directional": 4096, "ao": 4097, "shadowmask": 4098}
TOLERANCE = 0.04
DARKNESS = 0.05  # of the mean light


def mesh(name, positions, indices, **arrays):
    return change("mesh", name, replace=True, positions=positions, indices=indices, **arrays)


START = (mesh("room", *box_mesh((3, 2, 3), inward=True)) + mesh("box", *box_mesh((0.7, 0.7, 0.7))) +
         mesh("sheet", quad_corners((0, 0, 0), (1, 1)), QUAD_INDICES, uv0=QUAD_UVS) +
         change("image", "picture", width=1, height=1, pixels=[200, 120, 60, 255]) +
         change("material", "walls") + change("material", "paint") + change("material", "trim") +
         change("object", "room", mesh="room", material="walls") +
         change("light", "lamp-0", position=(0, 0.7, 0), intensity=5) +
         change("settings", density=4))


class Editor:
    """Each method yields a transaction."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def some(self, **fields):
        return {name: value for name, value in fields.items() if self.random.random() < 0.4}

    def place(self):
        return self.random.uniform((-1, -0.6, -1), (1, 0.6, 1))

    def color(self, most=0.8):
        return self.random.uniform(0.1, 1, 3) * most

    def name(self, stem):
        return f"{stem}-{self.random.integers(2)}"

    def thing(self):
        return change("object", self.name("thing"), mesh=self.pick("box", "sheet"), translation=self.place(),
                      **self.some(material=self.pick("paint", "trim"), casts=self.pick(True, True, False),
                                  rotation=turn(self.random.normal(size=3), 1),
                                  lightmapped=self.pick(True, True, False)))

    def detail(self):
        return self.pick(change("object", "detail", mesh="box", material="trim", translation=self.place(),
                                lod_of=self.pick("room", None)), remove("object", "detail"))

    def removal(self):
        kind, stem = self.pick(("object", "thing"), ("light", "lamp"), ("grid", "grid"))
        return remove(kind, self.name(stem))

    def reshape(self):
        positions, indices, normals = sphere_mesh(0.4, 4, 8)
        return self.pick(mesh("box", positions, indices, normals=normals),
                         mesh("box", *box_mesh((0.7, 0.7, 0.7)), parts=[0, 18, 1]),
                         mesh("box", *box_mesh((0.7, 0.7, 0.7)), colors=[self.color()] * 24))

    def material(self):
        return change("material", self.pick("paint", "trim"), **self.some(
            albedo=self.color(), emission=self.color(self.pick(0, 3)), style=self.pick(*STYLES),
            double_sided=self.pick(True, False), transmission=self.pick(0, 0, 0.5),
            translucency=self.pick(0, 0.5), albedo_texture=self.pick(None, {"image": "picture"})))

    def picture(self):
        return change("image", "picture", pixels=[*self.random.integers(60, 255, 3), 255])

    def lamp(self):
        return change("light", self.name("lamp"), type=self.pick("point", "point", "area"),
                      position=self.place() * (1, 0, 1) + (0, 0.7, 0), intensity=5,
                      **self.some(color=self.color(), style=self.pick(*STYLES),
                                  mode=self.pick("baked", "baked", "indirect", "off")))

    def spot(self):
        """Its pool is far smaller than a texel."""
        return self.pick(remove("light", "spot"), *[change(
            "light", "spot", type="spot", position=self.place(), direction=self.random.normal(size=3),
            inner=0, outer=0.02, intensity=2e5, style=self.pick(*STYLES))] * 2)

    def slit(self):
        """The room has no ceiling then, but two boards that leave a slit for the sun."""
        positions, indices = box_mesh((3, 2, 3), inward=True)
        walls = [triangle for triangle in np.reshape(indices, (-1, 3)) if (positions[triangle, 1] < 1).any()]
        gap, middle = self.pick(0, 0.002, 0.02), self.random.uniform(-0.8, 0.8)
        boards = [change("object", f"board-{side}", mesh="board", material="walls", lightmapped=False,
                         translation=(middle + side * (1.25 + gap / 2), 1, 0)) for side in (-1, 1)]
        return (sum(boards, mesh("room", positions, walls) + mesh("board", *box_mesh((2.5, 0.002, 3.2)))) +
                change("light", "sun", type="sun", direction=(0.05, -1, 0.1), intensity=3000))

    def night(self):
        return remove("light", "sun") + change("environment", color=(0, 0, 0), image=None)

    def repaint(self):
        """Thin stripes, which no patch's centre need lie on."""
        pixels = np.full((1, 64, 4), 255)
        pixels[0, self.random.integers(4)::4, :3] = self.random.integers(0, 255, 3)
        return (change("image", "stripes", width=64, height=1, pixels=pixels.ravel()) +
                change("material", "stripes", albedo=(0.9, 0.9, 0.9), albedo_texture={"image": "stripes"}) +
                change("object", "rug", mesh="sheet", material="stripes", translation=(0, -0.9, 0),
                       scale=(2.6, 1, 2.6)))

    def sky(self):
        return (change("environment", color=self.color(), image=self.pick(None, "picture")) +
                change("object", "room", casts=self.pick(True, False)))

    def grid(self):
        return change("grid", self.name("grid"), counts=(2, 1, self.pick(1, 2)), sample_count=32,
                      **self.some(position=self.place(), bounces=self.pick(None, 2), start=self.pick(0, 1)))

    def settings(self):
        return change("settings", **self.pick(
            {"bounces": self.pick(0, 2, 128)}, {"denoise": self.pick(True, False)},
            {"source": self.pick("rays", "probes")}, {"blend_window": self.pick(None, 1)},
            {"outputs": list(self.some(**OUTPUT_LAYERS))}, {"indirect_only": self.pick(True, False)},
            {"density": self.pick(3, 4)}))

    def any(self):
        return self.pick(self.thing, self.thing, self.detail, self.removal, self.reshape, self.material,
                         self.material, self.picture, self.lamp, self.sky, self.grid, self.settings,
                         self.settings, self.spot, self.slit, self.night, self.repaint)()


def plain(value):
    """As msgpack can pack it."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, np.ndarray)):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def light_of(remote):
    """The mean of each lit object in each layer, and the first coefficient of each probe in each style."""
    means = {}
    layers = {name: number for number, name in enumerate(remote.styles)} | OUTPUT_LAYERS
    for entry in remote.objects.values():
        if "page" in entry["places"][0]:
            page, x, y, width, height = remote.rectangle(entry["id"])
            is_open = remote.page(page)[y:y + height, x:x + width, 3] > 0.5
            for name, layer in layers.items():
                texels = remote.page(page, layer)[y:y + height, x:x + width, :3]
                means[entry["id"], name] = texels[is_open].sum(0) / max(is_open.sum(), 1)
    for slot, grid in enumerate(remote.grids):
        for style, name in enumerate(remote.styles if grid else []):
            means[grid["id"], name] = remote.grid_probes(slot, style)["sh"][:, :3]
    return means


def differences(edited, fresh):
    """What is out by more than the tolerance."""
    actual, expected = light_of(edited), light_of(fresh)
    floor = DARKNESS * np.mean([values.sum() for values in expected.values()])
    pairs = {key: (actual.get(key, np.zeros(3)), expected.get(key, np.zeros(3))) for key in actual | expected}
    return {key: (got, wanted) for key, (got, wanted) in pairs.items()
            if not np.abs(got - wanted).sum() <= TOLERANCE * (np.abs(wanted).sum() + floor)}


@pytest.mark.parametrize("seed", range(6))
def test_the_end_matches_a_fresh_bake(daemon, seed):
    editor = Editor(seed)
    history = [START] + [editor.any() for _ in range(STEPS)] + [change("settings", blend_window=None)]
    with Connection(daemon.url) as link, Remote(link, "edited") as edited, Remote(link, "fresh") as fresh:
        for transaction in plain(history):
            edited.edit(*transaction)
            edited.wait(editor.pick("none", "preview", "final", "final"))
        fresh.edit(*plain(sum(history, [])))
        edited.wait(), fresh.wait()
        assert not differences(edited, fresh)
