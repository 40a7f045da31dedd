"""A large scene and a small one on the same device."""
import numpy as np
import pytest

from builder import sphere_mesh
from supervised import Supervised
from wire import YARD, Remote, move

pytestmark = pytest.mark.threads


def boulders(count):
    """Meshes that each need unwrapping, and few texels."""
    positions, indices, _ = sphere_mesh(1, 48, 96)
    edits = [{"op": "settings.set", "density": 2}]
    for number in range(count):
        edits += [{"op": "mesh.set", "id": str(number), "indices": np.array(indices, "<u4").tobytes(),
                   "positions": np.array(positions * (1 + number / 100), "<f4").tobytes()},
                  {"op": "object.set", "id": str(number), "mesh": str(number),
                   "translation": [3 * number, 0, 0]}]
    return edits


def previews_during_layout(yard, count):
    """Up to three."""
    with Remote(yard.link, "large") as large:
        large.edit(*boulders(count))
        for previews in range(3):
            yard.edit(move(previews / 2 + 0.5))
            yard.wait("preview")
            if large.ask("status")["pages"]:
                return previews
    return 3


def test_edits_are_answered_while_a_large_scene_is_being_laid_out():
    with Supervised() as daemon, daemon.connect() as link, Remote(link, "yard") as yard:
        yard.edit(*YARD)
        yard.wait()
        assert any(previews_during_layout(yard, count) == 3 for count in (5, 20, 80))
