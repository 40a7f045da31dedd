"""The store's longer tests run the real programs, through the helpers of the end-to-end tests."""
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from durable import Durable  # noqa: E402


@pytest.fixture
def durable(tmp_path):
    with Durable(tmp_path / "state", "--checkpoint-seconds", 1) as running:
        yield running
