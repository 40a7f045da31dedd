"""Blender's materials and worlds as the protocol's materials and environments. They are only ever read."""
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .nodes import CLEAR, DIFFUSE, EMISSION, GLASS, Paint, Shader, Texture, plain, tree_of
from .properties import custom_fields
from .units import LUMENS_PER_WATT

DEFAULT_ALBEDO = 0.8  # of Cycles, for a face with no material
WRAPS = {"REPEAT": "repeat", "MIRROR": "mirror"}


@dataclass
class Look:
    """A material or a world. The paints are in Blender's units."""
    fields: dict[str, Any]
    albedo: Paint
    emission: Paint
    warnings: list[str] = field(default_factory=list)

    @property
    def textures(self) -> list[Texture]:
        return [paint.texture for paint in (self.albedo, self.emission) if paint.texture]


def guess_warnings(owner: str, shader: Shader) -> list[str]:
    return [f'{owner}: the node "{name}" is only guessed at; bake it to an image'
            for name in sorted(shader.guesses)]


def _texture_fields(texture: Texture, second_uv_map: str | None) -> dict[str, Any]:
    """The offset follows from flipping V before and after Blender's mapping."""
    (x, y), height, wrap = texture.location, texture.scale[1], WRAPS.get(texture.extension, "clamp")
    return {"image": texture.name, "uv_set": int(texture.uv_map == second_uv_map),
            "offset": [x - height * math.sin(texture.rotation), 1 - y - height * math.cos(texture.rotation)],
            "scale": texture.scale, "rotation": texture.rotation, "wrap_s": wrap, "wrap_t": wrap}


def _shaded_look(material: Any) -> Look:
    shader, title = Shader(material.node_tree), f'Material "{material.name}"'
    alpha = min(max(1 - shader.paint(CLEAR).level, 0), 1)
    solid = 1 / alpha if alpha else 0
    look = Look({}, shader.paint(DIFFUSE, GLASS).scaled(solid), shader.paint(EMISSION).scaled(solid),
                guess_warnings(title, shader))
    if shader.weight(GLASS):
        look.fields["transmission"] = shader.weight(GLASS) / shader.weight(DIFFUSE, GLASS)
    is_cut = shader.cutout and look.albedo.texture and shader.cutout.name == look.albedo.texture.name
    if is_cut or alpha < 1:
        look.fields |= {"alpha_mode": "blend", "alpha": alpha}
    if shader.cutout and not is_cut:
        look.warnings.append(f'{title} counts as opaque; put its alpha in the image of its colour')
    if look.emission.attribute is not None and look.emission.level > 0:
        look.warnings.append(f"{title} glows without its colour attribute; bake that to an image")
    return look


def read_material(material: Any, second_uv_map: str | None) -> Look:
    """`material` may be None. Cycles shades both sides of every face."""
    if tree_of(material):
        look = _shaded_look(material)
    else:
        look = Look({}, plain(material.diffuse_color if material else DEFAULT_ALBEDO), plain(0))
    look.fields |= {"albedo": look.albedo.color.clip(0, 1).tolist(), "double_sided": True,
                    "emission": (look.emission.color * LUMENS_PER_WATT).tolist()}
    for name, paint in ("albedo_texture", look.albedo), ("emission_texture", look.emission):
        if paint.texture:
            look.fields[name] = _texture_fields(paint.texture, second_uv_map)
    look.fields |= custom_fields(material) if material else {}
    return look


def read_world(world: Any) -> Look:
    """It has warnings if it is more than a colour or an image, which Cycles must then draw."""
    is_seen = world and getattr(getattr(world, "cycles_visibility", None), "diffuse", True)
    look = Look({}, plain(0), plain(world.color if is_seen else 0))
    if is_seen and tree_of(world):
        shader = Shader(world.node_tree)
        look.emission, look.warnings = shader.paint(EMISSION), guess_warnings("The world", shader)
        lobes = [lobe.paint for lobe in shader.lobes if lobe.paint.level > 0]
        if any(paint.texture and (len(lobes) > 1 or np.ptp(paint.color) > 0) for paint in lobes):
            look.warnings.append("The world: what is mixed with its image is left out; bake it to one image")
    sky = look.emission
    if sky.texture:  # Blender turns the look-up, and Lumel the sky
        look.fields = {"image": sky.texture.name, "intensity": sky.level * LUMENS_PER_WATT,
                       "rotation": -sky.texture.rotation}
    else:
        look.fields = {"color": (sky.color * LUMENS_PER_WATT).tolist()}
    return look
