"""Describes Blender's scene as items of the protocol. It remembers what it has read until Blender reports a
change, and reads a little at a time, so that the interface stays live."""
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from .images import MISSING_IMAGE, SKY_SIDE, TEXTURE_SIDE, find_image, read_image
from .lamps import is_portal, read_lamp
from .link import Items, Key
from .materials import Look, read_material, read_world
from .meshes import Shape, read_mesh, uv_maps
from .properties import custom_fields
from .sky import SkyRenderer
from .units import Y_UP, Array
from .visibility import Rays, rays_of, rendered_objects, stand_in, unrendered_members

SLICE_SECONDS = 0.01
MOST_MESH_BYTES = 63 << 20  # a mesh must fit one message
NO_INSTANCE = 2 ** 31 - 1  # pads a persistent id
NO_MATERIAL = "(no material)"
SURFACE_TYPES = {"CURVE", "FONT", "META", "SURFACE"}

Origin = tuple[str, str]  # "data" or "object", and its name


@dataclass
class Placement:
    """An object or an instance, with its matrix in Blender's axes."""
    id: str
    shape: Shape
    matrix: Any
    looks: list[Look]


@dataclass
class Owner:
    """What one object of the view layer brings, with its instances."""
    items: Items = field(default_factory=dict)
    placements: list[Placement] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    sources: set[str] = field(default_factory=set)  # the objects that it was read from
    unrendered: set[str] = field(default_factory=set)  # the objects that its collection hides in renders
    origins: set[Origin] = field(default_factory=set)  # of its meshes
    images: dict[str, int] = field(default_factory=dict)  # each with the largest side that it needs

    def use(self, key: Key, look: Look, image_side: int) -> None:
        if key not in self.items:
            self.items[key] = look.fields
            self.warnings += look.warnings
            self.images |= {texture.name: image_side for texture in look.textures}


def _grid_fields(empty: Any, world: Array) -> dict[str, Any]:
    """It fills the cube from -1 to 1 that Blender draws."""
    fields = {name: value for name, value in custom_fields(empty).items() if name != "type"}
    turn = Matrix(world.tolist()).decompose()[1]
    size = 2 * np.abs(np.array(turn.to_matrix()).T @ world[:3, :3]).sum(1)
    pose = {"position": world[:3, 3].tolist(), "rotation": [*turn[1:], turn.w], "size": size.tolist()}
    return pose | fields


def _surface_fields(rays: Rays, names: list[str], looks: list[Look], owner: Owner) -> dict[str, Any]:
    """An object's materials, and whether rays meet it. Adds the materials that stand in for its own."""
    casts = rays.shadow or (rays.diffuse and any(look.emission.level > 0 for look in looks))
    ids = []
    for name, look in zip(names, looks):
        suffix, fields = stand_in(look.fields, rays) if casts else ("", look.fields)
        owner.items["material", name + suffix] = fields
        ids.append(name + suffix)
    return {"materials": ids, "casts": casts}


def _visibility_warnings(rays: Rays, name: str) -> list[str]:
    if rays.diffuse and not rays.shadow:
        return [f'"{name}" has Shadow visibility off, so it reflects no light and hides no sky']
    if rays.shadow and not rays.diffuse:
        return [f'"{name}" has Diffuse visibility off, but unlike in Cycles it still stops bounced light']
    return []


class Reader:
    def __init__(self, metres: float) -> None:
        """`metres` is the length of Blender's unit."""
        self.metres = metres
        self.is_stale = True
        self.items: Items = {}
        self.warnings: list[str] = []
        self.owners: dict[str, Owner] = {}  # as of `items`
        self._owners: dict[str, Owner] = {}  # these four hold only what is known to be unchanged
        self._shapes: dict[Origin, dict[Any, Shape]] = {}
        self._looks: dict[str, Look] = {}
        self._images: dict[str, Future[dict[str, Any]] | None] = {}
        self._sky = SkyRenderer()

    def note_updates(self, depsgraph: Any) -> None:
        self.is_stale = True
        objects, materials = set(), set()
        for update in depsgraph.updates:
            name = update.id.name_full
            if isinstance(update.id, bpy.types.Object):
                objects.add(name)
                if update.is_updated_geometry:
                    self._forget_shapes(name, update.id.original.data)
            elif isinstance(update.id, bpy.types.Material):
                materials.add(("material", name))
                if not self._looks.pop(name, None):  # it may have been renamed
                    self._owners.clear()
            elif isinstance(update.id, bpy.types.Mesh):  # which may have taken another's name
                self._shapes.pop(("data", name), None)
            elif isinstance(update.id, bpy.types.Collection):  # which may be instanced
                self._owners.clear()
        self._owners = {name: owner for name, owner in self._owners.items()
                        if owner.sources.isdisjoint(objects) and materials.isdisjoint(owner.items)}
        self._check_images(depsgraph.id_type_updated("MATERIAL") or depsgraph.id_type_updated("WORLD"))

    def _check_images(self, may_be_reloaded: bool) -> None:
        """Blender reports only an image's users. One that was reloaded has no pixels until it is read."""
        images = {image.name_full: image for image in bpy.data.images}
        if self._images.keys() - images.keys():  # renamed
            self._looks, self._owners = {}, {}
        self._images = {name: pixels for name, pixels in self._images.items()
                        if name in images and (images[name].has_data or not may_be_reloaded)}

    def forget(self) -> None:
        """Has all but the images read again. Still only the difference is sent."""
        self.is_stale, self._owners, self._shapes, self._looks = True, {}, {}, {}

    def _forget_shapes(self, name: str, data: Any) -> None:
        self._shapes.pop(("object", name), None)
        self._shapes.pop(("data", data.name_full if data else ""), None)

    def advance(self, depsgraph: Any) -> bool:
        """Reads for a moment. True once `items` describes the whole scene."""
        present: dict[str, Owner] = {}
        deadline = None
        reading = None
        rendered = rendered_objects(depsgraph.view_layer.layer_collection)
        for instance in depsgraph.object_instances:  # an object's instances come together
            parent = instance.parent if instance.is_instance else instance.object
            name = parent.name_full
            if name not in rendered:
                continue
            if name not in self._owners:
                if deadline and time.monotonic() > deadline:
                    return False
                deadline = deadline or time.monotonic() + SLICE_SECONDS
                reading = self._owners[name] = Owner(sources={name})
                if parent.instance_type == "COLLECTION" and parent.instance_collection:
                    reading.unrendered = unrendered_members(parent.original.instance_collection)
            owner = present[name] = self._owners[name]
            if owner is reading:
                self._read_instance(instance, name, owner)
        outside = self._read_outside(depsgraph.scene.world)
        if outside and self._read_images([outside, *present.values()]):
            self._conclude(present, [outside, *present.values()])
        return not self.is_stale

    def _read_outside(self, world: Any) -> Owner | None:
        """What belongs to no object. None while Cycles is drawing the world."""
        outside = Owner(items={("source", None): {}})  # an earlier client's file is no part of this scene
        look = read_world(world)
        drawn = self._sky.advance(world.original) if look.warnings else {}
        if drawn is None:
            return None
        if isinstance(drawn, str):
            outside.warnings.append(f"Cycles cannot draw the world: {drawn}")
        else:
            outside.items |= drawn
        outside.use(("environment", None), look, SKY_SIDE)
        return outside

    def _read_images(self, parts: list[Owner]) -> bool:
        """One at a time, since each is large until it is converted. True once all are there."""
        if not all(image.done() for image in self._images.values() if image):
            return False
        for owner in parts:
            for name in owner.images.keys() - self._images.keys():
                self._images[name] = read_image(find_image(name), owner.images[name])
                return False
        return True

    def _conclude(self, present: dict[str, Owner], parts: list[Owner]) -> None:
        """Also forgets what nothing uses any more."""
        self._images = {name: self._images[name] for owner in parts for name in owner.images}
        self.items = {key: fields for owner in parts for key, fields in owner.items.items()}
        self.items |= {("image", name): image.result() if image else MISSING_IMAGE
                       for name, image in self._images.items()}
        self.warnings = sorted({warning for owner in parts for warning in owner.warnings})
        self.warnings += [f'Image "{name}" cannot be read, and counts as grey'
                          for name, image in self._images.items() if not image]
        self.owners, self._owners, self.is_stale = present, dict(present), False
        origins = {origin for owner in parts for origin in owner.origins}
        self._shapes = {origin: shapes for origin, shapes in self._shapes.items() if origin in origins}
        self._looks = {name: look for name, look in self._looks.items() if ("material", name) in self.items}

    def _read_instance(self, instance: Any, name: str, owner: Owner) -> None:
        """Blender lists the surface of a curve, a text or a metaball as an instance of a mesh."""
        item, matrix = instance.object, instance.matrix_world.copy()
        owner.sources.add(item.name_full)
        if item.name_full in owner.unrendered or not instance.show_self:
            return
        if instance.is_instance and not (item.name_full == name and item.original.type in SURFACE_TYPES):
            name += "/" + ".".join(str(part) for part in instance.persistent_id if part != NO_INSTANCE)
        while ("object", name) in owner.items:
            name += "+"
        if item.type == "MESH":
            self._read_object(instance, name, matrix, owner)
        elif item.type == "LIGHT" and rays_of(instance).diffuse and not is_portal(item.data):
            owner.items["light", name] = read_lamp(item, matrix, self.metres, owner.warnings)
        elif item.type == "EMPTY" and item.original.get("lumel_type") == "grid":
            owner.items["grid", name] = _grid_fields(item, self._world_matrix(matrix))

    def _world_matrix(self, matrix: Any) -> Array:
        world: Array = np.diag([self.metres] * 3 + [1]) @ Y_UP @ np.array(matrix) @ Y_UP.T
        return world

    def _read_object(self, instance: Any, name: str, matrix: Any, owner: Owner) -> None:
        item = instance.object
        materials = [slot.material and slot.material.original for slot in item.material_slots] or [None]
        names = [material.name_full if material else NO_MATERIAL for material in materials]
        for its_name, material in zip(names, materials):
            if its_name not in self._looks:
                second = [layer.name for layer in uv_maps(item.data)[1:2]]
                self._looks[its_name] = read_material(material, second[0] if second else None)
            owner.use(("material", its_name), self._looks[its_name], TEXTURE_SIDE)
        looks = [self._looks[its_name] for its_name in names]
        shape = self._shape_of(instance, tuple(look.albedo.attribute for look in looks), owner)
        if sum(map(len, shape.fields.values())) > MOST_MESH_BYTES:
            owner.warnings.append(f'"{item.name}" is left out, as too large to send; split its mesh')
        elif len(shape.triangle_faces):
            owner.items["mesh", shape.id] = shape.fields
            fields = {"mesh": shape.id, "matrix": self._world_matrix(matrix).T.ravel().tolist()}
            fields |= _surface_fields(rays_of(instance), names, looks, owner)
            owner.warnings += _visibility_warnings(rays_of(instance), item.name)
            owner.items["object", name] = fields | custom_fields(item)
            owner.placements.append(Placement(name, shape, matrix, looks))

    def _shape_of(self, instance: Any, attributes: tuple[str | None, ...], owner: Owner) -> Shape:
        """Objects without modifiers share their mesh's. Geometry nodes may give one object several."""
        item, original = instance.object, instance.object.original
        is_shared = original.type == "MESH" and not original.modifiers
        origin = ("data", original.data.name_full) if is_shared else ("object", item.name_full)
        variant = attributes, item.data.as_pointer() if instance.is_instance and not is_shared else 0
        owner.origins.add(origin)
        shapes = self._shapes.setdefault(origin, {})
        if variant not in shapes:
            try:
                shapes[variant] = read_mesh(item.to_mesh(), attributes)
            finally:
                item.to_mesh_clear()
        return shapes[variant]
