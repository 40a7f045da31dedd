"""Reads the light all over a lit surface, right up to its edges, through the UVs with bilinear filtering."""
import numpy as np

from bake_folder import bilinear
from builder import unit


def filtered(bake, pages, places):
    """RGB at (count, steps, 2) places, each row on its own page."""
    values = np.zeros((*places.shape[:2], 3))
    for page in set(pages):
        values[pages == page] = bilinear(bake.page(page), places[pages == page].reshape(-1, 2)).reshape(
            -1, places.shape[1], 3)
    return values


def readings(bake, name=None, steps=32):
    """Positions, face normals and RGB on a lattice that cuts each edge of each triangle into `steps`."""
    surface = bake.surface(name)
    surface = surface.select(surface.crosses.any(1))
    weights = np.array([(a, b, steps - a - b) for a in range(steps + 1) for b in range(steps + 1 - a)])
    weights = weights / steps
    return ((weights @ surface.corners).reshape(-1, 3), unit(surface.crosses).repeat(len(weights), 0),
            filtered(bake, surface.pages, weights @ surface.texels).reshape(-1, 3))


def seam_sides(bake, steps=8):
    """RGB along each edge that is one in space and two on the pages: (edges, 2 sides, steps, 3)."""
    surface, edges = bake.surface(), {}
    for page, corners, texels in zip(surface.pages, surface.corners.round(4), surface.texels):
        for pair in ((0, 1), (1, 2), (2, 0)):
            ends = sorted(pair, key=lambda corner: tuple(corners[corner]))
            edges.setdefault(tuple(corners[ends].ravel()), []).append((page, texels[ends]))
    seams = [sides for sides in edges.values() if len(sides) == 2 and
             (sides[0][0] != sides[1][0] or not np.allclose(sides[0][1], sides[1][1], rtol=0, atol=0.01))]
    pages, ends = map(np.array, zip(*(side for sides in seams for side in sides)))
    weights = np.linspace((1, 0), (0, 1), steps)
    return filtered(bake, pages, weights @ ends).reshape(-1, 2, steps, 3)


def mean_error(actual, expected):
    """The summed differences over the summed light."""
    expected = np.broadcast_to(expected, np.shape(actual))
    return np.abs(actual - expected).sum() / expected.sum()
