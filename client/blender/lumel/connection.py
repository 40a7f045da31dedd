"""One connection to the daemon, in nng's framing over a plain socket. Its calls block."""
import os
import socket
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

from .packing import pack, unpack

Message = dict[str, Any]

PROTOCOL = 1
REQ_GREETING, REP_GREETING = b"\0SP\0\0\x30\0\0", b"\0SP\0\0\x31\0\0"
HEADER = struct.Struct(">QI")  # the length of what follows it, and the request's number
REQUEST_NUMBER = 1 << 31  # only one request is out at a time
NUMBER_BYTES = 4
GREETING_SECONDS = 3
REPLY_SECONDS = 120


class Refusal(Exception):
    """The daemon's answer to a request that changed nothing."""

    def __init__(self, error: Message) -> None:
        super().__init__(error["message"])
        self.code: str = error["code"]


def default_url() -> str:
    folder = os.environ.get("XDG_RUNTIME_DIR")
    path = Path(folder, "lumel.sock") if folder else Path.home() / ".lumel.sock"
    return os.environ.get("LUMEL_URL") or f"ipc://{path}"


def parse_url(url: str) -> str | tuple[str, int]:
    """A socket's path, or a host and a port. Raises ValueError if the add-on cannot use the URL."""
    scheme, _, address = url.partition("://")
    host, _, port = address.rpartition(":")
    if scheme == "tcp" and host and port.isdecimal() and int(port) < 1 << 16:
        return host.strip("[]"), int(port)
    if scheme == "ipc" and address and hasattr(socket, "AF_UNIX"):
        return address
    raise ValueError(f"Cannot connect to {url}. In the add-on's preferences, give tcp://HOST:PORT or, "
                     "except on Windows, ipc://PATH")


class Connection:
    """Raises OSError when the daemon is away, and Refusal when it says no."""

    def __init__(self, url: str) -> None:
        address = parse_url(url)
        self._prefix = b"\1" if isinstance(address, str) else b""
        self._socket = (socket.socket(socket.AF_UNIX) if isinstance(address, str)
                        else socket.create_connection(address, GREETING_SECONDS))
        try:
            self._socket.settimeout(GREETING_SECONDS)
            if isinstance(address, str):
                self._socket.connect(address)
            else:
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._socket.sendall(REQ_GREETING)
            if self._receive(len(REP_GREETING)) != REP_GREETING:
                raise ConnectionError("something else listens there")
            self.message_limit: int = self.ask("hello", protocol=PROTOCOL)["limits"]["message_bytes"]
            self._socket.settimeout(REPLY_SECONDS)
        except BaseException:
            self._socket.close()
            raise

    def interrupt(self) -> None:
        """Makes every call fail from now on, also one that another thread is in."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()

    def ask(self, kind: str, **members: Any) -> Message:
        body = pack({"type": kind} | members)
        self._socket.sendall(self._prefix + HEADER.pack(len(body) + NUMBER_BYTES, REQUEST_NUMBER) + body)
        size, _ = HEADER.unpack_from(self._receive(len(self._prefix) + HEADER.size), len(self._prefix))
        reply: Message = unpack(self._receive(size - NUMBER_BYTES))
        if "error" in reply:
            raise Refusal(reply["error"])
        return reply

    def _receive(self, size: int) -> bytes:
        parts = []
        while size > 0:
            parts.append(self._socket.recv(min(size, 1 << 20)))
            if not parts[-1]:
                raise ConnectionError("the connection was closed")
            size -= len(parts[-1])
        return b"".join(parts)
