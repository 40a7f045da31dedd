"""Has Cycles draw a world that is more than a colour or an image, such as a Sky Texture. That happens in a
second Blender, so this one goes on, and its file is not touched."""
import json
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .images import in_background
from .link import Items
from .units import LUMENS_PER_WATT, y_up

IMAGE_ID = "(world)"
RENDER_SECONDS = 600
# These members of a node change no colour.
LAYOUT_MEMBERS = set(bpy.types.Node.bl_rna.properties.keys()) - {"mute", "inputs", "outputs"}


def _values(struct: Any, ignored: set[str]) -> Iterator[Any]:
    """All that a node or one of its parts holds, such as a ramp and its stops."""
    for member in struct.bl_rna.properties:
        value: Any = None if member.identifier in ignored else getattr(struct, member.identifier)
        if isinstance(value, bpy.types.NodeTree):
            yield from _tree_values(value)
        elif isinstance(value, bpy.types.ID):
            yield value.name_full, getattr(value, "filepath", "")
        elif member.identifier in ("inputs", "outputs"):
            yield [np.ravel(getattr(socket, "default_value", 0)).tolist() for socket in value or []]
        elif value is not None and member.type in ("POINTER", "COLLECTION"):
            for part in value if member.type == "COLLECTION" else [value]:
                yield from _values(part, {"rna_type", "select"})
        else:
            yield np.ravel(value).tolist() if getattr(member, "is_array", False) else value


def _tree_values(tree: Any) -> Iterator[Any]:
    for node in tree.nodes:
        yield from _values(node, LAYOUT_MEMBERS | {"interface", "paired_output"})
    for link in tree.links:
        yield link.from_socket.path_from_id(), link.to_socket.path_from_id(), link.is_muted


def _render(program: str, scratch: "tempfile.TemporaryDirectory[str]") -> Items | str:
    """The items that stand for the world, or else the cause of the failure."""
    with scratch as folder:
        try:
            done = subprocess.run([program, "--background", "--factory-startup", "--python-exit-code", "1",
                                   "--python", str(Path(__file__).with_name("sky_render.py")), "--", folder],
                                  stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
                                  timeout=RENDER_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
        if done.returncode != 0:
            return f"Blender ended with status {done.returncode}"
        pixels, suns = np.load(Path(folder, "sky.npy")), json.loads(Path(folder, "suns.json").read_text())
    image = {"width": pixels.shape[1], "height": pixels.shape[0], "format": "linear",
             "pixels": pixels[::-1].astype("<f4").tobytes()}
    items: Items = {("image", IMAGE_ID): image,
                    ("environment", None): {"image": IMAGE_ID, "intensity": LUMENS_PER_WATT}}
    for number, sun in enumerate(suns):
        items["light", f"{IMAGE_ID}/sun-{number}"] = {
            "type": "sun", "direction": y_up(-np.array(sun["towards"])).tolist(), "angle": sun["angle"],
            "color": sun["irradiance"], "intensity": LUMENS_PER_WATT}
    return items


class SkyRenderer:
    """Renders one world at a time, and keeps the last."""

    def __init__(self) -> None:
        self._subject: list[Any] = []
        self._outcome: Future[Items | str] | None = None

    def advance(self, world: Any) -> Items | str | None:
        """None until the world as it is has been rendered. Then its items, or the cause of a failure."""
        if self._outcome and not self._outcome.done():
            return None
        subject = list(_tree_values(world.node_tree))
        if self._outcome and subject == self._subject:
            return self._outcome.result()
        scratch = tempfile.TemporaryDirectory(prefix="lumel-sky-")
        bpy.data.libraries.write(str(Path(scratch.name, "world.blend")), {world}, path_remap="ABSOLUTE")
        self._subject, self._outcome = subject, in_background(_render, bpy.app.binary_path, scratch)
        return None
