"""Reads a bake folder as an engine does: by world position, through the UVs, with bilinear filtering.

It shares no code with Lumel, and reads images with OpenImageIO."""
import json
import struct
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import OpenImageIO

from builder import COMPONENTS, TYPES, unit

UNUSED, PADDING, BURIED, MOVED, VALID = range(5)


def read_image(path):
    """(rows, columns, channels) floats, first row on top, in the order RGBA. A PNG's run from 0 to 1."""
    image = OpenImageIO.ImageInput.open(str(path))
    assert image, OpenImageIO.geterror()
    pixels = image.read_image("float")
    image.close()
    return pixels.astype(float)


def write_image(path, pixels):
    """Floats as an .exr or .hdr file. Yields the path."""
    pixels = np.asarray(pixels, np.float32)
    image = OpenImageIO.ImageOutput.create(str(path))
    assert image.open(str(path), OpenImageIO.ImageSpec(*pixels.shape[1::-1], pixels.shape[2], "float"))
    assert image.write_image(pixels) and image.close()
    return path


def bilinear(page, places):
    """Samples at (count, 2) places in texels, with texel centres at halves and clamped edges."""
    last = np.array(page.shape[1::-1]) - 1
    at = np.clip(places - 0.5, 0, last)
    low = np.floor(at).astype(int)
    (x0, y0), (x1, y1), (across, down) = low.T, np.minimum(low + 1, last).T, (at - low).T[..., None]
    return ((page[y0, x0] * (1 - across) + page[y0, x1] * across) * (1 - down) +
            (page[y1, x0] * (1 - across) + page[y1, x1] * across) * down)


def forget_binary_probes(folder):
    """Leaves probes.json to be read, as in a folder of release 1.0.0."""
    manifest = json.loads((folder / "bake.json").read_text())
    del manifest["binary_probes"]
    (folder / "bake.json").write_text(json.dumps(manifest))
    (folder / "probes.bin").unlink()


def node_matrix(node):
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T.astype(float)
    *axis, w = unit(node.get("rotation", (0, 0, 0, 1)))
    turned = np.eye(3) + 2 * np.cross(axis, np.cross(axis, np.eye(3)) + w * np.eye(3))
    matrix = np.eye(4)
    matrix[:3, :3] = turned.T * node.get("scale", (1, 1, 1))
    matrix[:3, 3] = node.get("translation", (0, 0, 0))
    return matrix


class Glb:
    """A binary glTF file whose primitives are lists of triangles."""

    def __init__(self, path):
        data = Path(path).read_bytes()
        magic, version, size, text_size = struct.unpack_from("<4sIII", data)
        assert (magic, version, size) == (b"glTF", 2, len(data))
        self.doc = json.loads(data[20:20 + text_size])
        self.binary = data[28 + text_size:]

    def view(self, index):
        view = self.doc["bufferViews"][index]
        return self.binary[view.get("byteOffset", 0):][:view["byteLength"]]

    def accessor(self, index):
        """(count, width) values."""
        entry = self.doc["accessors"][index]
        dtype = np.dtype(next(name for name, code in COMPONENTS.items() if code == entry["componentType"]))
        width = next(width for width, name in TYPES.items() if name == entry["type"])
        stride = self.doc["bufferViews"][entry["bufferView"]].get("byteStride", width * dtype.itemsize)
        values = np.ndarray((entry["count"], width), dtype, self.view(entry["bufferView"]),
                            entry.get("byteOffset", 0), (stride, dtype.itemsize))
        return values / np.iinfo(dtype).max if entry.get("normalized") else values

    def corners(self, node, attribute):
        """(triangles, 3, width) values of an attribute, over all of the node's primitives."""
        parts = []
        for primitive in self.doc["meshes"][node["mesh"]]["primitives"]:
            values = self.accessor(primitive["attributes"][attribute])
            parts.append(values[self.accessor(primitive["indices"])[:, 0]] if "indices" in primitive
                         else values)
        return np.concatenate(parts).reshape(-1, 3, parts[0].shape[-1]).astype(float)

    def nodes(self, indices=None, parent=np.eye(4)):
        """Each node of the scene, with its world matrix."""
        if indices is None:
            indices = self.doc["scenes"][self.doc.get("scene", 0)].get("nodes", [])
        for node in (self.doc["nodes"][index] for index in indices):
            matrix = parent @ node_matrix(node)
            yield node, matrix
            yield from self.nodes(node.get("children", []), matrix)

    def find(self, name):
        """The node of that name, and its world matrix."""
        return next((node, matrix) for node, matrix in self.nodes() if node.get("name") == name)


@dataclass
class Surface:
    """A lit node, or all of them together. Each array has one entry a triangle."""
    names: np.ndarray
    pages: np.ndarray
    corners: np.ndarray  # in world space, counter-clockwise from the front
    texels: np.ndarray  # the corners' places on their page

    @cached_property
    def crosses(self):
        """The normals, times twice the areas."""
        return np.cross(self.corners[:, 1] - self.corners[:, 0], self.corners[:, 2] - self.corners[:, 0])

    def density(self):
        """Texels per metre."""
        texel_area = np.abs(np.linalg.det(self.texels[:, 1:] - self.texels[:, :1])).sum()
        return np.sqrt(texel_area / np.linalg.norm(self.crosses, axis=1).sum())

    def select(self, chosen):
        return Surface(self.names[chosen], self.pages[chosen], self.corners[chosen], self.texels[chosen])

    def locate(self, point, normal):
        """The page, and the place on it, of the nearest triangle that faces along the normal."""
        sizes = np.linalg.norm(self.crosses, axis=1)
        facing = np.flatnonzero(self.crosses @ normal > 0.5 * sizes)
        offsets, normals = self.corners[facing] - point, self.crosses[facing] / sizes[facing, None]
        areas = np.cross(np.roll(offsets, -1, 1), np.roll(offsets, -2, 1))
        weights = np.einsum("tkc,tc->tk", areas, normals) / sizes[facing, None]
        # In the triangle's own size: how far the point is off its plane, and how far outside its edges.
        heights = np.abs(np.einsum("tc,tc->t", offsets[:, 0], normals)) / np.sqrt(sizes[facing])
        misses = heights - np.minimum(weights.min(1), 0)
        assert len(facing) and misses.min() < 0.2, f"no lit surface at {point} faces along {normal}"
        best = misses.argmin()
        inside = np.maximum(weights[best], 0)
        return self.pages[facing[best]], inside @ self.texels[facing[best]] / inside.sum()


class BakeFolder:
    def __init__(self, path):
        self.path = Path(path)
        self.manifest = json.loads((self.path / "bake.json").read_text())
        self.warnings = self.manifest["warnings"]
        self.objects = {entry["id"]: entry for entry in self.manifest["objects"]}
        self.styles = [entry["name"] for entry in self.manifest["styles"]]
        self._pages = {}

    def __str__(self):
        return str(self.path)

    @cached_property
    def glb(self):
        return Glb(self.path / "scene.glb")

    def files(self):
        """The bytes of each file, by name."""
        return {file.name: file.read_bytes() for file in self.path.iterdir()}

    def page(self, number=0, layer="lightmap"):
        """A layer is lightmap, validity, directional, ao or shadowmask; or ("style", name)."""
        if (layer, number) not in self._pages:
            self._pages[layer, number] = (self._unpack_style(layer[1], number) if layer[0] == "style" else
                                          read_image(self.path / f"{layer}-{number}.exr"))
        return self._pages[layer, number]

    @cached_property
    def styled_tiles(self):
        names = self.manifest.get("styled_tiles")
        return json.loads((self.path / names["index"]).read_text())["tiles"] if names else []

    def _unpack_style(self, name, number):
        style = self.styles.index(name)
        page = self.page(number) * (style == 0)
        for tile in self.styled_tiles:
            if tile["page"] == number and style in tile["styles"]:
                cell = tile["cell"] + tile["styles"].index(style)
                sheet = self.page(cell // 1024, "styles")
                part = page[tile["y"]:tile["y"] + 32, tile["x"]:tile["x"] + 32]
                part += sheet[cell // 32 % 32 * 32:, cell % 32 * 32:][:len(part), :len(part[0])]
        return page

    def style_page(self, name, number=0):
        return self.page(number, ("style", name))

    def style_probes(self, name):
        """The first grid's (probes, 9, 3) coefficients in one style."""
        grid, style = self.grid(), self.styles.index(name)
        sh = grid["sh"] * (style == 0)
        for layer in grid.get("styles", []):
            if layer["style"] == style:
                sh[layer["probes"]] = np.reshape(layer["sh"], (-1, 9, 3))
        return sh

    def states(self, number=0):
        """Each texel of a page as UNUSED, PADDING, BURIED, MOVED or VALID."""
        return np.rint(self.page(number, "validity")[..., 0] * VALID).astype(int)

    def grid(self, name=None):
        """An entry of probes.json, by default the first, with `sh` as a (probes, 9, 3) array."""
        grids = json.loads((self.path / "probes.json").read_text())["grids"]
        entry = next(entry for entry in grids if name in (None, entry["id"]))
        return entry | {"sh": np.reshape(entry["sh"], (-1, 9, 3)), "valid": np.array(entry["valid"], bool)}

    @cached_property
    def _lit(self):
        parts = []
        for node, matrix in self.glb.nodes():
            if place := node.get("extras", {}).get("lumel_lightmap"):
                order = [0, 2, 1] if np.linalg.det(matrix) < 0 else [0, 1, 2]
                corners = self.glb.corners(node, "POSITION")[:, order] @ matrix[:3, :3].T + matrix[:3, 3]
                uvs = self.glb.corners(node, "TEXCOORD_1")[:, order] * place["scale"] + place["offset"]
                name = node.get("name", "").split(".piece-")[0]
                parts.append(([name] * len(uvs), [place["page"]] * len(uvs), corners,
                              uvs * self.page(place["page"]).shape[1::-1]))
        return Surface(*map(np.concatenate, zip(*parts)))

    def surface(self, name=None):
        """The triangles of one lit node and its pieces, or of all."""
        return self._lit if name is None else self._lit.select(self._lit.names == name)

    def irradiance(self, points, normals, name=None, layer="lightmap"):
        """RGB at one point, or at each of an array of them; `normals` is one or as many.

        Each point must lie on a lit surface, on the node `name` if given."""
        points, surface = np.asarray(points, float), self.surface(name)
        normals = np.broadcast_to(unit(normals), points.shape).reshape(-1, 3)
        pages, places = map(np.array, zip(*map(surface.locate, points.reshape(-1, 3), normals)))
        values = np.zeros((len(pages), self.page(pages[0], layer).shape[2]))
        for page in set(pages):
            values[pages == page] = bilinear(self.page(page, layer), places[pages == page])
        return values.reshape(*points.shape[:-1], -1)

    def state(self, point, normal, name=None):
        """The state of the texel that holds a point."""
        page, (x, y) = self.surface(name).locate(np.asarray(point, float), unit(normal))
        return self.states(page)[int(y), int(x)]

    def texel_points(self, name=None):
        """For each texel whose centre is on a triangle: arrays of its position, normal, page, x and y."""
        surface, found = self.surface(name), []
        for page, corners, texels, cross in zip(surface.pages, surface.corners, surface.texels,
                                                surface.crosses):
            if abs(np.linalg.det(texels[1:] - texels[0])) < 1e-9:
                continue
            low, high = np.floor(texels.min(0)).astype(int), np.ceil(texels.max(0)).astype(int)
            cells = np.mgrid[low[0]:high[0], low[1]:high[1]].reshape(2, -1).T
            shares = (cells + 0.5 - texels[0]) @ np.linalg.inv(texels[1:] - texels[0])
            inside = (shares.min(1) >= 0) & (shares.sum(1) <= 1)
            found.append((corners[0] + shares[inside] @ (corners[1:] - corners[0]),
                          np.tile(unit(cross), (inside.sum(), 1)), np.full(inside.sum(), page),
                          *cells[inside].T))
        return tuple(map(np.concatenate, zip(*found)))

    def texels(self, name=None, layer="lightmap"):
        """For each such texel: arrays of its world position, its normal and its value, unfiltered."""
        points, normals, pages, x, y = self.texel_points(name)
        values = np.zeros((len(pages), self.page(pages[0], layer).shape[2]))
        for page in set(pages):
            values[pages == page] = self.page(page, layer)[y[pages == page], x[pages == page]]
        return points, normals, values
