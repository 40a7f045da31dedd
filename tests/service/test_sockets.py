"""Who may connect, and clients that vanish, lie, say nothing or never read."""
import grp
import os
import resource
import signal
import socket
import stat
import struct
import subprocess

import msgpack
import pytest

import departures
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


def delete_socket(daemon):
    """Returns once the daemon has made it again."""
    restarts = daemon.log().count("opened again")
    daemon.socket.unlink()
    eventually(lambda: daemon.log().count("opened again") > restarts)


def test_a_group_may_share_the_socket_also_after_it_is_replaced():
    group = grp.getgrnam("users") if os.getuid() == 0 else grp.getgrgid(os.getgid())
    with Supervised(group=group.gr_name) as daemon:
        for _ in range(2):
            found = daemon.socket.stat()
            assert (stat.S_IMODE(found.st_mode), found.st_gid) == (0o660, group.gr_gid)
            delete_socket(daemon)


def test_an_unknown_group_is_refused(tmp_path):
    done = subprocess.run([LUMELD, "--listen", f"ipc://{tmp_path}/socket", "--group", "no such group"],
                          capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 1 and "no group named" in done.stderr and not (tmp_path / "socket").exists()


def test_a_path_that_is_too_long_for_a_socket_is_not_cut_short(tmp_path):
    done = subprocess.run([LUMELD, "--no-state", "--listen", f"ipc://{tmp_path}/{'s' * 108}"],
                          capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 1 and "too long for a socket" in done.stderr
    assert not any(path.is_socket() for path in tmp_path.iterdir())


def test_a_client_is_known_by_its_process_and_user(yard):
    client, = yard.link.ask("status")["clients"]
    assert (client["pid"], client["uid"]) == (os.getpid(), os.getuid())


def test_a_connection_waits_while_the_daemon_is_out_of_files(daemon, yard):
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    with socket.socket(socket.AF_UNIX) as late:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        try:
            late.connect(str(daemon.socket))
            for _ in range(2):  # The second reply comes a whole turn of the loop after the connection.
                assert yard.ask("status")["version"] == 1
            with pytest.raises(BlockingIOError):
                late.recv(8, socket.MSG_DONTWAIT)
        finally:
            resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limits)
        late.settimeout(TIMEOUT)
        assert late.recv(8) == b"\0SP\0\0\x31\0\0"


@pytest.mark.threads
def test_a_deleted_socket_is_made_again_and_its_clients_stay(daemon, yard):
    for step in range(2):
        delete_socket(daemon)
        daemon.connect().socket.close()
        yard.edit(move(step + 1))
        yard.wait()
    with open("/proc/net/unix") as table:
        rows = [line.split() for line in table]
    assert sum(row[-1] == str(daemon.socket) and row[3] == "00010000" for row in rows) == 1


@pytest.mark.parametrize("scheme", ["ipc", "tcp"])
def test_a_peer_that_hangs_up_before_its_handshake_disturbs_nobody(scheme):
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        address = spare.getsockname()
    with Supervised("--listen", f"tcp://127.0.0.1:{address[1]}") as daemon:
        url = daemon.url if scheme == "ipc" else f"tcp://127.0.0.1:{address[1]}"
        with daemon.connect(url) as earlier:
            daemon.process.send_signal(signal.SIGSTOP)
            with socket.socket(earlier.socket.family) as hasty:
                hasty.connect(str(daemon.socket) if scheme == "ipc" else address)
                hasty.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            daemon.process.send_signal(signal.SIGCONT)
            with daemon.connect(url) as later:
                assert len(later.ask("status")["clients"]) == len(earlier.ask("status")["clients"]) == 2


@pytest.mark.threads
def test_clients_that_send_a_poll_and_hang_up_leave_no_file_open():
    assert departures.run(2000)["left open"] <= 0


@pytest.mark.threads
def test_the_requests_of_a_connection_are_served_in_order(daemon, yard):
    numbers = [yard.link.send("edit", scene="yard", edits=[move(step / 500)]) for step in range(1, 301)]
    assert [yard.link.receive(number)["version"] for number in numbers] == list(range(2, 302))


def test_a_request_is_served_though_its_sender_has_gone(daemon, yard):
    daemon.process.send_signal(signal.SIGSTOP)
    with socket.socket(socket.AF_UNIX) as hasty:
        hasty.connect(str(daemon.socket))
        body = msgpack.packb({"type": "edit", "scene": "yard", "edits": [move(1)]})
        hasty.sendall(b"\0SP\0\0\x30\0\0\1" + struct.pack(">QI", len(body) + 4, 1 << 31) + body)
    daemon.process.send_signal(signal.SIGCONT)
    eventually(lambda: yard.ask("status")["version"] == 2)


def test_a_reply_retraces_the_route_of_its_request(daemon):
    """A proxy, such as nng_device(), puts a word of its own before the request's number."""
    route, body = struct.pack(">II", 7, 1 << 31 | 9), msgpack.packb({"type": "status"})
    with daemon.connect() as link:
        link.socket.sendall(link.prefix + struct.pack(">Q", len(route + body)) + route + body)
        reply = link.read(struct.unpack(">Q", link.read(9)[1:])[0])
        assert reply[:8] == route and "scenes" in msgpack.unpackb(reply[8:])


@pytest.mark.parametrize("sent", [b"\2" + struct.pack(">QI", 4, 1 << 31), b"\1" + struct.pack(">Q", 0),
                                  b"\1" + struct.pack(">QH", 2, 1 << 15), b"\1" + struct.pack(">QI", 4, 1)])
def test_a_malformed_frame_ends_only_its_connection(daemon, yard, sent):
    with daemon.connect() as link:
        link.socket.sendall(sent)
        with pytest.raises(ConnectionResetError):
            link.read(1)
    yard.edit(move(1))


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


def test_replies_that_overfill_the_socket_arrive_whole(daemon, yard):
    data = os.urandom(4 << 20)
    name = content_hash(data)
    yard.link.ask("upload", hash=name, size=len(data), offset=0, data=data)
    with daemon.connect() as link:
        numbers = {offset: link.send("download", hash=name, offset=offset) for offset in (0, 1001, 3 << 20)}
        assert all(link.receive(number)["data"] == data[offset:] for offset, number in numbers.items())


@pytest.mark.threads
def test_a_reply_that_is_half_sent_keeps_its_tiles_though_they_change(daemon, yard):
    before = dict(yard.tiles)
    with daemon.connect() as slow:
        numbers, earlier = [], slow.ask("status")["clients"][-1]["requests"]
        while not any(client["backlog"] > 1 << 16 for client in yard.link.ask("status")["clients"]):
            numbers.append(slow.send("poll", scene="yard"))
        eventually(lambda: yard.link.ask("status")["clients"][-1]["requests"] == earlier + len(numbers))
        yard.edit(move(1))
        yard.wait()
        assert yard.tiles != before
        for number in numbers:
            reader = Remote(slow, "yard")
            reader.take(slow.receive(number))
            assert reader.tiles == before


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
