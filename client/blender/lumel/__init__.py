"""Lumel in Blender: keeps a scene resident in lumeld, and shows its baked light in the viewport.

`reader` describes the scene as items of the protocol, `link` keeps the daemon equal to that description from
threads of its own, and `light` holds what comes back. `session` joins the three on Blender's main thread, for
`viewport` to draw and `application` to write into the file. `interface` has the panel and its operators.
"""
from .interface import register, unregister

__all__ = ["register", "unregister"]

# Blender reads this before version 4.2, and blender_manifest.toml from then on.
bl_info = {
    "name": "Lumel",
    "description": "Live baked light maps from a Lumel daemon",
    "version": (),  # `make blender-addon` fills it in
    "blender": (3, 4, 0),
    "location": "3D Viewport > Sidebar > Lumel",
    "category": "Lighting",
}
