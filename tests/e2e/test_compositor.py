"""The compositor on a live stream, checked against the client that shares no code with liblumel."""
import ctypes
import subprocess
from ctypes import byref, c_double, c_float, c_void_p

import numpy as np
import pytest

from liblumel import Editor, call
from programs import BUILD
from wire import TILE, YARD, Connection, Remote, move

FLICKER, HALL = 1, 4
STYLED = YARD + [
    {"op": "light.set", "id": "torch", "position": [-2, 0.5, -2], "range": 1.5, "style": "flicker"},
    {"op": "light.set", "id": "porch", "position": [2, 0.7, 2], "range": 2, "intensity": 9, "style": "hall"}]


class Game(Editor):
    """An editor whose textures and probes only a compositor's frames ever write to."""

    def __enter__(self):
        self.compositor = c_void_p(call("compositor_create"))
        return super().__enter__()

    def __exit__(self, *_):
        call("compositor_destroy", self.compositor)
        super().__exit__()

    def draw(self):
        changes = self.call("take_changes")
        assert self.call("feed_compositor", byref(changes), self.compositor)
        if changes.layout:
            self.resize_textures()
        self.play()

    def play(self, seconds=0.6):
        """Yields how many tiles changed."""
        frame = call("composite", self.compositor, c_double(seconds))
        for tile in frame.tiles[:frame.count]:
            self.upload(tile)
        return frame.count

    def switch(self, level):
        assert call("compositor_set_level", self.compositor, HALL, c_float(level))

    def probes(self, count):
        address = call("compositor_probes", self.compositor, self.call("find_grid", "air"))
        return np.frombuffer(ctypes.string_at(address, count * 27 * 4), "f4").reshape(-1, 27)


@pytest.fixture
def witness(daemon):
    with Connection(daemon.url) as link, Remote(link, "compositor") as scene:
        yield scene


@pytest.fixture
def game(daemon, witness):
    with Game(daemon.url, witness.name) as session:
        session.submit(*STYLED)
        session.wait()
        yield session


def assert_composited(game, witness):
    witness.wait()
    values = {0: 1, FLICKER: 128 / 255, HALL: 1}
    assert len(game.textures) == len(witness.pages)
    for number, texture in enumerate(game.textures):
        expected = sum(witness.page(number, style) * value for style, value in values.items())
        assert np.allclose(texture, expected, rtol=1e-3, atol=1e-5)
    expected = sum(witness.grid_probes(style=style)["sh"] * value for style, value in values.items())
    assert np.allclose(game.probes(len(expected)), expected, atol=1e-5 * expected.max())


def test_frames_follow_a_live_scene(game, witness):
    quad = {"op": "object.set", "mesh": "quad"}
    for edit in [move(1),
                 quad | {"id": "annex", "translation": [2, 0.2, 2], "group": "east"},
                 quad | {"id": "far", "translation": [90, 0, 0], "scale": [4, 4, 4]},
                 {"op": "grid.set", "id": "air", "size": [5, 1, 5], "counts": [7, 3, 7]},
                 {"op": "light.set", "id": "porch", "position": [-2, 0.7, 2], "intensity": 1e5},
                 {"op": "object.remove", "id": "far"},
                 {"op": "light.remove", "id": "porch"}]:
        game.submit(edit)
        game.run_until(game.holds)
        assert_composited(game, witness)
    assert not game.failures and witness.page(0, FLICKER).any() and not witness.page(0, HALL).any()


def test_a_late_compositor_is_fed_everything(game, witness):
    call("compositor_destroy", game.compositor)
    game.compositor, game.textures = c_void_p(call("compositor_create")), []
    game.resize_textures()
    assert game.call("feed_compositor", None, game.compositor) and game.play()
    assert_composited(game, witness)


def test_a_switch_touches_only_the_tiles_that_kept_its_style(game, witness):
    witness.wait()
    assert witness.styles[HALL] == "hall" == game.call("get_style_name", HALL).decode()
    assert game.call("find_style", "hall") == HALL and game.call("get_white") == witness.last["white"] > 0
    kept = {(x, y) for (_, layer, x, y), tile in witness.tiles.items() if layer == HALL and "halves" in tile}
    everywhere = {(x, y) for _, _, x, y in witness.tiles}
    assert set() < kept < everywhere
    for x, y in everywhere:
        styles = np.zeros(4, "u4")
        count = game.call("get_tile_styles", 0, x * TILE, y * TILE, styles, len(styles))
        assert (HALL in styles[:count]) == ((x, y) in kept)
    sh = np.empty_like(witness.grid_probes()["sh"])
    assert game.call("read_probes", "air", HALL, sh)
    assert np.array_equal(sh, witness.grid_probes(style=HALL)["sh"])

    before = game.textures[0].tobytes(), game.probes(len(sh)).tobytes()
    assert game.play() == 0
    game.switch(0)
    assert 0 < game.play() <= len(kept)
    game.switch(1)
    assert 0 < game.play() <= len(kept)
    assert (game.textures[0].tobytes(), game.probes(len(sh)).tobytes()) == before


@pytest.mark.plain_build
def test_the_runtime_links_with_libc_and_libm_alone(tmp_path):
    subprocess.run(["cc", "-shared", "-nodefaultlibs", "-o", tmp_path / "runtime.so",
                    "-Wl,--no-undefined,--whole-archive", BUILD / "lib/liblumel_runtime.a",
                    "-Wl,--no-whole-archive", "-lm", "-lc"], check=True)
