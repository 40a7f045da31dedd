"""The scenes of the farm's tests, and the comparison of their bakes."""
from builder import Scene
from programs import SMALL_PREVIEW, options

SETTINGS = {"density": 12, "page": 128, "outputs": "directional,ao,shadowmask", "noise": 0.1}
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
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def differences(first, second):
    """The names of the files in which two folders differ."""
    ours, theirs = files_of(first), files_of(second)
    assert ours
    return sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))
