"""The scene of most tests: a red wall on a grey floor, whose shadow falls towards +X."""
import math

from builder import Scene

ALBEDO = 0.5
SUN_LUX = 100
SUNLIGHT = SUN_LUX * math.sqrt(0.5)  # on the floor
WHITE = 150  # so that no colour is bright enough to be softened
SETTINGS = {"density": 5, "samples": 16, "white": WHITE}
CAMERA = {"eye": (0.5, 8, 6), "target": (0.5, 0, 0)}

WALL = (-1, 1, 0)
WALL_TOP = (-1, 2, 0.5)
SHADED, OPEN = (0.3, 0, 0), (2.6, 0, 0)  # the other way round, once the wall has made its STEP
STEP = (2.2, 0, 0)

# 300 candela straight down, and brighter to one side than to the other.
IES = "IESNA:LM-63-2002\nTILT=NONE\n1 -1 1 3 3 1 2 0 0 0\n1 1 10\n0 45 90\n0 90 180\n" \
      "300 500 0\n300 200 0\n300 60 0\n"


def bare_yard():
    scene = Scene()
    scene.quad("floor", (0, 0, 0), (8, 6), material=scene.material(ALBEDO, name="stone"))
    return scene.box("wall", WALL, (0.3, 2, 3), material=scene.material((0.8, 0.1, 0.1), name="brick"))


def yard(**sun):
    return bare_yard().light("sun", "sun", (-3, 1, -2), (1, -1, 0), SUN_LUX, **sun)


def lux_on_floor(picture, point):
    """Of green, of which the wall bounces little."""
    return picture.at(point)[1] / ALBEDO * WHITE


def is_shaded(page, point):
    return lux_on_floor(page.picture(), point) < SUNLIGHT / 4
