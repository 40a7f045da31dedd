"""Runs the commands that the guides show, as they are written."""
import os
import re
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from bake_folder import BakeFolder
from programs import BUILD, TIMEOUT

ROOT = Path(__file__).resolve().parents[2]
HAS_EDITOR = (BUILD / "share/lumel/web").exists()
UP = (0, 1, 0)


def commands_of(page):
    """Each line of the page's shell blocks, with its here-document if it has one."""
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    return re.findall(r"^.*<<'END'\n(?:.*\n)*?END$|^.+$", "".join(blocks), re.MULTILINE)


def heed_ctrl_c():
    """Tests that a shell started in the background would pass on its deafness."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def left_running(command, **place):
    """A command that runs until Ctrl-C. It is ready once it names its address or its scene's version."""
    with subprocess.Popen(["bash", "-c", "exec " + command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, preexec_fn=heed_ctrl_c, **place) as running:
        try:
            said = ""
            while not re.search(r"(ipc|http)://|at version", said) and (line := running.stdout.readline()):
                said += line
            if command.startswith("lumel view") and not HAS_EDITOR:  # `make test-install` builds it
                assert "make editor" in said
                yield
                return
            assert running.poll() is None, said
            yield
            running.send_signal(signal.SIGINT)
            assert running.wait(TIMEOUT) in (0, -signal.SIGINT)
        finally:
            running.kill()


def follow(page, folder):
    """Yields what each command printed. Those that install and build are for `make test-debian`."""
    (folder / "client").symlink_to(ROOT / "client")
    printed = []
    with ExitStack() as stack:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("LUMEL_")}
        environment |= {"PATH": f"{BUILD}/bin:{os.environ['PATH']}",
                        "XDG_RUNTIME_DIR": stack.enter_context(tempfile.TemporaryDirectory(prefix="lumel-"))}
        for command in commands_of(page):
            if "until Ctrl-C" in command:
                stack.enter_context(left_running(command, cwd=folder, env=environment))
            elif not command.startswith(("apt-get ", "make ")):
                done = subprocess.run(["bash", "-eo", "pipefail", "-c", command], cwd=folder, env=environment,
                                      capture_output=True, text=True, timeout=TIMEOUT)
                assert done.returncode == 0 and "warning" not in done.stderr, f"{command}: {done.stderr}"
                printed.append(done.stdout)
    return printed


def test_the_readme(tmp_path):
    follow("README.md", tmp_path)
    assert BakeFolder(tmp_path / "baked").irradiance((2, 0, 1.5), UP).min() > 5000


def test_a_first_bake(tmp_path):
    printed = follow("docs/first-bake.md", tmp_path)
    sun, shade, air = (float(found[1]) for text in printed if (found := re.match(r"(\S+) lux", text)))
    assert sun > 3 * shade > 0 and air > shade
    red, _, blue = BakeFolder(tmp_path / "dusk").irradiance((-1.6, 0, -1), UP)
    assert blue < red < 100
    for name in ("baked/preview.png", "light.png", "density.png", "yard.glb", "baked-bc6h/bake.json"):
        assert (tmp_path / name).stat().st_size > 0


def test_live_editing(tmp_path):
    printed = "".join(follow("docs/live-editing.md", tmp_path))
    assert "version 2: " in printed and "version 3: final" in printed
    crate = BakeFolder(tmp_path / "baked").glb.find("crate")[1][:3, 3]
    assert crate == pytest.approx([1.5, 0.4, -0.8]), "opening the file again undoes the move"
