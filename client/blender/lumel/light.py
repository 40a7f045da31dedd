"""This client's copy of a resident scene's layout and light."""
import numpy as np

from .connection import Message
from .units import LUX_PER_UNIT, Array

TILE = 32
STYLE_LAYERS = 4096  # later layers are not irradiance

TileKey = tuple[int, int, int]  # page, x, y


class Unwrap:
    """A mesh, flattened into pieces."""

    def __init__(self, message: Message) -> None:
        self.key: bytes = message["key"]
        self.pieces = np.frombuffer(message["triangle_pieces"], "<u4")  # by triangle
        self.uvs = np.frombuffer(message["uvs"], "<f4").reshape(-1, 3, 2)  # in texels, from the top left


class Light:
    def __init__(self) -> None:
        self.status: Message = {}  # the last reply
        self.warnings: list[str] = []
        self.sizes: list[tuple[int, int]] = []  # the width and height of each page
        self.surfaces: dict[str, tuple[Unwrap, list[Message]]] = {}  # by object: with each piece's place
        self.tiles: dict[TileKey, dict[int, Message]] = {}  # each by layer
        self.changed_tiles: set[TileKey] = set()  # for the viewport to take from
        self._unwraps: dict[bytes, Unwrap] = {}
        self._slots: dict[int, Message] = {}

    def take(self, reply: Message | None) -> None:
        """Takes in a poll's reply, or None when the connection is lost."""
        self.status = reply or {}
        if self.status.get("reset"):
            self.changed_tiles.update(self.tiles)
            self.warnings, self.sizes, self.surfaces, self.tiles, self._slots = [], [], {}, {}, {}
        if "layout" in self.status:
            self._take_layout(self.status["layout"])
        for tile in self.status.get("tiles", []):
            key = tile["page"], tile["x"], tile["y"]
            if "halves" in tile and tile["layer"] < STYLE_LAYERS:
                self.tiles.setdefault(key, {})[tile["layer"]] = tile
            else:
                self.tiles.get(key, {}).pop(tile["layer"], None)
            self.changed_tiles.add(key)
        self.warnings = self.status.get("warnings", self.warnings)

    def _take_layout(self, layout: Message) -> None:
        self.sizes = [(page["width"], page["height"]) for page in layout["pages"]]
        unwraps = self._unwraps | {message["key"]: Unwrap(message) for message in layout["unwraps"]}
        slots = self._slots | {entry["slot"]: entry for entry in layout["objects"]}
        self._slots = {slot: entry for slot, entry in slots.items()
                       if slot < layout["slots"] and "unwrap" in entry}
        self._unwraps = {entry["unwrap"]: unwraps[entry["unwrap"]] for entry in self._slots.values()}
        self.surfaces = {entry["id"]: (unwraps[entry["unwrap"]], entry["places"])
                         for entry in self._slots.values()
                         if entry["places"] and "page" in entry["places"][0]}

    def tile(self, key: TileKey) -> Array:
        """RGBA in Blender's units with every style in full, first row on top."""
        texels = np.zeros((TILE, TILE, 4), np.float32)
        for layer in self.tiles.get(key, {}).values():
            halves = np.frombuffer(layer["halves"], "<f2").reshape(texels.shape)
            texels += halves.astype(np.float32) * (layer["scale"] / LUX_PER_UNIT)
        texels[..., 3] = 1
        return texels

    def page(self, number: int) -> Array:
        """Likewise."""
        width, height = self.sizes[number]
        texels = np.full((height + TILE, width + TILE, 4), (0, 0, 0, 1), np.float32)
        for page, x, y in self.tiles:
            if page == number and x * TILE < width and y * TILE < height:
                texels[y * TILE:(y + 1) * TILE, x * TILE:(x + 1) * TILE] = self.tile((page, x, y))
        return texels[:height, :width]

    def atlas_uvs(self, name: str) -> tuple[Array, Array]:
        """An object's coordinates at each triangle's corners, from the top left, and each triangle's page.
        A triangle whose material is not lightmapped lies at the corner of the object's first page."""
        unwrap, places = self.surfaces[name]
        pages = np.array([place.get("page", places[0]["page"]) for place in places])[unwrap.pieces]
        origins = np.array([(place["x"], place["y"]) for place in places])[unwrap.pieces]
        uvs = (unwrap.uvs + origins[:, None]) / np.array(self.sizes)[pages][:, None]
        return uvs * np.array(["page" in place for place in places])[unwrap.pieces, None, None], pages
