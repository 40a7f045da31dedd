"""Runs in a Blender with a window, on Blender's own timers, and saves pictures of it.
Arguments: the daemon's URL, and a folder."""
import os
import shutil
import sys
import time
import traceback
from pathlib import Path

import bpy
from mathutils import Euler

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE), str(HERE.parent / "e2e")]
URL, FOLDER = sys.argv[sys.argv.index("--") + 1:]


def picture(name, is_ready):
    """Yields to Blender until the condition holds, and the viewport has been drawn since."""
    from programs import TIMEOUT
    deadline = time.monotonic() + TIMEOUT
    yield
    while not is_ready():
        assert time.monotonic() < deadline
        yield
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.wm.redraw_timer(type="DRAW_WIN_SWAP", iterations=2)
    shutil.copy(f"{FOLDER}/Xvfb_screen0", f"{FOLDER}/{name}.xwd")  # Blender 5's own screenshot is black here.


def is_lit():
    from studio import live
    return live().session.quality == "preview" and not live().session.light.changed_tiles


def story(items):
    yield from picture("plain", lambda: True)
    bpy.ops.lumel.connect()
    yield from picture("lit", is_lit)
    items["roof"].location.x = 50
    yield from picture("moved", is_lit)
    items["tile"].select_set(True)
    bpy.context.scene.lumel.show = "LIGHT"
    yield from picture("light", is_lit)
    bpy.ops.lumel.disconnect()
    yield from picture("after", lambda: True)
    bpy.ops.wm.quit_blender()


def step(steps):
    try:
        return None if next(steps, "ended") else 0.05
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def main():
    """Looks down on a floor whose north half is red and south half blue, with its west half in shadow."""
    from studio import enable_addon, image, lamp, material, mesh, node, preferences, shade
    bpy.context.preferences.view.show_splash, bpy.context.preferences.system.viewport_aa = False, "OFF"
    enable_addon()
    preferences().url = URL
    bpy.data.batch_remove(bpy.data.objects[:] + bpy.data.worlds[:])
    paint = material("floor")
    halves = image("halves", [[(0, 0, 1)]] * 8 + [[(1, 0, 0)]] * 8)
    shade(paint, "BsdfDiffuse", node(paint, "TexImage", image=halves).outputs[0])
    mesh("floor", "plane", paint, scale=(4, 4, 1))
    mesh("roof", "plane", material("roof", (0, 0, 0)), (-4, 0, 20), (4, 8, 1))
    mesh("tile", "plane", paint, (-1, 0, 0.1), (0.1, 0.1, 1))
    lamp("SUN", (9, 9, 9), (0, 0, 0), energy=3.1416 / 2, angle=0)
    bpy.context.scene.lumel.quality, bpy.context.scene.lumel.density = "preview", 8
    space = next(area for area in bpy.context.screen.areas if area.type == "VIEW_3D").spaces[0]
    space.show_region_ui, panel = True, bpy.types.LUMEL_PT_panel
    bpy.utils.unregister_class(panel)
    panel.bl_category = "Item"  # Python cannot choose a tab, so the panel joins the open one
    bpy.utils.register_class(panel)
    space.overlay.show_floor = space.show_gizmo = False
    space.region_3d.view_rotation, space.region_3d.view_distance = Euler().to_quaternion(), 5
    steps = story(bpy.data.objects)
    bpy.app.timers.register(lambda: step(steps))


main()
