"""What `make install` and `make deb` leave, used with the source gone."""
import os
import re
import stat
import subprocess
from pathlib import Path

import pytest

from bake_folder import BakeFolder
from programs import TIMEOUT

HERE = Path(__file__).parent
USES_RUNTIME = """#include <lumel_compositor.h>
int main(void)
{
    lumel_compositor_destroy(lumel_compositor_create());
    return !lumel_sun_shadow_defaults().map_size;
}
"""


def output_of(*command, **more):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=TIMEOUT,
                          **more).stdout


def ask_pkg_config(made, module, *question):
    return output_of("pkg-config", *question, made.prefix / f"lib/pkgconfig/{module}.pc").split()


def files_under(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir())


@pytest.fixture(scope="module")
def unpacked(made, tmp_path_factory):
    root = tmp_path_factory.mktemp("unpacked")
    output_of("dpkg-deb", "--extract", made.package, root)
    return root / "usr"


@pytest.fixture(params=["clone", "package"])
def prefix(request, made, unpacked):
    return made.prefix if request.param == "clone" else unpacked


def test_bake_and_view_work_outside_the_checkout(prefix, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LUMEL_")}
    printed = output_of(HERE / "try-installed", cwd=tmp_path,
                        env=environment | {"PATH": f"{prefix}/bin:/usr/bin:/bin"})
    assert ".js" in printed
    sunlit = BakeFolder(tmp_path / "baked").irradiance((2, 0, 2), (0, 1, 0))
    assert 5000 < sunlit.min() < 10000


def test_every_part_is_installed_for_every_user(prefix):
    files = files_under(prefix)
    for pattern in ("system/lumeld.service", "user/lumeld.service", "share/lumel/web/index.html",
                    "man1/lumel.1", "man1/lumeld.1", "bash-completion/completions/lumel", "zsh/.*/_lumel",
                    "lumel.fish", "include/lumel.h", "liblumel_runtime.a", "docs/first-bake.md",
                    "share/lumel/lumel-blender.zip", "share/lumel/lumel-godot.zip"):
        assert any(re.search(pattern, name) for name in files), pattern
    for path in prefix.rglob("*"):
        assert path.stat().st_mode & (stat.S_IROTH | stat.S_IWOTH) == stat.S_IROTH, path


def test_all_tell_one_version(made):
    version = output_of("dpkg-deb", "--field", made.package, "Version").strip()
    assert re.fullmatch(r"\d+\.\d+\.\d+", version)
    for program in ("lumel", "lumeld"):
        assert output_of(made.prefix / "bin" / program, "--version") == f"{program} {version}\n"
    for module in ("lumel", "lumel-runtime"):
        assert ask_pkg_config(made, module, "--modversion") == [version]


def build_with(made, module, source, program):
    flags = ask_pkg_config(made, module, "--cflags", "--libs")
    output_of("cc", source, "-o", program, *flags, f"-Wl,-rpath,{made.prefix}/lib")
    return re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "--dynamic", program))


def test_the_installed_example_builds_with_pkg_config(made, tmp_path):
    source = made.prefix / "share/doc/lumel/client/examples/live_edit.c"
    assert "liblumel.so.1" in build_with(made, "lumel", source, tmp_path / "editor")
    done = subprocess.run([tmp_path / "editor", f"ipc://{tmp_path}/absent"], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("live_edit: ")


def test_a_game_links_the_runtime_and_nothing_else(made, tmp_path):
    source = tmp_path / "game.c"
    source.write_text(USES_RUNTIME)
    assert "liblumel_runtime.so.1" in build_with(made, "lumel-runtime", source, tmp_path / "game")
    output_of(tmp_path / "game")
    needs = output_of("readelf", "--dynamic", made.prefix / "lib/liblumel_runtime.so")
    assert set(re.findall(r"NEEDED.*\[(\w+)", needs)) <= {"libc", "libm"}


@pytest.mark.parametrize("library", ["liblumel.so", "liblumel_runtime.so"])
def test_libraries_export_only_public_names(made, library):
    names = output_of("nm", "-D", "--defined-only", "--format=just-symbols", made.prefix / "lib" / library)
    assert names and all(name.startswith("lumel_") for name in names.split())


def test_files_name_the_prefix_and_not_the_destination(made):
    assert "prefix=/opt\n" in (made.staged / "opt/lib/pkgconfig/lumel.pc").read_text()
    for unit in made.staged.rglob("lumeld.service"):
        assert "=/opt/bin/lumeld" in unit.read_text()
    for name in files_under(made.staged):
        content = (made.staged / name).read_bytes()
        assert made.uninstalled.name.encode() not in content and b"@PREFIX@" not in content, name


def test_uninstall_removes_all_of_lumel_and_nothing_else(made):
    assert len(files_under(made.staged)) > 20
    assert files_under(made.uninstalled) == ["opt/bin/neighbour"]
    assert not list(made.uninstalled.rglob("*lumel*"))
