"""The example client, which knows the daemon from docs/protocol.md alone."""
import re
import subprocess
import sys
from pathlib import Path

import pytest

from programs import TIMEOUT

CLIENT = Path(__file__).parents[2] / "client/examples/light_meter.py"


def test_it_lowers_a_lamp_and_reads_the_inverse_square_law_from_the_tiles(daemon):
    printed = subprocess.run([sys.executable, CLIENT, daemon.socket], check=True, capture_output=True,
                             text=True, timeout=TIMEOUT).stdout
    readings = re.findall(r"from (\d) m: (\S+), (\S+), (\S+) lux", printed)
    assert [height for height, *_ in readings] == ["2", "1"]
    for height, *light in readings:
        assert list(map(float, light)) == pytest.approx([100 / int(height) ** 2] * 3, rel=0.01)
