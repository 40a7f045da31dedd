"""Writes the light into the file: a packed image for each page, and a UV map on each lit mesh. All is
prepared on copies first, so a failure leaves the file as it was."""
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bmesh
import bpy
import numpy as np

from .light import Light
from .meshes import LIGHT_UV_MAP, Shape, corner_normals, gather
from .session import Session
from .units import Array, flip_v

IMAGE_NAME = "Lumel page {}"
PAGE_ATTRIBUTE = "lumel_page"
NORMAL_ATTRIBUTE = "lumel_normal"  # It exists only while faces are split.
MOST_UV_MAPS = 8
SAME_UV = 1e-6


@dataclass
class Outcome:
    applied: int
    split_faces: int
    skipped: list[str]  # each with the cause and the remedy


class Unchanged(Exception):
    """Applying failed, and changed nothing."""


def _fill_image(image: Any, texels: Array) -> None:
    image.pixels.foreach_set(np.ascontiguousarray(texels[::-1]).ravel())
    image.pack()


def _replace(blocks: Any, earlier: Any, block: Any) -> None:
    """The new data-block takes the earlier one's name and users, such as a material made for an image."""
    name, block.use_fake_user = earlier.name, earlier.use_fake_user
    earlier.user_remap(block)
    blocks.remove(earlier)
    block.name = name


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
        for place, corner in enumerate(corners):
            part.loops[place].copy_from(corner)  # From Blender 4.3 this ends the life of the loop's handle.
            part.loops[place][uv_layer].uv = uvs[triangle, place]
        if page_layer:
            part[page_layer] = int(pages[triangle])
    for face in torn:
        editable.faces.remove(faces[face])
    editable.to_mesh(mesh)
    editable.free()


def _split_keeping_normals(mesh: Any, shape: Shape, torn: Array, uvs: Array, pages: Array) -> None:
    """A custom normal is stored relative to the faces around it, so it would turn when they change."""
    has_normals = mesh.has_custom_normals
    if has_normals:
        normals = corner_normals(mesh).ravel()
        mesh.attributes.new(NORMAL_ATTRIBUTE, "FLOAT_VECTOR", "CORNER").data.foreach_set("vector", normals)
    _split_faces(mesh, shape, torn, uvs, pages)
    if has_normals:
        mesh.normals_split_custom_set(gather(mesh.attributes[NORMAL_ATTRIBUTE].data, "vector", 3))
        mesh.attributes.remove(mesh.attributes[NORMAL_ATTRIBUTE])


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
        _split_keeping_normals(mesh, shape, torn, uvs, pages)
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


def _targets(session: Session, may_apply_modifiers: bool, skipped: list[str]) -> list[tuple[Any, Shape]]:
    objects = {item.name_full: item for item in bpy.data.objects}
    targets = []
    for name, owner in session.reader.owners.items():
        for placement in (each for each in owner.placements if each.id in session.light.surfaces):
            obstacle = ("has instances; make them real" if placement.id != name
                        else _obstacle(objects[name], placement.shape, may_apply_modifiers))
            if not obstacle:
                targets.append((objects[name], placement.shape))
            elif f'"{name}" {obstacle}' not in skipped[-1:]:
                skipped.append(f'"{name}" {obstacle}')
    return targets


@dataclass
class Draft:
    """An object's next mesh. Each has a place of its own in the atlas, and so needs a mesh of its own."""
    item: Any
    mesh: Any
    has_modifiers_applied: bool
    page: int
    split_faces: int


def _draft_mesh(item: Any, shape: Shape, light: Light, depsgraph: Any, undo: ExitStack) -> Draft:
    is_evaluated = not _has_faces_of(item.data, shape)
    mesh = (bpy.data.meshes.new_from_object(item.evaluated_get(depsgraph), preserve_all_data_layers=True,
                                            depsgraph=depsgraph) if is_evaluated else item.data.copy())
    undo.callback(bpy.data.meshes.remove, mesh)
    uvs, pages = light.atlas_uvs(item.name_full)
    return Draft(item, mesh, is_evaluated, int(pages[0]), _write_uvs(mesh, shape, flip_v(uvs), pages))


def _draft_image(number: int, light: Light, undo: ExitStack) -> Any:
    image = bpy.data.images.new(IMAGE_NAME.format(number), *light.sizes[number], float_buffer=True)
    undo.callback(bpy.data.images.remove, image)
    _fill_image(image, light.page(number))
    return image


def _adopt_mesh(draft: Draft) -> None:
    item, earlier = draft.item, draft.item.data
    if earlier.users - earlier.use_fake_user > 1 or draft.has_modifiers_applied:
        item.data = draft.mesh
    else:
        _replace(bpy.data.meshes, earlier, draft.mesh)
    if draft.has_modifiers_applied:
        item.modifiers.clear()
    # As in a bake folder, so that the same loaders read a glTF export of this file.
    item["lumel_lightmap"] = {"page": draft.page, "scale": [1.0, 1.0], "offset": [0.0, 0.0]}


def _adopt_image(number: int, image: Any) -> None:
    earlier = bpy.data.images.get((IMAGE_NAME.format(number), None))
    if earlier != image:
        _replace(bpy.data.images, earlier, image)
    image.use_fake_user = True


def apply_light(session: Session, depsgraph: Any, may_apply_modifiers: bool) -> Outcome:
    """The session's light must be that of the scene as it is. Raises Unchanged if it cannot be applied."""
    skipped: list[str] = []
    light = session.light
    try:
        with ExitStack() as undo:
            drafts = [_draft_mesh(item, shape, light, depsgraph, undo)
                      for item, shape in _targets(session, may_apply_modifiers, skipped)]
            images = [_draft_image(number, light, undo) for number in range(len(light.sizes))]
            undo.pop_all()
    except Exception as error:
        raise Unchanged(error) from error
    for draft in drafts:
        _adopt_mesh(draft)
    for number, image in enumerate(images):
        _adopt_image(number, image)
    return Outcome(len(drafts), sum(draft.split_faces for draft in drafts), skipped)
