"""Watches what the add-on sends."""
import socket
import struct
import threading

import msgpack


class Tap:
    """A tcp port that passes requests on to a daemon, and keeps their edits."""

    def __init__(self, daemon_url):
        self.daemon_url, self.edits = daemon_url, []
        self.is_open = threading.Event()
        self.is_open.set()
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"tcp://127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            threading.Thread(target=self._serve, args=[self._server.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with client, client.makefile("rb") as source, socket.socket(socket.AF_UNIX) as daemon:
            try:
                daemon.connect(self.daemon_url.removeprefix("ipc://"))
                replies = daemon.makefile("rb")
                daemon.sendall(source.read(8))
                client.sendall(replies.read(8))
                while header := source.read(8):
                    request = source.read(*struct.unpack(">Q", header))
                    self.edits += msgpack.unpackb(request[4:]).get("edits", [])
                    self.is_open.wait()
                    daemon.sendall(b"\1" + header + request)
                    header = replies.read(9)[1:]
                    client.sendall(header + replies.read(*struct.unpack(">Q", header)))
            except (OSError, struct.error):
                pass  # One side has hung up, and now the other hears of it.

    def take_operations(self):
        edits, self.edits = self.edits, []
        return {edit["op"] for edit in edits}
