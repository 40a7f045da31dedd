"""What `run` has Blender do."""
import sys
from pathlib import Path

import bpy
import pytest

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE), str(HERE.parent / "e2e")]


def main():
    from programs import BUILD
    from studio import enable_addon
    archive = str(BUILD / "share/lumel/lumel-blender.zip")
    if bpy.app.version >= (4, 2):
        bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default",
                                                 enable_on_install=False)
    else:
        bpy.ops.preferences.addon_install(filepath=archive)
    enable_addon()
    status = pytest.main(["-q", "-p", "no:cacheprovider", *sys.argv[sys.argv.index("--") + 1:]])
    assert status == 0, "tests failed"


main()
