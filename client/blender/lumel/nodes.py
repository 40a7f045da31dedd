"""Reduces a tree of shader nodes to the few terms that diffuse light depends on."""
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import bpy
import numpy as np

from .blackbody import blackbody_color
from .units import Array

DIFFUSE, GLASS, CLEAR, EMISSION = "diffuse", "glass", "clear", "emission"
SIMPLE_SHADERS = {"BSDF_DIFFUSE": DIFFUSE, "BSDF_GLOSSY": DIFFUSE, "BSDF_ANISOTROPIC": DIFFUSE,
                  "BSDF_METALLIC": DIFFUSE, "BSDF_TOON": DIFFUSE, "SUBSURFACE_SCATTERING": DIFFUSE,
                  "BSDF_GLASS": GLASS, "BSDF_REFRACTION": GLASS, "BSDF_TRANSPARENT": CLEAR}
LIGHT_CARRYING_RAYS = {"Is Diffuse Ray", "Is Shadow Ray"}
UNKNOWN_GREY = 0.5


@dataclass(frozen=True)
class Texture:
    """An image, looked up at `location + rotated(scale * coordinate)`."""
    name: str  # the image's
    extension: str = "REPEAT"
    uv_map: str = ""
    location: tuple[float, float] = (0, 0)
    rotation: float = 0
    scale: tuple[float, float] = (1, 1)


@dataclass(frozen=True)
class Paint:
    """The product of a colour, a texture and a mesh's colour attribute."""
    color: Array
    texture: Texture | None = None
    attribute: str | None = None  # "" is the one that the mesh renders by default
    cutout: Texture | None = None  # whose alpha is one more factor

    def times(self, other: "Paint") -> "Paint":
        return Paint(self.color * other.color, self.texture or other.texture,
                     other.attribute if self.attribute is None else self.attribute,
                     self.cutout or other.cutout)

    def scaled(self, factor: float) -> "Paint":
        return replace(self, color=self.color * factor)

    @property
    def varies(self) -> bool:
        return bool(self.texture) or self.attribute is not None

    @property
    def level(self) -> float:
        return float(self.color.mean())


def plain(value: Any) -> Paint:
    return Paint(np.full(3, value, float) if isinstance(value, (int, float)) else np.array(value[:3], float))


class Lobe(NamedTuple):
    kind: str
    weight: float
    paint: Paint


class Source(NamedTuple):
    """The output that feeds an input; or, with no node, the socket that holds its value."""
    node: Any
    socket: Any
    groups: tuple[Any, ...]  # the group nodes that it is inside, outermost first

    def input(self, *names: str | int) -> "Source":
        """What feeds the first of these inputs that the node has, counting only those in use."""
        sockets = [socket for socket in self.node.inputs if socket.enabled]
        found = [socket for name in names for place, socket in enumerate(sockets)
                 if name in (place, socket.name)]
        return trace(found[0], self.groups)


def tree_of(owner: Any) -> Any:
    """The nodes that shade a material, a light or a world, or None. From Blender 5.1 they have no switch."""
    return owner.node_tree if owner and (bpy.app.version >= (5, 1) or owner.use_nodes) else None


def _twin(sockets: Any, socket: Any) -> Any:
    return next((twin for twin in sockets if twin.identifier == socket.identifier), None)


def trace(socket: Any, groups: tuple[Any, ...] = ()) -> Source:
    """Follows an input's link through reroutes, muted nodes and groups."""
    link = next((link for link in socket.links if link.is_valid and not link.is_muted), None)
    if not link:
        return Source(None, socket, groups)
    node, output = link.from_node, link.from_socket
    if node.mute:
        onward = next((inner.from_socket for inner in node.internal_links if inner.to_socket == output), None)
    elif node.type == "REROUTE":
        onward = node.inputs[0]
    elif node.type == "GROUP" and node.node_tree:
        exits = [inner for inner in node.node_tree.nodes
                 if inner.type == "GROUP_OUTPUT" and inner.is_active_output]
        onward, groups = _twin(exits[0].inputs if exits else [], output), groups + (node,)
    elif node.type == "GROUP_INPUT" and groups:
        onward, groups = _twin(groups[-1].inputs, output), groups[:-1]
    else:
        return Source(node, output, groups)
    return trace(onward, groups) if onward else Source(None, socket, groups)


def _texture_of(source: Source) -> Texture:
    texture = Texture(source.node.image.name_full, getattr(source.node, "extension", "REPEAT"))
    vector = source.input("Vector")
    if vector.node and vector.node.type == "MAPPING" and vector.node.vector_type == "POINT":
        location, rotation, scale = (vector.node.inputs[name].default_value
                                     for name in ("Location", "Rotation", "Scale"))
        texture = replace(texture, location=location[:2], rotation=rotation[2], scale=scale[:2])
        vector = vector.input("Vector")
    return replace(texture, uv_map=getattr(vector.node, "uv_map", ""))


def _is_only_turned(source: Source) -> bool:
    """Whether an Environment Texture is looked up as Lumel's sky is, at most turned about the vertical."""
    vector = source.input("Vector")
    if vector.node and vector.node.type == "MAPPING" and vector.node.vector_type == "POINT":
        location, rotation, scale = (vector.input(name) for name in ("Location", "Rotation", "Scale"))
        if location.node or rotation.node or scale.node or any(location.socket.default_value):
            return False
        if any(rotation.socket.default_value[:2]) or scale.socket.default_value[:] != (1, 1, 1):
            return False
        vector = vector.input("Vector")
    is_direction = not vector.node or vector.socket.name == "Generated"
    return bool(is_direction and source.node.projection == "EQUIRECTANGULAR")


class Shader:
    """The lobes of a material, a light or a world, and the names of the nodes that were guessed at."""

    def __init__(self, tree: Any) -> None:
        self.guesses: set[str] = set()
        self.cutout: Texture | None = None
        output = tree.get_output_node("CYCLES")
        self.lobes = list(self._lobes(trace(output.inputs["Surface"]), 1)) if output else []

    def weight(self, *kinds: str) -> float:
        return sum(lobe.weight for lobe in self.lobes if lobe.kind in kinds)

    def paint(self, *kinds: str) -> Paint:
        """The weighted sum of those lobes, with the strongest one's texture."""
        paints = [lobe.paint.scaled(lobe.weight) for lobe in self.lobes if lobe.kind in kinds]
        strongest = max(paints, key=lambda paint: paint.level, default=plain(0))
        return replace(strongest, color=sum((paint.color for paint in paints), np.zeros(3)).clip(0))

    def _lobes(self, source: Source, weight: float) -> Iterator[Lobe]:
        kind = source.node.type if source.node else None
        if not kind or weight <= 0:
            return
        if kind in SIMPLE_SHADERS:
            yield Lobe(SIMPLE_SHADERS[kind], weight, self._paint(source.input(0)))
        elif kind in ("EMISSION", "BACKGROUND"):
            yield Lobe(EMISSION, weight, self._paint(source.input(0)).times(self._paint(source.input(1))))
        elif kind == "BSDF_PRINCIPLED":
            yield from self._principled(source, weight)
        elif kind == "ADD_SHADER":
            yield from self._lobes(source.input(0), weight)
            yield from self._lobes(source.input(1), weight)
        elif kind == "MIX_SHADER":
            share = self._share(source.input(0))
            yield from self._lobes(source.input(1), weight * (1 - share))
            yield from self._lobes(source.input(2), weight * share)
        elif source.socket.type != "SHADER":  # a colour on its own glows
            yield Lobe(EMISSION, weight, self._paint(source))
        else:
            self.guesses.add(source.node.name)

    def _principled(self, source: Source, weight: float) -> Iterator[Lobe]:
        """Blender 4 renamed two of the inputs."""
        alpha = self._share(source.input("Alpha"))
        glass = self._share(source.input("Transmission Weight", "Transmission"))
        base = self._paint(source.input("Base Color"))
        glow = self._paint(source.input("Emission Color", "Emission"))
        yield Lobe(CLEAR, weight * (1 - alpha), plain(1))
        yield Lobe(DIFFUSE, weight * alpha * (1 - glass), base)
        yield Lobe(GLASS, weight * alpha * glass, base)
        yield Lobe(EMISSION, weight * alpha, glow.times(self._paint(source.input("Emission Strength"))))

    def _share(self, source: Source) -> float:
        paint = self._paint(source)
        self.cutout = self.cutout or paint.cutout
        if paint.varies:
            self.guesses.add(source.node.name)
            paint = paint.scaled(UNKNOWN_GREY)
        return min(max(paint.level, 0), 1)

    def _paint(self, source: Source) -> Paint:
        node = source.node
        if not node or node.type in ("RGB", "VALUE"):
            return plain(getattr(source.socket, "default_value", 0))
        if node.type in ("TEX_IMAGE", "TEX_ENVIRONMENT") and node.image:
            if node.type == "TEX_ENVIRONMENT" and not _is_only_turned(source):
                self.guesses.add(node.name)
            role = "cutout" if source.socket.name == "Alpha" else "texture"
            return replace(plain(1), **{role: _texture_of(source)})
        if node.type == "VERTEX_COLOR":
            return replace(plain(1), attribute=None if source.socket.name == "Alpha" else node.layer_name)
        if node.type == "BLACKBODY":
            kelvins = self._paint(source.input(0))
            if kelvins.varies:
                self.guesses.add(node.name)
            return Paint(blackbody_color(kelvins.level))
        if node.type == "LIGHT_PATH":
            return plain(source.socket.name in LIGHT_CARRYING_RAYS)
        if node.type == "MATH" and node.operation == "MULTIPLY":
            return self._paint(source.input(0)).times(self._paint(source.input(1)))
        if node.type in ("MIX", "MIX_RGB") and node.blend_type in ("MIX", "MULTIPLY"):
            return self._mix(source)
        return self._guess(source)

    def _mix(self, source: Source) -> Paint:
        share = self._share(source.input(0))
        first, second = self._paint(source.input(1)), self._paint(source.input(2))
        if source.node.blend_type == "MULTIPLY":
            if share > 0 and first.texture and second.texture:
                self.guesses.add(source.node.name)
            second = first.times(second)
        if 0 < share < 1 and (first.texture, first.attribute) != (second.texture, second.attribute):
            self.guesses.add(source.node.name)
        color = first.color * (1 - share) + second.color * share
        return replace(second if share >= 0.5 else first, color=color)

    def _guess(self, source: Source) -> Paint:
        """A node that adjusts a colour is passed over. One that makes a pattern counts as grey."""
        self.guesses.add(source.node.name)
        inputs = [trace(socket, source.groups) for socket in source.node.inputs
                  if socket.enabled and socket.type == source.socket.type]
        if source.node.type.startswith("TEX_") or not inputs:
            return plain(UNKNOWN_GREY)
        return self._paint(max(inputs, key=lambda each: bool(each.node)))
