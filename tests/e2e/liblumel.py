"""lumel.h through ctypes, and an editor that draws from it."""
import ctypes
import json
import time
from ctypes import byref, c_bool, c_char, c_char_p, c_float, c_int, c_size_t, c_uint32, c_uint64, c_void_p

import numpy as np

from programs import BUILD, TIMEOUT
from wire import TILE

OK, INVALID, NOT_FOUND, LIMIT, IO, DEVICE, UNREACHABLE, CONFLICT = range(8)
NONE, PREVIEW, FINAL = range(3)


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


def words(names):
    return dict.fromkeys(names.split(), c_uint32)


Error = structure(status=c_int, message=c_char * 512)
Definition = structure(url=c_char_p, scene=c_char_p, create=c_bool, least_quality=c_int)
Rectangle = structure(**words("page layer x y width height"), texels=c_void_p, scale=c_float)
Surface = structure(id=c_char_p, **words("piece_count triangle_count"), pieces=c_void_p, uvs=c_void_p)
Tile = structure(**words("page x y width height"), texels=c_void_p, scale=c_float)
RESULTS = {
    "transaction_create": c_void_p,
    "get_progress": structure(pending=c_uint32, acknowledged=c_uint64, version=c_uint64, quality=c_int,
                              fraction=c_float, paused=c_bool, rays=c_uint64, tiles=c_uint64, bytes=c_uint64),
    "take_changes": structure(layout=c_bool, probes=c_bool, rectangles=ctypes.POINTER(Rectangle),
                              count=c_size_t),
    "get_page": structure(**words("width height"), group=c_char_p),
    "get_surface": c_bool,
    "get_backs": structure(count=c_uint32, triangles=c_void_p, pieces=c_void_p, uvs=c_void_p),
    "get_piece": structure(**words("page x y width height")),
    "get_scene_version": c_uint64,
    "get_style_name": c_char_p,
    "get_white": c_float,
    "composite": structure(tiles=ctypes.POINTER(Tile), count=c_size_t, grids=c_void_p, grid_count=c_size_t),
    **dict.fromkeys(["get_probes", "compositor_create", "compositor_probes"], c_void_p),
    **dict.fromkeys(["read_probes", "feed_compositor", "compositor_set_level"], c_bool),
}


def call(name, *arguments):
    """Calls lumel_NAME. Strings are encoded, and arrays are passed by address."""
    def convert(value):
        if isinstance(value, np.ndarray):
            return value.ctypes
        return value.encode() if isinstance(value, str) else value

    function = getattr(ctypes.CDLL(BUILD / "lib/liblumel.so"), f"lumel_{name}")
    function.restype = RESULTS.get(name, c_int)
    return function(*map(convert, arguments))


def transaction(*edits):
    handle = c_void_p(call("transaction_create"))
    assert call("edit_json", handle, json.dumps(edits), None) == OK
    return handle


class Editor:
    """A session, with a texture for each page that only the session's changes ever write to."""

    def __init__(self, url, name, create=True):
        self.session, self.error = c_void_p(), Error()
        self.textures, self.failures = [], []
        definition = Definition(url.encode(), name.encode(), create)
        self.status = call("open", byref(definition), byref(self.session), byref(self.error))

    def __enter__(self):
        assert self.status == OK, self.error.message
        return self

    def __exit__(self, *_):
        self.call("close")

    def call(self, name, *arguments):
        return call(name, self.session, *arguments)

    def submit(self, *edits):
        self.call("submit", transaction(*edits))

    def note(self, status):
        if status != OK:
            self.failures.append((status, self.error.message.decode()))

    def resize_textures(self):
        pages = [self.call("get_page", page) for page in range(self.call("get_page_count"))]
        kept = {(page, texture.shape): texture for page, texture in enumerate(self.textures)}
        shapes = [(page.height, page.width, 4) for page in pages]
        self.textures = [kept.get(key, np.zeros(key[1], np.float32)) for key in enumerate(shapes)]

    def upload(self, part):
        halves = np.frombuffer(ctypes.string_at(part.texels, TILE * TILE * 8), "f2")
        self.textures[part.page][part.y:part.y + part.height, part.x:part.x + part.width] = (
            halves.reshape(TILE, TILE, 4)[:part.height, :part.width] * np.float64([part.scale] * 3 + [1]))

    def draw(self):
        changes = self.call("take_changes")
        if changes.layout:
            self.resize_textures()
        for part in changes.rectangles[:changes.count]:
            self.upload(part)

    def wait(self, quality=FINAL):
        self.note(self.call("wait", quality, byref(self.error)))
        self.draw()

    def run_until(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            assert time.monotonic() < deadline, self.failures
            time.sleep(0.002)
            self.note(self.call("update", byref(self.error)))
            self.draw()

    def holds(self, quality=FINAL):
        now = self.call("get_progress")
        return not now.pending and now.version >= now.acknowledged and now.quality >= quality
