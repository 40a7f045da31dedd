"""The sidebar's panel, its settings and its operators."""
import os
import textwrap
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from .application import Unchanged, apply_light
from .connection import default_url, parse_url
from .link import Link
from .live import Live, disconnect, redraw

MOST_WARNINGS = 5
CHARACTER_PIXELS = 7


def _on_view_change(_settings: Any, _context: Any) -> None:
    redraw()


def _on_load(*_: Any) -> None:
    disconnect()


# Blender reads properties from a class's annotations. They are given as a dict, since they are not types.


class LumelPreferences(bpy.types.AddonPreferences):
    """The daemon's address is the user's own, so that no .blend file can choose where it is sent."""
    bl_idname = __package__
    __annotations__ = {
        "url": StringProperty(name="Daemon", description="ipc://PATH or tcp://HOST:PORT"),
        "program": StringProperty(
            name="Program", subtype="FILE_PATH",
            description="The lumeld to start if none answers. Left empty: the one on the PATH"),
    }

    def draw(self, _context: Any) -> None:
        self.layout.prop(self, "url")
        self.layout.label(text=f"Left empty: {default_url()}")
        self.layout.prop(self, "program")


class LumelSettings(bpy.types.PropertyGroup):
    __annotations__ = {
        "scene_name": StringProperty(
            name="Name", description="The scene's name in the daemon. Left empty: the file's name"),
        "density": FloatProperty(
            name="Density", min=0, soft_max=100, step=100, precision=1,
            description="Texels per metre; 0 chooses it from the scene's area"),
        "bounces": IntProperty(
            name="Bounces", min=0, max=65536, soft_max=128, default=128,
            description="Reflections; 0 is direct light alone"),
        "page": IntProperty(
            name="Page Size", min=16, max=16384, default=2048,
            description="The largest side of an image, in texels"),
        "quality": EnumProperty(
            name="Quality", default="final",
            items=[("preview", "Preview", "Stop at the quick solution"),
                   ("final", "Final", "Go on to path-traced light")]),
        "device_share": FloatProperty(
            name="Device Share", min=0.05, max=1, default=1, subtype="FACTOR",
            description="The most of its device's time that the bake takes. Lower it on a GPU that draws"),
        "paused": BoolProperty(name="Pause", description="Stop baking; changes are still sent"),
        "show": EnumProperty(
            name="Show", update=_on_view_change,
            items=[("LIT", "Lit", "Colours times light"), ("LIGHT", "Light", "The light alone"),
                   ("OFF", "Off", "Blender's own view")]),
        "auto_exposure": BoolProperty(
            name="Auto Exposure", update=_on_view_change,
            description="Show the scene's brighter surfaces as white, whatever its lights' power"),
    }


class LUMEL_OT_connect(bpy.types.Operator):
    """Send the scene to the daemon, and keep its light up to date"""
    bl_idname, bl_label = "lumel.connect", "Connect"
    __annotations__ = {"force": BoolProperty(
        name="Force", options={"SKIP_SAVE"},
        description="Replace the resident scene even if it has edits that were never exported")}

    def execute(self, context: Any) -> set[str]:
        preferences = context.preferences.addons[__package__].preferences
        url = preferences.url.strip() or default_url()
        try:
            parse_url(url)
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        disconnect()
        name = context.scene.lumel.scene_name or Path(bpy.data.filepath).stem or "untitled"
        Live(Link(url, name, self.force, os.path.expanduser(preferences.program.strip()) or "lumeld"))
        return {"FINISHED"}


class LUMEL_OT_disconnect(bpy.types.Operator):
    """Stop following the scene. It stays in the daemon, for lumel export"""
    bl_idname, bl_label = "lumel.disconnect", "Disconnect"

    def execute(self, _context: Any) -> set[str]:
        disconnect()
        return {"FINISHED"}


class LUMEL_OT_apply(bpy.types.Operator):
    """Put the light into this file, as images and a UV map on each mesh. Materials stay as they are"""
    bl_idname, bl_label, bl_options = "lumel.apply", "Apply to File", {"UNDO"}
    __annotations__ = {"modifiers": BoolProperty(
        name="Apply Modifiers",
        description="Apply the modifiers of objects whose faces they change, instead of skipping those")}

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Needs Object Mode, and light for the scene as it is now")
        return bool(context.mode == "OBJECT" and Live.current and Live.current.session.quality != "none")

    def invoke(self, context: Any, _event: Any) -> Any:
        return context.window_manager.invoke_props_dialog(self)

    def execute(self, context: Any) -> set[str]:
        depsgraph = context.evaluated_depsgraph_get()  # which may bring changes to light
        if not Live.current or Live.current.session.quality == "none":
            self.report({"ERROR"}, "The scene has changed; wait for its light")
            return {"CANCELLED"}
        quality = Live.current.session.quality
        try:
            outcome = apply_light(Live.current.session, depsgraph, self.modifiers)
        except Unchanged as error:
            self.report({"ERROR"}, f"The file is as it was, since the light cannot be applied: {error}")
            return {"CANCELLED"}
        for reason in outcome.skipped:
            self.report({"WARNING"}, f"Skipped: {reason}")
        self.report({"WARNING" if outcome.skipped else "INFO"},
                    f"Applied {quality} light to {outcome.applied} objects and skipped "
                    f"{len(outcome.skipped)}; {outcome.split_faces} faces were split")
        return {"FINISHED"}


class LUMEL_PT_panel(bpy.types.Panel):
    bl_label = bl_category = "Lumel"
    bl_space_type, bl_region_type = "VIEW_3D", "UI"

    def draw(self, context: Any) -> None:
        layout, chosen = self.layout, context.scene.lumel
        session = Live.current.session if Live.current else None
        if session and not session.link.is_stopped:
            row = layout.row(align=True)
            row.operator("lumel.disconnect", icon="UNLINKED")
            row.prop(chosen, "paused", text="", icon="PAUSE")
            layout.label(text=f"{session.link.name}: {session.summary}", translate=False)
        else:
            layout.operator("lumel.connect", icon="LINKED")
            layout.prop(chosen, "scene_name")
        if session and session.problem:
            self._paragraph(context, session.problem, "ERROR")
        if session and session.link.needs_force:
            layout.operator("lumel.connect", text="Connect Anyway", icon="TRASH").force = True
        layout.row().prop(chosen, "show", expand=True)
        layout.prop(chosen, "auto_exposure")
        column = layout.column(align=True)
        for name in "density", "bounces", "page", "device_share":
            column.prop(chosen, name)
        layout.row().prop(chosen, "quality", expand=True)
        layout.operator("lumel.apply", icon="IMAGE_DATA")
        warnings = session.reader.warnings + session.light.warnings if session else []
        for warning in warnings[:MOST_WARNINGS]:
            self._paragraph(context, warning, "INFO")
        if len(warnings) > MOST_WARNINGS:
            layout.label(text=f"and {len(warnings) - MOST_WARNINGS} more warnings")

    def _paragraph(self, context: Any, text: str, icon: str) -> None:
        """Blender's labels do not wrap."""
        column = self.layout.box().column(align=True)
        column.alert = icon == "ERROR"
        width = context.region.width / (CHARACTER_PIXELS * context.preferences.system.ui_scale)
        for number, line in enumerate(textwrap.wrap(text, max(int(width) - 10, 10))):
            column.label(text=line, icon="BLANK1" if number else icon, translate=False)


CLASSES = [LumelPreferences, LumelSettings, LUMEL_OT_connect, LUMEL_OT_disconnect, LUMEL_OT_apply,
           LUMEL_PT_panel]


def register() -> None:
    for each in CLASSES:
        bpy.utils.register_class(each)
    bpy.types.Scene.lumel = PointerProperty(type=LumelSettings)
    bpy.app.handlers.load_pre.append(bpy.app.handlers.persistent(_on_load))


def unregister() -> None:
    disconnect()
    bpy.app.handlers.load_pre.remove(_on_load)
    del bpy.types.Scene.lumel
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
