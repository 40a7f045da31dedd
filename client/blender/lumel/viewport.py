"""Draws the lit scene over Blender's own solid view, with its own shader, so no material is touched."""
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Color, Matrix

from .images import find_image
from .light import Light, Unwrap
from .materials import Look
from .nodes import Texture
from .pages import Pages, texture_from
from .reader import Placement
from .session import Session
from .units import LUX_PER_UNIT, Y_UP, Array, flip_v

# The lit surfaces are drawn this much nearer than Blender's: a share of their distance, or of the view's.
NEARER = 0.003
OUTLINE_PIXELS = 2

VERTEX_SOURCE = """
void main()
{
    gl_Position = transform * vec4(position, 1.0);
    page_texel = piece_texel + origin;
    texture_uv = uv;
    vertex_tint = mix(vec3(1.0), tint, albedo.a);
}
"""
FRAGMENT_SOURCE = """
vec3 texel_at(ivec2 place)
{
    return texelFetch(page, clamp(place, ivec2(0), textureSize(page, 0) - 1), 0).rgb;
}

void main()
{
    /* Python cannot choose a texture's filter. */
    ivec2 first = ivec2(floor(page_texel - 0.5));
    vec2 share = page_texel - 0.5 - vec2(first);
    vec3 light = mix(mix(texel_at(first), texel_at(first + ivec2(1, 0)), share.x),
                     mix(texel_at(first + ivec2(0, 1)), texel_at(first + ivec2(1, 1)), share.x), share.y);
    vec3 lit = albedo.rgb * vertex_tint * texture(albedo_image, texture_uv).rgb * light +
               emission.rgb * texture(emission_image, texture_uv).rgb;
    /* Linear up to the knee, and from there ever closer to white. */
    const float knee = 0.6;
    vec3 excess = max(lit - knee, vec3(0.0));
    color = vec4(min(lit, vec3(knee)) + excess * (1.0 - knee) / (excess + 1.0 - knee), 1.0);
}
"""


def _surface_shader() -> Any:
    between = gpu.types.GPUStageInterfaceInfo("lumel_surface")
    for kind, name in ("VEC2", "page_texel"), ("VEC2", "texture_uv"), ("VEC3", "vertex_tint"):
        between.smooth(kind, name)
    info = gpu.types.GPUShaderCreateInfo()
    attributes = [("VEC3", "position"), ("VEC2", "piece_texel"), ("VEC2", "uv"), ("VEC3", "tint")]
    for slot, (kind, name) in enumerate(attributes):
        info.vertex_in(slot, kind, name)
    for kind, name in ("MAT4", "transform"), ("VEC4", "albedo"), ("VEC4", "emission"), ("VEC2", "origin"):
        info.push_constant(kind, name)
    for slot, name in enumerate(["page", "albedo_image", "emission_image"]):
        info.sampler(slot, "FLOAT_2D", name)
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "color")
    info.vertex_source(VERTEX_SOURCE)
    info.fragment_source(FRAGMENT_SOURCE)
    return gpu.shader.create_from_info(info)


class Part(NamedTuple):
    """The triangles of a mesh that share a material slot and a piece of the unwrap."""
    slot: int
    piece: int
    batch: Any


def _texture_uvs(placement: Placement, look: Look, corners: Array) -> Array:
    """Where Blender would look up the material's first texture."""
    fields = look.fields.get("albedo_texture") or look.fields.get("emission_texture")
    uvs = placement.shape.array(f"uv{fields['uv_set']}", 2) if fields else None
    if uvs is None:
        return np.zeros((len(corners), 2))
    texture = look.textures[0]
    cosine, sine = math.cos(texture.rotation), math.sin(texture.rotation)
    turned: Array = (flip_v(uvs[corners]) * texture.scale) @ np.array([(cosine, sine), (-sine, cosine)])
    return turned + texture.location


def _parts_of(placement: Placement, unwrap: Unwrap, shader: Any) -> Iterator[Part]:
    shape = placement.shape
    positions, tints = shape.array("positions", 3), shape.array("colors", 3)
    assert positions is not None
    for slot in np.unique(shape.triangle_slots):
        for piece in np.unique(unwrap.pieces[shape.triangle_slots == slot]):
            chosen = (shape.triangle_slots == slot) & (unwrap.pieces == piece)
            corners = shape.triangles[chosen].ravel()
            arrays = {"position": positions[corners] @ Y_UP[:3, :3],
                      "piece_texel": unwrap.uvs[chosen].reshape(-1, 2),
                      "uv": _texture_uvs(placement, placement.looks[slot], corners),
                      "tint": np.ones((len(corners), 3)) if tints is None else tints[corners]}
            content = {name: np.ascontiguousarray(values, np.float32) for name, values in arrays.items()}
            yield Part(int(slot), int(piece), batch_for_shader(shader, "TRIS", content))


def _view_transform(view: Any) -> Any:
    nearer = (Matrix.Scale(1 - NEARER, 4) if view.is_perspective
              else Matrix.Translation((0, 0, NEARER * view.view_distance)))
    return view.window_matrix @ nearer @ view.view_matrix


def _shown_placements(context: Any, session: Session) -> Iterator[tuple[str, Placement]]:
    """With their owners' names. What is being edited, sculpted or painted is left to Blender."""
    hidden = {item.name_full for item in context.objects_in_mode or []} if context.mode != "OBJECT" else set()
    if context.space_data.local_view:
        hidden |= session.reader.owners.keys() - {item.name_full for item in context.visible_objects}
    for name, owner in session.reader.owners.items():
        for placement in owner.placements if name not in hidden else []:
            surface = session.light.surfaces.get(placement.id)
            if surface and len(surface[0].pieces) == len(placement.shape.triangle_slots):
                yield name, placement


class Viewport:
    """Holds what is on the GPU, so it is made and used only while Blender draws."""

    def __init__(self) -> None:
        self._shader = _surface_shader()
        self._pages = Pages()
        self._white = texture_from(np.ones((1, 1, 4)))
        self._parts: dict[Any, list[Part]] = {}
        self._drawn_parts: dict[Any, list[Part]] = {}  # in this frame
        self._images: dict[str, Any] = {}  # likewise

    def draw(self, context: Any, session: Session, is_lit: bool, is_exposure_automatic: bool) -> None:
        light = session.light
        self._pages.update(light)
        white = light.status.get("white") if is_exposure_automatic else None
        gain = 2 ** context.scene.view_settings.exposure * (LUX_PER_UNIT / white if white else 1)
        transform = _view_transform(context.region_data)
        overlay = context.space_data.overlay
        has_outlines = overlay.show_overlays and overlay.show_outline_selected
        selected = {item.name_full for item in context.selected_objects} if has_outlines else set()

        self._shader.bind()
        gpu.state.depth_test_set("LESS_EQUAL")
        shown = sorted(_shown_placements(context, session), key=lambda entry: entry[0] in selected)
        for name, placement in shown:
            if name in selected:
                self._draw_outline(context, name, placement, light)
            gpu.state.depth_mask_set(True)
            for look, batch in self._batches(placement, light, transform):
                self._paint(look if is_lit else None, gain)
                batch.draw(self._shader)
        gpu.state.depth_mask_set(False)
        gpu.state.depth_test_set("NONE")
        self._parts, self._drawn_parts, self._images = self._drawn_parts, {}, {}

    def _draw_outline(self, context: Any, name: str, placement: Placement, light: Light) -> None:
        """Blender's own outline has been drawn over by now."""
        theme, active = context.preferences.themes[0].view_3d, context.active_object
        color = theme.object_active if active and active.name_full == name else theme.object_selected
        self._paint(None, 0, Color(color[:]).from_srgb_to_scene_linear())
        gpu.state.depth_mask_set(False)
        x, y = 2 * OUTLINE_PIXELS / context.region.width, 2 * OUTLINE_PIXELS / context.region.height
        for shift in (x, 0, 0), (0, y, 0), (-x, 0, 0), (0, -y, 0):
            transform = Matrix.Translation(shift) @ _view_transform(context.region_data)
            for _, batch in self._batches(placement, light, transform):
                batch.draw(self._shader)

    def _batches(self, placement: Placement, light: Light, transform: Any) -> Iterator[tuple[Look, Any]]:
        """Each with the shader pointed at its place in the world and in the atlas."""
        unwrap, places = light.surfaces[placement.id]
        key = placement.shape.id, unwrap.key, tuple(tuple(look.textures) for look in placement.looks)
        if key not in self._parts:
            self._parts[key] = list(_parts_of(placement, unwrap, self._shader))
        self._drawn_parts[key] = self._parts[key]
        self._shader.uniform_float("transform", transform @ placement.matrix)
        for part in self._parts[key]:
            place = places[part.piece]
            if "page" not in place:
                continue
            self._shader.uniform_float("origin", (place["x"], place["y"]))
            self._shader.uniform_sampler("page", self._pages.textures[place["page"]])
            yield placement.looks[part.slot], part.batch

    def _paint(self, look: Look | None, gain: float, glow: Any = (0, 0, 0)) -> None:
        """With no look, as a white surface. The albedo's fourth number switches the vertices' colours on."""
        self._shader.uniform_float("albedo", (*look.albedo.color * gain, 1) if look else [gain] * 3 + [0])
        self._shader.uniform_float("emission", (*(look.emission.color * gain if look else glow), 0))
        self._shader.uniform_sampler("albedo_image", self._image(look.albedo.texture if look else None))
        self._shader.uniform_sampler("emission_image", self._image(look.emission.texture if look else None))

    def _image(self, texture: Texture | None) -> Any:
        if texture and texture.name not in self._images:
            image = find_image(texture.name)
            is_loaded = image and image.size[0] > 0
            self._images[texture.name] = gpu.texture.from_image(image) if is_loaded else self._white
        return self._images[texture.name] if texture else self._white
