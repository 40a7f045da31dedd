"""Daemons on the loopback network, and a relay that watches what passes."""
import socket
import threading
from contextlib import suppress

from programs import Daemon, eventually, options


def free_port(host="127.0.0.1"):
    with socket.socket() as spare:
        spare.bind((host, 0))
        return spare.getsockname()[1]


class Node(Daemon):
    """A daemon that also listens at `address`: with TLS if it is given credentials."""

    def __init__(self, credentials=None, *arguments, host="127.0.0.1"):
        self.port = free_port(host)
        self.address = f"{'tls+' if credentials else ''}tcp://{host}:{self.port}"
        super().__init__("--listen", self.address, *options(tls=credentials), *arguments)
        eventually(lambda: self.is_listening(host))

    def is_listening(self, host):
        assert self.process.poll() is None, "lumeld did not start"
        place = f"{socket.inet_aton(host)[::-1].hex().upper()}:{self.port:04X}"
        with open("/proc/net/tcp") as table:
            return any(line.split()[1:4:2] == [place, "0A"] for line in table)


class Relay:
    """Stands between clients and a node, and counts the bytes `up` and `down`. For use in `with`.

    `watch` sees what a client sends before the node does."""

    def __init__(self, node, watch=lambda data: None):
        self.port, self.watch = node.port, watch
        self.up = self.down = 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"{node.address.rpartition(':')[0]}:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                node = socket.create_connection(("127.0.0.1", self.port))
                for source, sink, way in ((client, node, "up"), (node, client, "down")):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.carry, args=(source, sink, way), daemon=True).start()

    def carry(self, source, sink, way):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                setattr(self, way, getattr(self, way) + len(data))
                if way == "up":
                    self.watch(data)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def measure(self, lumel, *arguments):
        """The bytes up and down of one command."""
        self.up = self.down = 0
        lumel.run(*arguments, "--connect", self.address)
        return self.up, self.down
