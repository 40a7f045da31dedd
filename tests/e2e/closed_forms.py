"""The light model as formulas, sharing no code with Lumel. Points and directions are (count, 3) arrays."""
import numpy as np

from builder import UP, unit

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
BAND_WEIGHTS = np.repeat([np.pi, 2 * np.pi / 3, np.pi / 4], [1, 3, 5])
AXES = np.concatenate([np.eye(3), -np.eye(3)])


def assert_close(actual, expected, share=0.01):
    """Every value is within `share` of its own size, or of a tenth of the largest if that is more."""
    expected = np.broadcast_to(expected, np.shape(actual))
    assert expected.size and np.abs(expected).max() > 0, "there is nothing to compare"
    errors = np.abs(actual - expected) / np.maximum(np.abs(expected), np.abs(expected).max() / 10)
    worst = np.unravel_index(errors.argmax(), errors.shape)
    assert errors.max() <= share, f"at {worst}: {np.asarray(actual)[worst]}, not {expected[worst]}"


def light_axes(direction):
    """Rows: the local X, Y and Z of a light that has this `direction`."""
    back = -unit(direction)
    right = unit(np.cross((0, 0, -1) if abs(back[1]) == 1 else UP, back))
    return np.array([right, np.cross(back, right), back])


def lamp_arrival(points, position):
    """The direction to a lamp of 1 candela, and the lux on a plane that faces it."""
    steps = np.asarray(position) - points
    return unit(steps), 1 / (steps ** 2).sum(-1)


def lamp_irradiance(points, normals, position):
    directions, lux = lamp_arrival(points, position)
    return lux * np.maximum((directions * normals).sum(-1), 0)


def range_fade(points, position, reach):
    return np.clip(1 - (np.linalg.norm(points - position, axis=-1) / reach) ** 4, 0, 1)


def spot_beam(points, position, direction, inner, outer):
    cosines = unit(points - position) @ unit(direction)
    return np.clip((cosines - np.cos(outer)) / (np.cos(inner) - np.cos(outer)), 0, 1) ** 2


def polygon_irradiance(points, normals, corners):
    """Lambert's formula, for a radiance of 1. The polygon must be wholly above each point's horizon."""
    rays = unit(np.asarray(corners) - points[:, None])
    following = np.roll(rays, -1, 1)
    edges = np.arccos((rays * following).sum(-1))[..., None] * unit(np.cross(rays, following))
    return np.abs((edges.sum(1) * normals).sum(-1)) / 2


def disc_irradiance(offsets, height, radius):
    """Under a parallel disc of radiance 1, at these distances from its axis."""
    spread = height ** 2 + offsets ** 2
    return np.pi / 2 * (1 - (spread - radius ** 2) /
                        np.sqrt((spread + radius ** 2) ** 2 - 4 * (radius * offsets) ** 2))


def disc_share(limits):
    """The share of the unit disc whose x is below each limit."""
    limits = np.clip(limits, -1, 1)
    return 0.5 + (np.arcsin(limits) + limits * np.sqrt(1 - limits ** 2)) / np.pi


def midpoints(count):
    """Of `count` equal parts of -0.5 to 0.5."""
    return (np.arange(count) + 0.5) / count - 0.5


def panel_flux(point, corners, steps=100):
    """A one-sided rectangle of radiance 1 in small parts: the direction to each, and its solid angle."""
    across, up = corners[1] - corners[0], corners[3] - corners[0]
    parts = corners.mean(0) + [u * across + v * up for u in midpoints(steps) for v in midpoints(steps)]
    directions, lux = lamp_arrival(np.asarray(point), parts)
    return directions, lux * np.maximum(-directions @ np.cross(across, up), 0) / steps ** 2


def sky_flux(image, rotation=0, split=4):
    """An equirectangular image in small parts: the direction to each, and radiance times solid angle."""
    image = image.repeat(split, 0).repeat(split, 1)
    height, width = image.shape[:2]
    down, around = np.meshgrid(np.pi * (midpoints(height) + 0.5), 2 * np.pi * midpoints(width) - rotation,
                               indexing="ij")
    directions = np.stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)], -1)
    solid_angles = np.sin(down) * 2 * np.pi ** 2 / (height * width)
    return directions.reshape(-1, 3), (image * solid_angles[..., None]).reshape(-1, 3)


def sh_basis(directions):
    x, y, z = np.moveaxis(directions, -1, 0)
    return np.stack([0.282095 + 0 * x, 0.488603 * y, 0.488603 * z, 0.488603 * x, 1.092548 * x * y,
                     1.092548 * y * z, 0.315392 * (3 * z * z - 1), 1.092548 * x * z,
                     0.546274 * (x * x - y * y)], -1)


def sh_irradiance(coefficients, normals):
    return np.maximum((sh_basis(normals) * BAND_WEIGHTS) @ coefficients, 0)


def probe_spacing(grid):
    counts = np.array(grid["counts"])
    return grid["size"] / np.maximum(counts - (grid["placement"] == "corners"), 1)


def probe_positions(grid):
    """Of an entry of probes.json, x fastest."""
    counts = np.array(grid["counts"])
    cells = np.array([cell[::-1] for cell in np.ndindex(*counts[::-1])])
    return grid["position"] + (cells - (counts - 1) / 2) * probe_spacing(grid)


def probe_look_up(grid, point, normal):
    """Irradiance, before the grid's intensity and fade."""
    positions, spacing = probe_positions(grid), probe_spacing(grid)
    moved = np.clip(point + normal * spacing / 2, positions[0], positions[-1])
    weights = np.maximum(1 - np.abs(positions - moved) / spacing, 0).prod(1)
    return sh_irradiance(np.tensordot(weights, grid["sh"], 1), normal)
