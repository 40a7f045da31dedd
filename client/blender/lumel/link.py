"""Keeps a resident scene equal to a description, and fetches its light, on two threads. Nothing here touches
Blender, and nothing that the main thread calls waits for the daemon."""
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import Any

from .connection import Connection, Message, Refusal
from .local_daemon import LocalDaemon
from .packing import Packed, pack

Key = tuple[str, str | None]  # a kind of item, and its id
Items = dict[Key, dict[str, Any]]  # the fields of each; never changed once published

KINDS = ["image", "material", "mesh", "object", "light", "grid", "environment", "settings", "source"]
RETRY_SECONDS = 1
POLL = {"wait_ms": 20_000, "budget": 1 << 21}
MOST_WAITING_REPLIES = 2
ENVELOPE_BYTES = 1024  # of a request, around its edits
UNKNOWN = {"op": "unanswered"}  # stands for an item whose edit may or may not have been applied


def difference(held: Items, wanted: Items) -> Iterator[Message]:
    """Edits in an order that lets them be cut into several transactions anywhere."""
    changed = [key for key, fields in wanted.items() if held.get(key) != fields]
    for kind, name in sorted(changed, key=lambda key: KINDS.index(key[0])):
        yield {"op": f"{kind}.set", "replace": True} | ({"id": name} if name else {}) | wanted[kind, name]
    for kind, name in sorted(held.keys() - wanted.keys(), key=lambda key: -KINDS.index(key[0])):
        yield {"op": f"{kind}.remove", "id": name}


def transactions(edits: Iterator[Message], most_bytes: int) -> Iterator[dict[Key, Packed]]:
    batch: dict[Key, Packed] = {}
    size = 0
    for edit in edits:
        packed = pack(edit)
        if len(packed) > most_bytes:
            raise Refusal({"code": "limit", "message": f"{edit['op']} of {edit.get('id')} is larger than the "
                           f"daemon's limit of {most_bytes >> 20} MiB for a message; split it"})
        if size + len(packed) > most_bytes:
            yield batch
            batch, size = {}, 0
        batch[key_of(edit)] = packed
        size += len(packed)
    if batch:
        yield batch


def key_of(edit: Message) -> Key:
    return edit["op"].partition(".")[0], edit.get("id")


def _start_thread(name: str, work: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name=f"Lumel {name}", daemon=True)
    thread.start()
    return thread


class UnexportedEdits(Exception):
    """The resident scene has another client's edits, which sending Blender's scene would undo."""


class Link:
    """Only the newest description counts, so a drag builds no queue. Reconnects until it is stopped."""

    def __init__(self, url: str, name: str, force: bool, program: str) -> None:
        """With `force`, the scene that is resident now is replaced even if it has unexported edits. `program`
        is the lumeld to start if none has answered yet at an ipc address."""
        self.url, self.name = url, name
        self.daemon: LocalDaemon | None = None  # if this link started it
        self._program = program if url.startswith("ipc://") else None
        self.replies: deque[Message | None] = deque()  # of polls; None where a connection ended
        self.accepted: tuple[Items | None, int] = (None, 0)  # a description, and the version that it made
        self.problem = ""  # for the user
        self.is_connected = False
        self.is_stopped = False
        self._force = force
        self._identity: int | None = None  # of the resident scene that `_held` describes
        self._held: Items = {}
        self._items: Items | None = None
        self._requests: dict[str, Message] = {}  # the latest of each purpose
        self._connections: list[Connection] = []
        self._failure: Exception | None = None
        self._news = threading.Event()
        _start_thread("edits", self._run)

    @property
    def needs_force(self) -> bool:
        return isinstance(self._failure, UnexportedEdits)

    def publish(self, items: Items) -> None:
        self._items = items
        self._news.set()

    def request(self, purpose: str, kind: str, **members: Any) -> None:
        """Sends a request about the scene, unless a later one of the same purpose overtakes it."""
        request = {"kind": kind} | members
        if self._requests.get(purpose) != request:
            self._requests = self._requests | {purpose: request}
            self._news.set()

    def stop(self, cause: Exception | None = None) -> None:
        self.is_stopped = True
        self._end_connection(cause or Exception("by request"))

    def _end_connection(self, cause: Exception) -> None:
        self._failure = self._failure or cause
        for connection in self._connections:
            connection.interrupt()
        self._news.set()

    def _run(self) -> None:
        while not self.is_stopped:
            self._serve()
            self.is_connected, self.accepted = False, (None, 0)
            if isinstance(self._failure, OSError):
                self.problem = self._meet_absence(self._failure)
                time.sleep(RETRY_SECONDS)
            else:
                self.problem, self.is_stopped = f"Disconnected: {self._failure}", True

    def _meet_absence(self, failure: OSError) -> str:
        """Starts a daemon if that is called for, and yields what the user must know."""
        if self._program and isinstance(failure, (FileNotFoundError, ConnectionRefusedError)):
            try:
                self.daemon = self.daemon or LocalDaemon(self._program, self.url)
            except OSError as error:
                return (f"No daemon answers at {self.url}, and {self._program} cannot be run "
                        f"({error.strerror}). Install Lumel, or name it in the add-on's preferences.")
            cause = self.daemon.last_words()
            return f"The daemon could not start: {cause}" if cause else ""
        return (f"No daemon answers at {self.url} ({failure.strerror or failure}). Start lumeld, or connect "
                "again; Lumel keeps trying.")

    def _serve(self) -> None:
        """One life of the connections. Leaves the cause of its end in `_failure`."""
        self._failure = None
        with ExitStack() as stack:
            try:
                sending, polling = self._connections = [stack.enter_context(closing(Connection(self.url)))
                                                        for _ in range(2)]
                self._program = None  # A daemon that the user stops is to stay stopped.
                sending.ask("open", scene=self.name)
                stack.callback(_start_thread("light", self._follow, polling).join)
                self._send_changes(sending)
            except Exception as error:  # whatever it is, the user must hear that the link is down
                self._end_connection(error)

    def _take_over(self, connection: Connection) -> int:
        """Yields the scene's version. One that has only outlived a restart keeps other clients' edits."""
        resident = connection.ask("fetch", scene=self.name)
        if not self._identity or resident.get("identity") != self._identity:
            if resident.get("unexported") and not self._force:
                raise UnexportedEdits(
                    f'"{self.name}" has edits that were never exported, which connecting would undo. '
                    "Keep them with lumel export or lumel save, choose another name, or connect anyway.")
            if resident.get("unexported"):
                connection.ask("exported", scene=self.name, identity=resident["identity"],
                               version=resident["version"])
            self._held = {key_of(edit): edit for edit in resident["edits"]}  # equal to no description
        self._identity, self._force = resident.get("identity"), False
        return int(resident["version"])

    def _send_changes(self, connection: Connection) -> None:
        version: int | None = None
        tried: Items | None = None
        answered: dict[str, Message] = {}
        self.is_connected, self.problem = True, ""
        while not self.is_stopped and not self._failure:
            self._news.clear()
            items = self._items
            if items is not None:
                if version is None:
                    version = self._take_over(connection)
                self._send_requests(connection, answered)
                if items is not tried:
                    version, tried = self._send_difference(connection, items, version), items
                    continue
            if not self.is_stopped and not self._failure:
                self._news.wait()
        raise ConnectionAbortedError

    def _send_requests(self, connection: Connection, answered: dict[str, Message]) -> None:
        for purpose, request in self._requests.items():
            if answered.get(purpose) is not request:
                connection.ask(scene=self.name, **request)
                answered[purpose] = request

    def _send_difference(self, connection: Connection, items: Items, version: int) -> int:
        """Yields the scene's version."""
        held = self._held
        try:
            for batch in transactions(difference(held, items), connection.message_limit - ENVELOPE_BYTES):
                held.update(dict.fromkeys(batch, UNKNOWN))
                version = connection.ask("edit", scene=self.name, edits=batch.values(),
                                         from_file=True)["version"]
                for key in batch:
                    if key in items:
                        held[key] = items[key]
                    else:
                        del held[key]
            self.accepted, self.problem = (items, version), ""
        except Refusal as refusal:
            self.problem = f"The daemon refused the change: {refusal}"
        return version

    def _follow(self, connection: Connection) -> None:
        cursor = None
        try:
            while not self._failure:
                if len(self.replies) >= MOST_WAITING_REPLIES:  # the daemon keeps only the newest meanwhile
                    time.sleep(0.005)
                    continue
                reply = connection.ask("poll", scene=self.name, cursor=cursor, **POLL)
                cursor = reply["cursor"]
                self.replies.append(reply)
        except Exception as error:
            self._end_connection(error)
        self.replies.append(None)
