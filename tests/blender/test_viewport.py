"""The viewport of a second Blender, which has a window on a virtual screen."""
import subprocess
from pathlib import Path

import bpy
import numpy as np

from programs import TIMEOUT

HALF = 0.735  # 0.5 in sRGB
BLACK, RED, BLUE, GREY = (0, 0, 0), (HALF, 0, 0), (0, 0, HALF), (HALF, HALF, HALF)


def test_the_light_appears_follows_a_move_and_goes_away(daemon, tmp_path):
    def screen(name):
        """RGB, the bottom row first. An X window dump ends with its pixels."""
        dump = np.frombuffer((tmp_path / f"{name}.xwd").read_bytes()[-600 * 900 * 4:], np.uint8)
        return dump.reshape(600, 900, 4)[::-1, :, 2::-1] / 255

    def quarters(name):
        """South-west, south-east, north-west, north-east."""
        return screen(name)[180:391:210, 270:421:150].reshape(4, 3)

    server = f"--server-args=-screen 0 900x600x24 -fbdir {tmp_path}"
    done = subprocess.run(["xvfb-run", "--auto-servernum", server, bpy.app.binary_path,
                           "--factory-startup", "-noaudio", "--window-geometry", "0", "0", "900", "600",
                           "--python", Path(__file__).with_name("window.py"), "--", daemon.url, tmp_path],
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=2 * TIMEOUT)
    assert done.returncode == 0 and "Traceback" not in done.stdout, done.stdout
    np.testing.assert_allclose(quarters("lit"), [BLACK, BLUE, BLACK, RED], atol=0.03)
    np.testing.assert_allclose(quarters("moved"), [BLUE, BLUE, RED, RED], atol=0.03)
    np.testing.assert_allclose(quarters("light"), [GREY] * 4, atol=0.03)
    red, _, blue = screen("light")[200:400, 200:340].T
    assert (red > blue + 0.5).any(), "the selected tile has lost its orange outline"
    np.testing.assert_allclose(quarters("after"), quarters("plain"), atol=0.01)
