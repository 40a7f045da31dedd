"""What `run` has Blender do."""
import sys
from pathlib import Path

import bpy
import pytest

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE), str(HERE.parent / "e2e")]


def main():
    from programs import BUILD
    bpy.ops.preferences.addon_install(filepath=str(BUILD / "share/lumel/lumel-blender.zip"))
    bpy.ops.preferences.addon_enable(module="lumel")
    status = pytest.main(["-q", "-p", "no:cacheprovider", *sys.argv[sys.argv.index("--") + 1:]])
    assert status == 0, "tests failed"


main()
