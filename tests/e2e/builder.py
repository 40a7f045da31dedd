"""Builds small glTF scenes. Lengths are metres, and +Y is up."""
import base64
import copy
import json
import struct
import zlib
from pathlib import Path

import numpy as np

UP, DOWN = (0, 1, 0), (0, -1, 0)
COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4"}
QUAD_INDICES = [0, 1, 2, 0, 2, 3]
QUAD_UVS = [(0, 1), (1, 1), (1, 0), (0, 0)]


def unit(vector):
    vector = np.asarray(vector, float)
    return vector / np.linalg.norm(vector, axis=-1, keepdims=True)


def turn(axis, angle):
    """The quaternion of a rotation."""
    return [*(unit(axis) * np.sin(angle / 2)), np.cos(angle / 2)]


def aim(direction):
    """The quaternion of the shortest rotation that takes -Z to `direction`."""
    x, y, z = unit(direction)
    return [0, 1, 0, 0] if z > 1 - 1e-9 else list(unit([y, -x, 0, 1 - z]))


def quad_corners(centre, size, normal=UP):
    """Counter-clockwise about `normal`. `size` is along X and Z for a level quad, else across and up."""
    normal = unit(normal)
    across = np.array([1., 0, 0]) if abs(normal[1]) > 1 - 1e-9 else unit(np.cross(UP, normal))
    axes = np.array([across * size[0], np.cross(normal, across) * size[1]]) / 2
    return np.asarray(centre) + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ axes


def sheet_mesh(size, cells):
    """Positions and indices of a level sheet about the origin, of `cells` by `cells` quads."""
    x, z = np.mgrid[-0.5:0.5:(cells + 1) * 1j, -0.5:0.5:(cells + 1) * 1j].reshape(2, -1)
    firsts = np.arange((cells + 1) ** 2).reshape(cells + 1, -1)[:-1, :-1].reshape(-1, 1)
    quad = np.array([0, 1, cells + 2, cells + 1])[QUAD_INDICES]
    return np.stack([x * size[0], 0 * x, z * size[1]], 1), np.ravel(firsts + quad)


def box_mesh(size=(1, 1, 1), inward=False):
    """Positions and indices of a box about the origin, with four vertices a face."""
    faces = [quad_corners(normal / 2, (1, 1), -normal if inward else normal)
             for normal in np.concatenate([np.eye(3), -np.eye(3)])]
    return np.concatenate(faces) * size, [4 * face + corner for face in range(6) for corner in QUAD_INDICES]


def sphere_mesh(radius=0.5, rings=8, segments=16):
    """Positions, indices and smooth normals of a closed sphere about the origin."""
    normals = np.array([UP] + [(np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around))
                               for down in np.arange(1, rings) * np.pi / rings
                               for around in np.arange(segments) * 2 * np.pi / segments] + [DOWN])

    def vertex(ring, segment):
        return 0 if ring == 0 else min(1 + (ring - 1) * segments + segment % segments, len(normals) - 1)

    triangles = [triangle for ring in range(rings) for k in range(segments) for triangle in (
        (vertex(ring, k), vertex(ring, k + 1), vertex(ring + 1, k + 1)),
        (vertex(ring, k), vertex(ring + 1, k + 1), vertex(ring + 1, k))) if len(set(triangle)) == 3]
    return normals * radius, np.ravel(triangles), normals


def png_bytes(pixels):
    """A PNG file of (rows, columns, 3 or 4) bytes."""
    pixels = np.asarray(pixels, np.uint8)
    height, width, channels = pixels.shape
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6 if channels == 4 else 2, 0, 0, 0),
              b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels)), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)


def extras(fields):
    return {"extras": {f"lumel_{name}": value for name, value in fields.items()}} if fields else {}


class Scene:
    """A glTF document, `doc`, which a test may also change by hand.

    Methods that add a node yield the scene, so they chain; the others yield an index. Keywords that glTF has
    no place for become `lumel_` extras: density_scale=2, casts=False, radius=0.1, mode="indirect"."""

    def __init__(self):
        self.doc = {"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": []}]}
        self.binary = bytearray()

    def add(self, array, element):
        self.doc.setdefault(array, []).append(element)
        return len(self.doc[array]) - 1

    def use(self, extension):
        self.doc["extensionsUsed"] = sorted({extension, *self.doc.get("extensionsUsed", [])})
        return extension

    def view(self, data):
        self.binary += bytes(-len(self.binary) % 4)
        index = self.add("bufferViews",
                         {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)})
        self.binary += data
        return index

    def accessor(self, values, dtype="float32", **members):
        values = np.asarray(values, dtype).reshape(len(values), -1)
        return self.add("accessors", {
            "bufferView": self.view(values.tobytes()), "componentType": COMPONENTS[dtype],
            "count": len(values),
            "type": TYPES[values.shape[1]], "min": values.min(0), "max": values.max(0)} | members)

    def texture(self, pixels, **sampler):
        """A reference to a new texture of sRGB bytes, first row on top."""
        image = self.add("images", {"bufferView": self.view(png_bytes(pixels)), "mimeType": "image/png"})
        return {"index": self.add("textures", {"source": image, "sampler": self.add("samplers", sampler)})}

    def material(self, albedo=0.6, emission=0, name=None, texture=None, emission_texture=None, alpha=1,
                 alpha_mode="OPAQUE", transmission=0, double_sided=False, **fields):
        """A colour may be one number. Emission is radiance."""
        base = {"baseColorFactor": [*np.broadcast_to(albedo, 3), alpha]}
        entry = {"pbrMetallicRoughness": base | ({"baseColorTexture": texture} if texture else {}),
                 "alphaMode": alpha_mode, "doubleSided": double_sided} | ({"name": name} if name else {})
        extensions = {}
        if strength := np.max(emission):
            entry["emissiveFactor"] = np.broadcast_to(emission, 3) / strength
            extensions[self.use("KHR_materials_emissive_strength")] = {"emissiveStrength": strength}
        if emission_texture:
            entry["emissiveTexture"] = emission_texture
        if transmission:
            extensions[self.use("KHR_materials_transmission")] = {"transmissionFactor": transmission}
        return self.add("materials", entry | ({"extensions": extensions} if extensions else {}) |
                        extras(fields))

    def primitive(self, positions, indices=None, normals=None, uv0=None, uv1=None, colors=None,
                  material=None):
        arrays = {"POSITION": positions, "NORMAL": normals, "TEXCOORD_0": uv0, "TEXCOORD_1": uv1,
                  "COLOR_0": colors}
        entry = {"attributes": {key: self.accessor(array) for key, array in arrays.items()
                                if array is not None}}
        if indices is not None:
            entry["indices"] = self.accessor(np.ravel(indices), "uint32")
        return entry | ({} if material is None else {"material": material})

    def mesh(self, *arrays, name=None, **keywords):
        """A mesh of one primitive, which takes the arguments."""
        return self.add("meshes", {"primitives": [self.primitive(*arrays, **keywords)]} |
                        ({"name": name} if name else {}))

    def node(self, name, mesh=None, parent=None, **fields):
        """Takes glTF's translation, rotation, scale and matrix. `parent` is a node's name."""
        own = {key: fields.pop(key) for key in ("translation", "rotation", "scale", "matrix", "extensions")
               if key in fields}
        index = self.add("nodes", {"name": name} | ({} if mesh is None else {"mesh": mesh}) | own |
                         extras(fields))
        siblings = self.find(parent).setdefault("children", []) if parent else self.doc["scenes"][0]["nodes"]
        siblings.append(index)
        return self

    def find(self, name):
        return next(node for node in self.doc["nodes"] if node.get("name") == name)

    def quad(self, name, centre, size, normal=UP, material=None, uv1=None, **fields):
        mesh = self.mesh(quad_corners((0, 0, 0), size, normal), QUAD_INDICES, uv0=QUAD_UVS, uv1=uv1,
                         material=material, name=name)
        return self.node(name, mesh, translation=centre, **fields)

    def box(self, name, centre, size, material=None, inward=False, **fields):
        """With `inward`, a closed room."""
        mesh = self.mesh(*box_mesh(size, inward), material=material, name=name)
        return self.node(name, mesh, translation=centre, **fields)

    def sphere(self, name, centre, radius, material=None, rings=8, segments=16, **fields):
        mesh = self.mesh(*sphere_mesh(radius, rings, segments), material=material, name=name)
        return self.node(name, mesh, translation=centre, **fields)

    def light(self, name, kind, position=(0, 0, 0), direction=DOWN, intensity=1, color=(1, 1, 1), **fields):
        """`kind` is sun, point, spot, ies, projector or area."""
        entry = {"type": {"sun": "directional", "point": "point"}.get(kind, "spot"), "intensity": intensity,
                 "color": color}
        if entry["type"] == "spot":
            entry["spot"] = {"innerConeAngle": fields.pop("inner", 0),
                             "outerConeAngle": fields.pop("outer", np.pi / 4)}
        if kind not in ("sun", "point", "spot"):
            fields["type"] = kind
        extension = self.use("KHR_lights_punctual")
        lights = self.doc.setdefault("extensions", {}).setdefault(extension, {"lights": []})["lights"]
        lights.append(entry)
        fields.setdefault("rotation", aim(direction))
        return self.node(name, translation=position, extensions={extension: {"light": len(lights) - 1}},
                         **fields)

    def grid(self, name, position, size, counts, **fields):
        return self.node(name, translation=position, type="grid", size=size, counts=counts, **fields)

    def sky(self, radiance):
        """A colour, or the name of an image file."""
        self.doc["scenes"][0]["extras"] = {"lumel_sky": radiance}
        return self

    def copy(self):
        return copy.deepcopy(self)

    def write(self, path):
        """As a .glb, or as a .gltf with its buffer inside. Yields the path."""
        path, binary = Path(path), bytes(self.binary) + bytes(-len(self.binary) % 4)
        buffer = {"byteLength": len(binary)}
        if path.suffix == ".gltf":
            buffer["uri"] = "data:application/octet-stream;base64," + base64.b64encode(binary).decode()
        text = json.dumps(({"buffers": [buffer]} if binary else {}) | self.doc,
                          default=lambda array: array.tolist()).encode()
        if path.suffix != ".gltf":
            text += b" " * (-len(text) % 4)
            chunks = struct.pack("<I4s", len(text), b"JSON") + text
            chunks += struct.pack("<I4s", len(binary), b"BIN") + binary if binary else b""
            text = struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
        path.write_bytes(text)
        return path
