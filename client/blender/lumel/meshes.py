"""Blender's evaluated meshes as the protocol's. Each corner of a face becomes a vertex."""
import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .units import Array, flip_v, y_up

LIGHT_UV_MAP = "Lumel"  # what applying writes; never sent, or applying would change the scene


@dataclass(frozen=True)
class Shape:
    """A mesh as it is sent, and where its corners and triangles came from in Blender."""
    id: str  # from the content, so that equal meshes are sent once
    fields: dict[str, bytes]
    corner_vertices: Array
    triangle_faces: Array
    triangle_slots: Array

    def array(self, name: str, width: int) -> Array | None:
        return np.frombuffer(self.fields[name], "<f4").reshape(-1, width) if name in self.fields else None

    @property
    def triangles(self) -> Array:
        """Three corners each, in the daemon's order."""
        return np.frombuffer(self.fields["indices"], "<i4").reshape(-1, 3)


def gather(collection: Any, name: str, width: int, dtype: Any = np.float32) -> Array:
    values = np.empty(len(collection) * width, dtype)
    collection.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values


def uv_maps(mesh: Any) -> list[Any]:
    """The one that textures use by default, then the others."""
    return sorted((layer for layer in mesh.uv_layers if layer.name != LIGHT_UV_MAP),
                  key=lambda layer: not layer.active_render)


def corner_normals(mesh: Any) -> Array:
    if hasattr(mesh, "calc_normals_split"):  # before Blender 4.1
        mesh.calc_normals_split()
        return gather(mesh.loops, "normal", 3)
    return gather(mesh.corner_normals, "vector", 3)


def _color_attribute(mesh: Any, name: str) -> Any:
    """With no name, it is the one that renders, and not the one that is being painted."""
    layers = mesh.color_attributes
    if name:
        return layers.get(name)
    return layers[layers.render_color_index] if 0 <= layers.render_color_index < len(layers) else None


def _colors(mesh: Any, attributes: tuple[str | None, ...], shape: Shape, triangles: Array) -> Array:
    """White, except on faces whose material reads a colour attribute. A missing one is black in Cycles."""
    colors = np.ones((len(mesh.loops), 3), np.float32)
    for slot, name in enumerate(attributes):
        if name is None:
            continue
        layer = _color_attribute(mesh, name)
        corners = triangles[shape.triangle_slots == slot].ravel()
        places = shape.corner_vertices[corners] if layer and layer.domain == "POINT" else corners
        colors[corners] = gather(layer.data, "color", 4)[places, :3].clip(0) if layer else 0
    return colors


def read_mesh(mesh: Any, attributes: tuple[str | None, ...]) -> Shape:
    """`attributes` has, for each material slot, the colour attribute that it reads, as a Paint names it."""
    mesh.calc_loop_triangles()
    faces = np.repeat(np.arange(len(mesh.polygons)), gather(mesh.polygons, "loop_total", 1, np.int32) - 2)
    slots = gather(mesh.polygons, "material_index", 1, np.int32)[faces].clip(0, len(attributes) - 1)
    order = np.argsort(slots, kind="stable")
    triangles = gather(mesh.loop_triangles, "loops", 3, np.int32)[order]
    shape = Shape("", {}, gather(mesh.loops, "vertex_index", 1, np.int32), faces[order], slots[order])

    arrays = {"positions": y_up(gather(mesh.vertices, "co", 3))[shape.corner_vertices],
              "normals": y_up(corner_normals(mesh))}
    for name, layer in zip(("uv0", "uv1"), uv_maps(mesh)):
        uvs = gather(layer.data, "uv", 2)
        if uvs.any():
            arrays[name] = flip_v(uvs)
    if any(name is not None for name in attributes):
        arrays["colors"] = _colors(mesh, attributes, shape, triangles)
    fields = {name: np.nan_to_num(values, posinf=0, neginf=0).astype("<f4").tobytes()
              for name, values in arrays.items()}
    used, starts, counts = np.unique(shape.triangle_slots, return_index=True, return_counts=True)
    fields["parts"] = np.stack([3 * starts, 3 * counts, used], 1).astype("<u4").tobytes()
    fields["indices"] = triangles.astype("<u4").tobytes()

    digest = hashlib.sha256()
    for name, data in fields.items():
        digest.update(f"{name} {len(data)}".encode())
        digest.update(data)
    return replace(shape, id=f"mesh-{digest.hexdigest()[:16]}", fields=fields)
