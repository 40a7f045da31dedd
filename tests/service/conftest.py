"""Each of these tests has a real daemon of its own, and uses the helpers of the end-to-end tests."""
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))


def pytest_configure(config):
    config.addinivalue_line("markers", "threads: needs only lumeld, and is run under ThreadSanitizer too")
