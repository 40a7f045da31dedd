"""Clients that hang up while the daemon is reading from them or answering them. Run it with their number."""
import os
import random
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from programs import eventually
from supervised import Supervised
from wire import YARD, Connection, Remote

AT_ONCE = 4


def depart(url, cursor, seed):
    """A refused connection or request raises an exception."""
    chance = random.Random(seed)
    with Connection(url) as link:
        if chance.random() < 0.1:
            link.ask("hello", protocol=1)
        for _ in range(chance.randint(1, 3)):
            # With no cursor, the reply holds all the light, and is too long for the socket's buffer.
            link.send("poll", scene="yard", cursor=chance.choice([None, cursor]), wait_ms=30000)
        if chance.random() < 0.3:
            link.socket.sendall(link.prefix + struct.pack(">QI", 100, 1 << 31))
        time.sleep(chance.choice([0, 0, 0.0005]))


def run(count):
    with Supervised() as daemon, daemon.connect() as link, Remote(link, "yard") as yard:
        def open_files():
            return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))

        yard.edit(*YARD, {"op": "settings.set", "density": 30, "quality": "preview"})
        yard.wait("preview")
        before = most = open_files()
        with ThreadPoolExecutor(AT_ONCE) as pool:
            for first in range(0, count, 100):
                list(pool.map(lambda seed: depart(daemon.url, yard.cursor, seed), range(first, first + 100)))
                most = max(most, open_files())
        eventually(lambda: open_files() <= before, "the departed clients' files are closed")
        status = link.ask("status")
        assert len(status["clients"]) == 1 and status["polls"] == 0 and "limit" not in daemon.log()
        return {"files before": before, "at most": most, "left open": open_files() - before}


if __name__ == "__main__":
    print(run(int(sys.argv[1])))
