"""How lumeld starts, listens and stops."""
import os
import signal
import socket
import stat
import subprocess
import time

from programs import LUMELD, TIMEOUT, Daemon
from wire import ENDLESS, YARD, Connection, Remote


def refusal(*arguments, status=1, **variables):
    done = subprocess.run([LUMELD, *arguments], capture_output=True, text=True, timeout=TIMEOUT,
                          env=os.environ | variables)
    assert done.returncode == status, done.stderr
    return done.stderr


def connect_patiently(url):
    deadline = time.monotonic() + TIMEOUT
    while True:
        try:
            return Connection(url, timeout=0.5)
        except OSError:
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_only_its_user_may_connect(daemon):
    Connection(daemon.url).socket.close()
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o600


def test_a_second_daemon_leaves_the_first_alone(daemon):
    assert "another lumeld is listening there" in refusal("--listen", daemon.url)
    with Connection(daemon.url) as link:
        assert link.ask("hello", protocol=1)["device"]["name"]


def test_a_file_in_the_sockets_place_is_kept(tmp_path):
    notes = tmp_path / "notes"
    notes.write_text("mine")
    assert "something other than a socket is there" in refusal("--listen", f"ipc://{notes}")
    assert notes.read_text() == "mine"


def test_bad_options_name_their_remedy(tmp_path):
    listen = ["--listen", f"ipc://{tmp_path}/socket"]
    (tmp_path / "lumeld.conf").write_text("# mine\nlisten\n")
    assert "see lumeld --help" in refusal("--port", "1", status=2)
    assert "needs a value" in refusal("--device", status=2)
    assert "line 2" in refusal("--config", tmp_path / "lumeld.conf")
    assert "its folder must exist" in refusal("--listen", f"ipc://{tmp_path}/absent/socket")
    assert "too long" in refusal("--listen", f"ipc://{tmp_path}/{'x' * 150}")
    assert "not authenticated" in refusal("--listen", "ws://127.0.0.1:1")
    assert "install" in refusal(*listen, OCL_ICD_VENDORS=str(tmp_path), OCL_ICD_FILENAMES="").lower()


def test_a_configurations_lines_may_end_in_any_way(tmp_path):
    config, lines = tmp_path / "lumeld.conf", ["# mine", "", "max-scenes = 2", "log-level = loud"]
    for end in ("\n", "\r\n", "\r"):
        config.write_bytes(end.join(lines).encode())
        assert "lumeld.conf: line 4: log-level is 'loud';" in refusal("--config", config)
    for encoding in ("utf-16", "utf-16-be"):
        config.write_bytes("\n".join(lines).encode(encoding))
        assert "lumeld.conf: line 1: the file is UTF-16" in refusal("--config", config)


def test_it_listens_where_its_configuration_says_and_stops_when_told(tmp_path):
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        url = f"tcp://127.0.0.1:{spare.getsockname()[1]}"
    config = tmp_path / "lumeld.conf"
    config.write_text(f"\ufeff# mine\r\n listen = {url} \r\nstate={tmp_path}\r\n", "utf-8")
    with subprocess.Popen([LUMELD, "--config", config]) as process:
        try:
            with connect_patiently(url) as link:
                link.socket.settimeout(TIMEOUT)
                scene = Remote(link, "yard")
                scene.ask("edit", create=True, edits=YARD + [ENDLESS])
                scene.wait("preview")
                scene.start_poll(wait_ms=30000)
                process.terminate()
                assert process.wait(TIMEOUT) == 0
        finally:
            process.kill()


def test_a_client_that_hangs_up_at_once_does_not_lock_others_out(lone_lumel):
    with Daemon() as daemon, connect_patiently(daemon.url) as early:
        early.socket.settimeout(TIMEOUT)
        early.ask("status")
        daemon.process.send_signal(signal.SIGSTOP)
        with socket.socket(socket.AF_UNIX) as hasty:
            hasty.connect(str(daemon.socket))
        daemon.process.send_signal(signal.SIGCONT)
        lone_lumel.run("status", "--connect", daemon.url)
        assert early.ask("status")["scenes"] == []


def test_a_private_daemon_ends_with_its_parent_and_leaves_nothing():
    with subprocess.Popen([LUMELD, "--private"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        word, url = process.stdout.readline().split()
        with Connection(url) as link:
            assert word == "ready" and link.ask("status")["scenes"] == []
        process.stdin.close()
        assert process.wait(TIMEOUT) == 0
    assert not os.path.exists(os.path.dirname(url.removeprefix("ipc://")))
