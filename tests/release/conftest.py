"""Installs Lumel once, as a user would: from a clone that is then deleted, with its origin."""
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/e2e"))


def clone_source(folder):
    """A clone of the working tree, with what has not been committed yet."""
    origin = folder / "origin.git"
    git = ["git", f"--git-dir={origin}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email="]
    for command in (["git", "init", "-q", "--bare", origin], [*git, "add", "--all"],
                    [*git, "commit", "-q", "--no-gpg-sign", "-m", "The working tree"],
                    ["git", "clone", "-q", origin.as_uri(), folder / "clone"]):
        subprocess.run(command, check=True, cwd=ROOT)
    return folder / "clone"


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """The `prefix` of an installation, the `package`, and a DESTDIR both `staged` and `uninstalled`."""
    folder = tmp_path_factory.mktemp("made")
    (folder / "source").mkdir()
    clone = clone_source(folder / "source")
    environment = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "BUILD")}

    def make(*arguments):
        subprocess.run(["make", "-s", "LDCONFIG=", *arguments], check=True, cwd=clone, env=environment,
                       umask=0o077)

    prefix, uninstalled = folder / "prefix", folder / "some destination"
    make("install", f"PREFIX={prefix}")
    (uninstalled / "opt/bin").mkdir(parents=True)
    (uninstalled / "opt/bin/neighbour").touch()
    make("install", "PREFIX=/opt", f"DESTDIR={uninstalled}")
    staged = shutil.copytree(uninstalled, folder / "staged", symlinks=True)
    make("deb")
    package = shutil.copy(*clone.glob("build/lumel_*.deb"), folder)
    make("clean")
    make("uninstall", "PREFIX=/opt", f"DESTDIR={uninstalled}")
    shutil.rmtree(folder / "source")
    return SimpleNamespace(prefix=prefix, package=package, staged=staged, uninstalled=uninstalled)
