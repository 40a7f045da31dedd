"""Many small objects share groups of patches, and are found through the top-level BVH. Edits among them must
leave nothing stale."""
import numpy as np
import pytest

from builder import box_mesh
from edits import change, remove
from test_random_edits import differences, mesh, plain
from wire import Connection, Remote

SIDE = 9


def place(index):
    return 0.8 * (index % SIDE - SIDE // 2), 0.2, 0.8 * (index // SIDE - SIDE // 2)


def crowd(count=SIDE * SIDE):
    return sum((change("object", f"box-{index}", mesh="box", translation=place(index), casts=index % 7 > 0,
                       material="both" if index % 3 else "red") for index in range(count)), [])


STAGE = (mesh("box", *box_mesh((0.3, 0.3, 0.3))) + mesh("floor", *box_mesh((8, 0.1, 8))) +
         change("material", "red", albedo=(0.8, 0.1, 0.1)) +
         change("material", "both", albedo=(0.2, 0.7, 0.7), double_sided=True) +
         change("object", "floor", mesh="floor", translation=(0, -0.05, 0)) +
         change("light", "sun", type="sun", direction=(0.6, -1, 0.3), intensity=3) +
         change("environment", color=(0.2, 0.2, 0.2)))


def random_edit(random):
    name = f"box-{random.integers(SIDE * SIDE)}"
    moved = change("object", name, mesh="box", translation=np.add(place(random.integers(SIDE * SIDE)),
                                                                  (-0.3, 0.45, -0.15)))
    return [moved, moved, remove("object", name), moved + change("object", name, casts=False),
            moved + change("object", name, material="both")][random.integers(5)]


@pytest.mark.parametrize("seed, quality", [(0, "preview"), (1, "final")])
def test_edits_in_a_crowd_match_a_fresh_bake(daemon, seed, quality):
    random = np.random.default_rng(seed)
    history = [STAGE + crowd() + change("settings", density=5, quality=quality)]
    history += [random_edit(random) for _ in range(20)]
    history.append(sum((remove("object", f"box-{index}") for index in range(2 * SIDE)), []))
    with Connection(daemon.url) as link, Remote(link, "edited") as edited, Remote(link, "fresh") as fresh:
        for transaction in plain(history):
            edited.edit(*transaction)
            edited.wait("preview")
        fresh.edit(*plain(sum(history, [])))
        edited.wait(quality), fresh.wait(quality)
        assert not differences(edited, fresh)


def test_a_small_object_takes_a_fraction_of_a_group(daemon):
    group_bytes, count, sizes = 64 * 64 * 8, 400, []  # the links alone
    with Connection(daemon.url) as link:
        for boxes in (0, count):
            with Remote(link, "crowd") as scene:
                unlit = [edit | {"lightmapped": False, "material": "red"} for edit in crowd(boxes)]
                scene.edit(*plain(STAGE + unlit + change("settings", density=2, quality="preview")))
                scene.wait("preview")
                sizes.append(scene.ask("status")["memory"])
    assert (sizes[1] - sizes[0]) / count < group_bytes / 4
