"""A connected scene, on Blender's main thread: hands the link what changed, and takes in the light."""
from typing import Any

from .light import Light
from .link import Items, Link
from .reader import Reader


class Session:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.light = Light()
        self.reader = Reader(1)
        self._subject: Any = None  # what the reader was made for
        self._items: Items = {}  # as published
        self._settings: dict[str, Any] = {}

    def tick(self, depsgraph: Any, settings: dict[str, Any]) -> bool:
        """Does a moment's work, and never waits. True if there is something new to draw."""
        units = depsgraph.scene.unit_settings
        metres = 1 if units.system == "NONE" else units.scale_length
        subject = depsgraph.scene.name_full, depsgraph.view_layer.name, metres
        if subject != self._subject:
            self._subject, self.reader = subject, Reader(metres)
        has_news = self.reader.advance(depsgraph) if self.reader.is_stale else settings != self._settings
        if has_news:
            self._settings, self._items = settings, self.reader.items | {("settings", None): settings}
            self.link.publish(self._items)
        for _ in range(len(self.link.replies)):
            self.light.take(self.link.replies.popleft())
            has_news = True
        return has_news

    @property
    def quality(self) -> str:
        """That of the light held for the scene as it is now."""
        accepted, version = self.link.accepted
        held = self.light.status.get("held")
        is_sent = not self.reader.is_stale and accepted is self._items
        return str(held["quality"]) if is_sent and held and held["version"] >= version else "none"

    @property
    def problem(self) -> str:
        failure = self.light.status.get("failure")
        return self.link.problem or (f"The scene cannot be baked: {failure['message']}" if failure else "")

    @property
    def summary(self) -> str:
        status = self.light.status
        if not self.link.is_connected or not status:
            return "Disconnected" if self.link.is_stopped else "Connecting"
        if status["paused"]:
            return "Paused"
        if status["progress"]["quality"] == "preview" and status["goal"] == "final":
            return f"Preview, {status['progress']['fraction']:.0%} of the way to final"
        return "Updating" if self.quality == "none" else self.quality.title()
