"""These tests use the helpers of the end-to-end tests."""
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
