"""Writes Godot's text scenes."""
import json
import math
import struct

STATIC, DYNAMIC = 1, 2  # a light's bake mode, and a mesh's GI mode


class Code(str):
    """A value in Godot's own notation."""


def color(red, green=None, blue=None, alpha=1):
    return Code(f"Color({red}, {red if green is None else green}, {red if blue is None else blue}, {alpha})")


def notation(value):
    if isinstance(value, Code):
        return value
    if isinstance(value, tuple):
        return f"Vector{len(value)}{value}"
    return json.dumps(value)


def section(kind, header, properties):
    """In a property's name, `__` stands for a slash."""
    return "\n".join([f"[{kind} {' '.join(f'{name}={notation(value)}' for name, value in header.items())}]"] +
                     [f"{name.replace('__', '/')} = {notation(value)}" for name, value in properties.items()])


def turn(x=0, y=0, z=0):
    return tuple(map(math.radians, (x, y, z)))


class Scene:
    def __init__(self):
        self._external, self._internal = [], []
        self._nodes = [section("node", {"name": "Level", "type": "Node3D"}, {})]

    def __str__(self):
        return "\n\n".join(["[gd_scene format=3]", *self._external, *self._internal, *self._nodes]) + "\n"

    def load(self, kind, path):
        self._external.append(section("ext_resource", {"type": kind, "path": f"res://{path}",
                                                       "id": f"e{len(self._external)}"}, {}))
        return Code(f'ExtResource("e{len(self._external) - 1}")')

    def resource(self, kind, **properties):
        header = {"type": kind, "id": f"r{len(self._internal)}"}
        self._internal.append(section("sub_resource", header, properties))
        return Code(f'SubResource("r{len(self._internal) - 1}")')

    def node(self, name, kind, parent=".", **properties):
        self._nodes.append(section("node", {"name": name, "type": kind, "parent": parent}, properties))

    def remove(self, name):
        self._nodes = [node for node in self._nodes if not node.startswith(f'[node name="{name}"')]

    def instance(self, name, path, **properties):
        header = {"name": name, "parent": ".", "instance": self.load("PackedScene", path)}
        self._nodes.append(section("node", header, properties))

    def material(self, albedo=color(0.8), **properties):
        """Lambertian, with no highlight."""
        return self.resource("StandardMaterial3D", albedo_color=albedo, diffuse_mode=1, specular_mode=2,
                             metallic_specular=0.0, **properties)

    def mesh(self, name, mesh, position=(0, 0, 0), material=None, **properties):
        self.node(name, "MeshInstance3D", mesh=mesh, position=position,
                  material_override=material or self.material(), **properties)

    def box(self, name, position, size, material=None, **properties):
        self.mesh(name, self.resource("BoxMesh", size=size), position, material, **properties)

    def floor(self, side=4, material=None):
        self.mesh("Floor", self.resource("PlaneMesh", size=(side, side)), material=material)

    @staticmethod
    def cells(*places):
        """The `data` of a GridMap that has item 0 at each place."""
        numbers = [number for place in places
                   for number in struct.unpack("<iii", struct.pack("<hhhhi", *place, 0, 0))]
        return Code(f'{{"cells": PackedInt32Array({", ".join(map(str, numbers))})}}')

    def world(self, attributes=None, **properties):
        """With no reflections, and black unless the properties say otherwise."""
        properties = {"background_mode": 1, "reflected_light_source": 1} | properties
        environment = self.resource("Environment", **properties)
        self.node("World", "WorldEnvironment", environment=environment,
                  **({"camera_attributes": attributes} if attributes else {}))

    def camera_above(self, side=4):
        """Sees a square of the floor, with -Z at the top."""
        self.node("Camera", "Camera3D", position=(0, 6, 0), rotation=turn(-90), projection=1, size=side)

    def lightmap(self, **properties):
        self.node("LightmapGI", "LightmapGI", **properties)


def room(**lightmap):
    """A corner with a red wall and a free-standing one, under a lamp, a low sun and a dim sky."""
    scene = Scene()
    scene.floor()
    scene.box("Back", (0, 1, -2.1), (4, 2, 0.2))
    scene.box("Red", (-2.1, 1, 0), (0.2, 2, 4), scene.material(color(0.9, 0.2, 0.15)))
    scene.box("Wall", (0.5, 0.6, 0), (0.2, 1.2, 1.6))
    scene.node("Lamp", "OmniLight3D", position=(-0.8, 1.4, 0.3), light_bake_mode=STATIC, light_energy=0.6)
    scene.node("Sun", "DirectionalLight3D", rotation=turn(-50, 40), light_bake_mode=STATIC, light_energy=0.3)
    scene.world(background_color=color(0.2, 0.25, 0.35))
    scene.node("Camera", "Camera3D", position=(1.6, 3.4, 3.2), rotation=turn(-42, 28), fov=55)
    scene.lightmap(**lightmap)
    return scene
