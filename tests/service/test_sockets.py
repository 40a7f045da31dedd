"""Who may connect, and clients that vanish, lie, say nothing or never read."""
import grp
import os
import signal
import socket
import stat
import struct
import subprocess

import pytest

from programs import LUMELD, TIMEOUT, eventually
from supervised import Supervised
from wire import YARD, Connection, Remote, content_hash, move


@pytest.fixture(scope="module")
def daemon():
    with Supervised() as running:
        yield running


@pytest.fixture
def yard(daemon):
    with daemon.connect() as link, Remote(link, "yard") as scene:
        scene.edit(*YARD)
        scene.wait()
        yield scene
        eventually(lambda: len(link.ask("status")["clients"]) == 1)


def stall(daemon):
    """A peer that hangs up at once stalls nng 1.5's listener, and losing its socket stalls any."""
    restarts = daemon.log().count("opened again")
    daemon.process.send_signal(signal.SIGSTOP)
    with socket.socket(socket.AF_UNIX) as hasty:
        hasty.connect(str(daemon.socket))
    daemon.socket.unlink()
    daemon.process.send_signal(signal.SIGCONT)
    eventually(lambda: daemon.log().count("opened again") > restarts)


def test_a_group_may_share_the_socket_also_after_it_is_replaced():
    group = grp.getgrnam("users") if os.getuid() == 0 else grp.getgrgid(os.getgid())
    with Supervised(group=group.gr_name) as daemon:
        for _ in range(2):
            found = daemon.socket.stat()
            assert (stat.S_IMODE(found.st_mode), found.st_gid) == (0o660, group.gr_gid)
            stall(daemon)


def test_an_unknown_group_is_refused(tmp_path):
    done = subprocess.run([LUMELD, "--listen", f"ipc://{tmp_path}/socket", "--group", "no such group"],
                          capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 1 and "no group named" in done.stderr and not (tmp_path / "socket").exists()


@pytest.mark.threads
def test_replaced_listeners_keep_their_clients_and_do_not_pile_up(daemon, yard):
    def listening_sockets():
        with open("/proc/net/unix") as table:
            rows = [line.split() for line in table]
        return sum(row[-1] == str(daemon.socket) and row[3] == "00010000" for row in rows)

    for _ in range(4):
        stall(daemon)
        daemon.connect().socket.close()
        yard.edit(move(1))
        yard.wait()
    # The first and the last of five. nng can keep one more, if it was closed in the middle of a handshake.
    eventually(lambda: listening_sockets() <= 3)


def test_a_port_is_opened_again_after_a_peer_has_stalled_it():
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        address = spare.getsockname()
    url = f"tcp://127.0.0.1:{address[1]}"
    with Supervised("--listen", url) as daemon:
        daemon.process.send_signal(signal.SIGSTOP)
        with socket.create_connection(address) as hasty:
            hasty.shutdown(socket.SHUT_WR)
            hasty.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        daemon.process.send_signal(signal.SIGCONT)
        with daemon.connect(url) as link:
            assert link.ask("status")["scenes"] == []


@pytest.mark.threads
def test_the_polls_of_a_client_that_vanishes_go_with_it(daemon, yard):
    """And not at their deadline, which the older poll of another client would reach first."""
    yard.start_poll(wait_ms=30000)
    with daemon.connect() as gone:
        for _ in range(50):
            gone.send("poll", scene="yard", cursor=yard.cursor, wait_ms=30000)
        eventually(lambda: yard.link.ask("status")["polls"] == 51)
    eventually(lambda: yard.link.ask("status")["polls"] <= 1)
    assert not yard.link.replies


@pytest.mark.threads
def test_a_client_that_never_reads_is_cut_off_before_it_fills_the_memory(daemon, yard):
    data = bytes(range(256)) * (4 << 12)
    name, = yard.link.ask("missing", hashes=[content_hash(data)])["missing"]
    yard.link.ask("upload", hash=name, size=len(data), offset=0, data=data)
    with daemon.connect() as deaf:
        with pytest.raises(ConnectionError):
            for _ in range(1_000_000):
                deaf.send("download", hash=name)
    eventually(lambda: "replies unread" in daemon.log())
    yard.edit(move(1))


@pytest.mark.threads
def test_a_client_may_send_thousands_of_requests_before_it_reads(daemon, yard):
    with daemon.connect() as link:
        numbers = [link.send("status", scene="yard") for _ in range(3000)]
        assert all(link.receive(number)["version"] == 1 for number in numbers)


@pytest.mark.parametrize("claimed, ends_it", [(2**63, True), (2**30, True), (2**20, False)])
def test_a_frame_that_lies_about_its_length_holds_up_nobody(daemon, yard, claimed, ends_it):
    with daemon.connect() as liar:
        liar.socket.sendall(liar.prefix + struct.pack(">Q", claimed))
        yard.edit(move(1))
        yard.wait()
        assert not ends_it or liar.socket.recv(1) == b""


@pytest.mark.threads
def test_silent_connections_are_pushed_out_and_lock_nobody_out(daemon, yard):
    silent = [Connection(daemon.url) for _ in range(200)]
    try:
        assert silent[0].socket.recv(1) == b""
        with daemon.connect() as link:
            assert len(link.ask("status")["clients"]) == 2
    finally:
        for link in silent:
            link.socket.close()


def test_when_nng_stops_closing_connections_no_scene_is_lost(tmp_path):
    """One daemon has a store, and starts anew. The other goes on, and can still be stopped."""
    hang = {"LUMEL_HANG_REAPER": "1"}
    with Supervised(environment=hang, state=tmp_path) as durable, \
            Supervised(environment=hang, max_clients=2) as plain:
        for daemon in (durable, plain):
            with daemon.connect() as link:
                link.ask("edit", scene="yard", create=True, edits=YARD)
        durable.expect("RELOADING=1"), durable.expect("READY=1")
        eventually(lambda: "restart lumeld when you can" in plain.log())
        for daemon in (durable, plain, plain, plain):
            with daemon.connect() as link:
                assert Remote(link, "yard").wait()[-1]["version"] == 1
