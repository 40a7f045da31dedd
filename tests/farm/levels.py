"""The scenes of the farm's tests, and the comparison of their bakes."""
import re

from builder import Scene
from programs import SMALL_PREVIEW, options

FULL = (*options(density=7, page=64, bounces=3, outputs="directional,ao,shadowmask", noise=0.1),
        *SMALL_PREVIEW)
QUICK = (*options(density=8, samples=8), *SMALL_PREVIEW)


def hall():
    """A little of all that a bake can hold: several pages, styles, an emitter, probes and a warning."""
    scene = Scene()
    scene.box("room", (0, 1.25, 0), (5, 2.5, 4), scene.material((0.7, 0.6, 0.5)), inward=True)
    scene.box("crate", (1, 0.4, 0.5), (0.8, 0.8, 0.8), scene.material((0.6, 0.2, 0.1)), mystery=1)
    scene.sphere("ball", (-1.2, 0.4, -0.6), 0.4)
    scene.quad("sign", (0, 1.8, -1.9), (0.6, 0.3), (0, 0, 1), scene.material(emission=6, style="neon"))
    scene.light("lamp", "point", (0, 2.2, 0), intensity=30, radius=0.1, mode="indirect")
    scene.light("torch", "point", (-2, 1.5, 1.2), intensity=8, color=(1, 0.6, 0.3), style="flicker")
    return scene.grid("air", (0, 1.25, 0), (4, 2, 3), (6, 3, 5), sample_count=32)


def yard():
    return Scene().quad("floor", (0, 0, 0), (8, 8)).box("crate", (0, 0.5, 0), (1, 1, 1)).sky((1, 1, 1))


def files_of(folder):
    """But for the count of rays in bake.json, since every shard traces a preview of its own."""
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    files["bake.json"], count = re.subn(rb'"rays": \d+', b"", files["bake.json"])
    assert count == 1
    return files


def differences(first, second):
    """The names of the files in which two bakes differ."""
    ours, theirs = files_of(first), files_of(second)
    return sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))
