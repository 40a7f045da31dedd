"""Writes the light into the file: a packed image for each page, and a UV map on each lit mesh."""
from dataclasses import dataclass, field
from typing import Any

import bmesh
import bpy
import numpy as np

from .light import Light
from .meshes import LIGHT_UV_MAP, Shape, gather
from .session import Session
from .units import Array, flip_v

IMAGE_NAME = "Lumel page {}"
PAGE_ATTRIBUTE = "lumel_page"
MOST_UV_MAPS = 8
SAME_UV = 1e-6


@dataclass
class Outcome:
    applied: int = 0
    split_faces: int = 0
    skipped: list[str] = field(default_factory=list)  # each with the cause and the remedy


def _write_image(number: int, texels: Array) -> None:
    """An earlier one's users, such as a material that the user made for it, get the new one."""
    name = IMAGE_NAME.format(number)
    image = bpy.data.images.new(name, texels.shape[1], texels.shape[0], float_buffer=True)
    image.pixels.foreach_set(np.ascontiguousarray(texels[::-1]).ravel())
    image.pack()
    image.use_fake_user = True
    earlier = bpy.data.images.get((name, None))
    if earlier != image:
        earlier.user_remap(image)
        bpy.data.images.remove(earlier)
        image.name = name


def _split_faces(mesh: Any, shape: Shape, torn: Array, uvs: Array, pages: Array) -> None:
    """Replaces faces by their triangles, which the unwrap has put in different charts."""
    starts = gather(mesh.polygons, "loop_start", 1, np.int32)
    editable = bmesh.new()
    editable.from_mesh(mesh)
    faces = list(editable.faces)
    uv_layer = editable.loops.layers.uv[LIGHT_UV_MAP]
    page_layer = editable.faces.layers.int.get(PAGE_ATTRIBUTE)
    for triangle in np.flatnonzero(np.isin(shape.triangle_faces, torn)):
        face = shape.triangle_faces[triangle]
        corners = [faces[face].loops[corner - starts[face]] for corner in shape.triangles[triangle]]
        vertices = [corner.vert for corner in corners]
        if len(set(vertices)) < 3 or editable.faces.get(vertices):
            continue
        part = editable.faces.new(vertices, faces[face])
        for loop, corner, uv in zip(part.loops, corners, uvs[triangle]):
            loop.copy_from(corner)
            loop[uv_layer].uv = uv
        if page_layer:
            part[page_layer] = int(pages[triangle])
    for face in torn:
        editable.faces.remove(faces[face])
    editable.to_mesh(mesh)
    editable.free()


def _write_uvs(mesh: Any, shape: Shape, uvs: Array, pages: Array) -> int:
    """Yields how many faces had to be split. Textures go on using the UV map that they used."""
    if not mesh.uv_layers:
        mesh.uv_layers.new().data.foreach_set("uv", np.zeros(2 * len(mesh.loops), np.float32))
    layer = mesh.uv_layers.get(LIGHT_UV_MAP) or mesh.uv_layers.new(name=LIGHT_UV_MAP)
    corner_uvs = np.zeros((len(mesh.loops), 2), np.float32)
    face_pages = np.zeros(len(mesh.polygons), np.int32)
    corner_uvs[shape.triangles], face_pages[shape.triangle_faces] = uvs, pages
    layer.data.foreach_set("uv", corner_uvs.ravel())
    if PAGE_ATTRIBUTE in mesh.attributes:
        mesh.attributes.remove(mesh.attributes[PAGE_ATTRIBUTE])
    if pages.min() != pages.max():
        mesh.attributes.new(PAGE_ATTRIBUTE, "INT", "FACE").data.foreach_set("value", face_pages)
    is_torn = (np.abs(corner_uvs[shape.triangles] - uvs) > SAME_UV).any((1, 2))
    torn = np.unique(shape.triangle_faces[is_torn | (face_pages[shape.triangle_faces] != pages)])
    if len(torn):
        _split_faces(mesh, shape, torn, uvs, pages)
    mesh.update()
    return len(torn)


def _has_faces_of(mesh: Any, shape: Shape) -> bool:
    return np.array_equal(gather(mesh.loops, "vertex_index", 1, np.int32), shape.corner_vertices)


def _obstacle(item: Any, shape: Shape, may_apply_modifiers: bool) -> str | None:
    if item.type != "MESH":
        return "is not a mesh; convert it"
    if item.library or item.override_library or item.data.library:
        return "is linked from another file; make it local"
    if LIGHT_UV_MAP not in item.data.uv_layers and len(item.data.uv_layers) >= MOST_UV_MAPS:
        return "has no room for another UV map; remove one"
    if not may_apply_modifiers and not _has_faces_of(item.data, shape):
        return "has modifiers that change its faces; tick Apply Modifiers"
    return None


def _apply_modifiers(items: list[Any], depsgraph: Any) -> None:
    """All are evaluated before any is changed, since one's modifiers may depend on another."""
    meshes = [bpy.data.meshes.new_from_object(item.evaluated_get(depsgraph), preserve_all_data_layers=True,
                                              depsgraph=depsgraph) for item in items]
    for item, mesh in zip(items, meshes):
        item.data = mesh
        item.modifiers.clear()


def _apply_to(item: Any, shape: Shape, light: Light) -> int:
    """Each object has a place of its own in the atlas, and so needs a mesh of its own."""
    if item.data.users - item.data.use_fake_user > 1:
        item.data = item.data.copy()
    uvs, pages = light.atlas_uvs(item.name_full)
    # As in a bake folder, so that the same loaders read a glTF export of this file.
    item["lumel_lightmap"] = {"page": int(pages[0]), "scale": [1.0, 1.0], "offset": [0.0, 0.0]}
    return _write_uvs(item.data, shape, flip_v(uvs), pages)


def apply_light(session: Session, depsgraph: Any, may_apply_modifiers: bool) -> Outcome:
    """The session's light must be that of the scene as it is."""
    outcome, light = Outcome(), session.light
    objects = {item.name_full: item for item in bpy.data.objects}
    targets = []
    for name, owner in session.reader.owners.items():
        for placement in (each for each in owner.placements if each.id in light.surfaces):
            obstacle = ("has instances; make them real" if placement.id != name
                        else _obstacle(objects[name], placement.shape, may_apply_modifiers))
            if not obstacle:
                targets.append((objects[name], placement.shape))
            elif f'"{name}" {obstacle}' not in outcome.skipped[-1:]:
                outcome.skipped.append(f'"{name}" {obstacle}')
    _apply_modifiers([item for item, shape in targets if not _has_faces_of(item.data, shape)], depsgraph)
    for item, shape in targets:
        outcome.split_faces += _apply_to(item, shape, light)
        outcome.applied += 1
    for number in range(len(light.sizes)):
        _write_image(number, light.page(number))
    return outcome
