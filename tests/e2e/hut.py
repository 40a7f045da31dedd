"""A sealed hut with walls of no thickness, on sunlit ground with large texels. Every viewer draws it.

Its faces look inwards, so a camera above sees through the roof."""
import numpy as np

from bake_folder import bilinear
from builder import UP, Scene, turn

REACH, HALF, HEIGHT, ANGLE, SUNLIGHT = 4, 1.5, 1.5, 0.65, 100
SETTINGS = {"density": 2, "bounces": 0, "samples": 64}
ACROSS, ALONG = np.array([np.cos(ANGLE), 0, -np.sin(ANGLE)]), np.array([np.sin(ANGLE), 0, np.cos(ANGLE)])


def hut():
    scene = Scene().light("sun", "sun", direction=ACROSS - UP, intensity=SUNLIGHT * np.sqrt(2))
    scene.quad("ground", (0, 0, 0), (2 * REACH, 2 * REACH))
    size = (2 * HALF, 2 * HEIGHT, 2 * HALF)
    return scene.box("hut", (0, 0, 0), size, inward=True, rotation=turn(UP, ANGLE))


def ground_points(across, along):
    return np.asarray(across)[:, None, None] * ACROSS + np.asarray(along)[None, :, None] * ALONG


def from_above(picture):
    """The `lux_at` of a picture of the whole ground, with +X to the right and -Z on top."""
    def lux_at(points):
        places = (points.reshape(-1, 3)[:, ::2] / REACH + 1) / 2 * len(picture)
        return bilinear(picture, places)[:, 1].reshape(points.shape[:-1])

    return lux_at


def assert_dark_inside(bake, lux_at):
    """Wherever an engine shows black, but for a tenth of a texel, which a pixel may cover."""
    inside = ground_points(*[np.linspace(-HALF, HALF, 24)] * 2).reshape(-1, 3)

    def engine_peak(texels):
        corners = np.array([(1, 0, 1), (1, 0, -1), (-1, 0, 1), (-1, 0, -1)]) * texels / SETTINGS["density"]
        return bake.irradiance(inside[:, None] + corners, UP, "ground").max((1, 2))

    is_black = engine_peak(0.1) == 0
    assert (engine_peak(0.5)[is_black] > SUNLIGHT / 10).any(), "a plain B-spline would not leak here"
    assert is_black.mean() > 0.4 and lux_at(inside[is_black]).max() < SUNLIGHT / 1000


def assert_straight_shadow(bake, lux_at):
    """The light varies less along the roof's shadow than an engine's does, and the edge stays in place."""
    points = ground_points(HALF + HEIGHT + np.linspace(-0.4, 0.4, 9), np.linspace(-0.8, 0.8, 40))
    engine, shown = bake.irradiance(points, UP, "ground")[..., 1], lux_at(points)
    assert shown.std(1).mean() < 0.75 * engine.std(1).mean()
    assert abs(shown.mean() - engine.mean()) < SUNLIGHT / 50 and np.ptp(shown.mean(1)) > 0.8 * SUNLIGHT
