"""Ties one session to Blender's timers, handlers and viewports for as long as the user is connected."""
import math
import time
from typing import Any

import bpy
import numpy as np

from .link import Link
from .session import Session
from .units import y_up
from .viewport import Viewport

TICK_SECONDS = 1 / 60


def _bake_settings(chosen: Any) -> dict[str, Any]:
    return {"density": chosen.density or None, "bounces": chosen.bounces, "quality": chosen.quality,
            "page": chosen.page, "device_share": chosen.device_share}


class Live:
    current: "Live | None" = None  # Blender gives an add-on no other place to keep it

    def __init__(self, link: Link) -> None:
        self.session = Session(link)
        self._viewport: Viewport | None = None
        self._shown = ("", "")  # in the panel
        handlers = bpy.app.handlers
        self._handlers = [(handlers.depsgraph_update_post, self._on_update),
                          (handlers.frame_change_post, self._on_update),
                          (handlers.undo_post, self._on_undo), (handlers.redo_post, self._on_undo)]
        for callbacks, callback in self._handlers:
            callbacks.append(callback)
        self._drawing = bpy.types.SpaceView3D.draw_handler_add(self._draw, (), "WINDOW", "POST_VIEW")
        self._timer = self.tick  # Blender tells timers apart by identity
        bpy.app.timers.register(self._timer)
        Live.current = self

    def close(self) -> None:
        """The scene stays resident."""
        Live.current = None
        self.session.link.stop()
        for callbacks, callback in self._handlers:
            callbacks.remove(callback)
        bpy.types.SpaceView3D.draw_handler_remove(self._drawing, "WINDOW")
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)
        redraw()

    def tick(self) -> float:
        """Yields the seconds until the next one, which leave Blender two thirds of the time at least."""
        session, chosen = self.session, bpy.context.scene.lumel
        depsgraph = bpy.context.evaluated_depsgraph_get()
        start = time.monotonic()
        try:
            has_news = session.tick(depsgraph, _bake_settings(chosen))
        except Exception as error:  # Blender prints it and drops the timer, which the panel must show
            session.link.stop(error)
            raise
        session.link.request("pause", "pause" if chosen.paused else "resume")
        if has_news or self._shown != (session.summary, session.problem):
            self._shown = session.summary, session.problem
            redraw()
        return max(TICK_SECONDS, 2 * (time.monotonic() - start))

    def _on_update(self, _scene: Any, depsgraph: Any) -> None:
        if depsgraph.mode == "VIEWPORT":  # a render has a graph and a thread of its own
            self.session.reader.note_updates(depsgraph)

    def _on_undo(self, *_: Any) -> None:
        self.session.reader.forget()

    def _draw(self) -> None:
        context = bpy.context
        chosen, shading = context.scene.lumel, context.space_data.shading
        is_see_through = shading.type == "SOLID" and shading.show_xray
        if chosen.show == "OFF" or shading.type not in ("SOLID", "MATERIAL") or is_see_through:
            return
        self._viewport = self._viewport or Viewport()
        self._viewport.draw(context, self.session, chosen.show == "LIT", chosen.auto_exposure)
        self._send_camera(context.region_data)
        if self.session.light.changed_tiles:
            bpy.app.timers.register(redraw)

    def _send_camera(self, view: Any) -> None:
        """So that what the user looks at is refined first."""
        if view.is_perspective:
            camera, lens = view.view_matrix.inverted(), view.window_matrix
            position = y_up(np.array(camera.translation)) * self.session.reader.metres
            self.session.link.request("camera", "camera", position=position.tolist(),
                                      direction=y_up(-np.array(camera.col[2])).tolist(),
                                      field=2 * math.atan(math.hypot(1 / lens[0][0], 1 / lens[1][1])))


def disconnect() -> None:
    if Live.current:
        Live.current.close()


def redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()
