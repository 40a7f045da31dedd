"""Blender's lights as the protocol's, giving the irradiance that they give in Cycles."""
import math
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from .materials import guess_warnings
from .nodes import EMISSION, Shader, tree_of
from .properties import custom_fields
from .units import LUMENS_PER_WATT, Y_UP, Array, y_up

# An area light's power over its radiance and its area. Blender 4.0 corrected it.
AREA_POWER_RATIO = math.pi if bpy.app.version >= (4, 0) else 4
# Older Cycles also dims a spot by the cosine of the angle from its axis.
SPOT_HAS_COSINE = bpy.app.version < (3, 5)
PROFILE_ROWS = 2881  # 16 a degree


def _spot_fields(lamp: Any) -> dict[str, Any]:
    """Cycles' edge is a smoothstep and a Lumel spot's is a square, so the beam goes as a measured profile."""
    outer = lamp.spot_size / 2
    width = max((1 - math.cos(outer)) * lamp.spot_blend, 1e-9)
    cosines = np.cos(np.linspace(0, math.pi, PROFILE_ROWS))
    ramp = ((cosines - math.cos(outer)) / width).clip(0, 1)
    beam = (ramp * ramp * (3 - 2 * ramp) * (cosines.clip(0) if SPOT_HAS_COSINE else 1)).astype("<f4")
    return {"type": "ies", "outer": outer, "inner": min(math.acos(min(math.cos(outer) + width, 1)), outer),
            "profile": {"rows": PROFILE_ROWS, "columns": 1, "candela": beam.tobytes()}}


def _area_fields(lamp: Any, scale: Any) -> tuple[dict[str, Any], float]:
    """With its area. An ellipse becomes the rectangle of the same area and proportions."""
    height = lamp.size_y if lamp.shape in ("RECTANGLE", "ELLIPSE") else lamp.size
    size = (np.array([lamp.size, height]) * np.abs(scale[:2])).clip(1e-4)
    is_round = lamp.shape in ("DISK", "ELLIPSE")
    area = float(size.prod()) * (math.pi / 4 if is_round else 1)
    if is_round and math.isclose(*size, rel_tol=1e-3):
        return {"type": "area", "shape": "disc", "radius": float(size[0]) / 2}, area
    return {"type": "area", "size": (size * math.sqrt(area / size.prod())).tolist()}, area


def _color(lamp: Any, warnings: list[str]) -> Array:
    color: Array = np.array(lamp.color) * 2 ** getattr(lamp, "exposure", 0)
    if getattr(lamp, "use_temperature", False):
        color = color * lamp.temperature_color[:]
    if tree_of(lamp):
        shader = Shader(lamp.node_tree)
        color = color * shader.paint(EMISSION).color
        warnings += guess_warnings(f'Light "{lamp.name}"', shader)
    color[color < 0] = 0
    return color


def is_portal(lamp: Any) -> bool:
    """A portal gives no light. It only guides Cycles' samples of the world."""
    return lamp.type == "AREA" and getattr(getattr(lamp, "cycles", None), "is_portal", False)


def read_lamp(item: Any, matrix: Any, metres: float, warnings: list[str]) -> dict[str, Any]:
    """`metres` is the length of Blender's unit. Cycles ignores it, so power grows with its square."""
    lamp = item.data
    position, _, scale = matrix.decompose()
    fields: dict[str, Any]
    if lamp.type == "SUN":
        fields, per_watt = {"type": "sun", "angle": lamp.angle}, 1.0
        extent = math.pi * math.sin(lamp.angle / 2) ** 2 or 1
    elif lamp.type == "AREA":
        fields, area = _area_fields(lamp, scale * metres)
        per_watt, extent = metres ** 2 / (AREA_POWER_RATIO * area), area / metres ** 2
        if lamp.spread < math.radians(179):
            warnings.append(f'Light "{lamp.name}": its spread is ignored; use a spot for a narrow beam')
    else:
        fields = _spot_fields(lamp) if lamp.type == "SPOT" else {"type": "point"}
        fields["radius"], per_watt = lamp.shadow_soft_size * metres, metres ** 2 / (4 * math.pi)
        extent = 4 * math.pi * lamp.shadow_soft_size ** 2 or 4
    if not getattr(lamp, "normalize", True):  # Its power then grows with its area, as Cycles reckons that.
        per_watt *= extent
    if getattr(getattr(lamp, "cycles", None), "max_bounces", 1) == 0:
        fields["indirect"] = 0
    linking = getattr(item, "light_linking", None)
    if linking and (linking.receiver_collection or linking.blocker_collection):
        warnings.append(f'Light "{lamp.name}": its light linking is ignored')
    if lamp.type != "POINT":
        fields["rotation"] = _orientation(matrix)
    if lamp.energy < 0:
        warnings.append(f'Light "{lamp.name}" is left dark, since its power is negative')
    return fields | {"position": (y_up(np.array(position)) * metres).tolist(),
                     "color": _color(lamp, warnings).tolist(),
                     "intensity": max(lamp.energy, 0) * per_watt * LUMENS_PER_WATT,
                     "shadows": _casts_shadows(lamp)} | custom_fields(lamp, item)


def _casts_shadows(lamp: Any) -> bool:
    """Cycles had a switch of its own before Blender 4.2."""
    return bool(getattr(getattr(lamp, "cycles", None), "cast_shadow", lamp.use_shadow))


def _orientation(matrix: Any) -> list[float]:
    """Lights shine along their local -Z in both programs. A mirrored one must keep that axis."""
    axes = Matrix(Y_UP[:3, :3]) @ matrix.to_3x3().normalized()
    if axes.is_negative:
        axes.col[0].negate()
    w, x, y, z = axes.to_quaternion()
    return [x, y, z, w]
