"""The npm package, packed and installed as the manual says."""
import json
import shutil
import subprocess

import pytest

from browser import BUILD, LOADER, WEBGL_IMPORTS, call_three
from programs import Lumel

TOOLS = BUILD / "web/node_modules"
PROGRAM = """import { Mesh, Scene, WebGLRenderer } from 'three';
import { loadBake } from 'lumel-three';

const bake = await loadBake('baked/', { renderer: new WebGLRenderer() });
const prop: Mesh = bake.light(new Mesh());
bake.showSky(new Scene().add(bake.scene, prop));
// @ts-expect-error: a level is a number
bake.setLevel('hall', 'off');
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "package.json").write_text('{"type": "module"}')
    npm = ["npm", "--offline", "--no-audit", "--no-fund", "--cache", folder / "cache"]
    (packed,) = json.loads(subprocess.check_output([*npm, "pack", "--json", LOADER], cwd=folder))
    subprocess.run([*npm, "install", "--legacy-peer-deps", f"./{packed['filename']}"], cwd=folder, check=True)
    for name in ("three", "@types"):
        (folder / "node_modules" / name).symlink_to(TOOLS / name)
    return folder


def test_it_has_the_version_of_the_release(project):
    version = json.loads((project / "node_modules/lumel-three/package.json").read_text())["version"]
    assert version in Lumel(project).run("--version").stdout.split()


def test_a_program_compiles_against_its_types_and_bundles(project):
    (project / "game.ts").write_text(PROGRAM)
    subprocess.run([TOOLS / ".bin/tsc", "game.ts", "--strict", "--skipLibCheck", "--module", "nodenext",
                    "--types", "three"], cwd=project, check=True)
    subprocess.run([TOOLS / ".bin/esbuild", "game.js", "--bundle", "--format=esm", "--outfile=bundle.js"],
                   cwd=project, check=True)


def test_the_examples_character_is_bright_in_the_sun_and_dim_in_the_hall(project, tmp_path):
    package = project / "node_modules/lumel-three"
    bake = Lumel(tmp_path).bake(shutil.copy(package / "example/level.gltf", tmp_path), quality="preview")
    links = {"baked": bake.path, "example": package / "example", "package": package}
    court, hall = call_three(tmp_path, "followWalk", [1, 7], module="film.js", links=links,
                             imports=WEBGL_IMPORTS | {"lumel-three": "./package/lumel.js"})
    assert min(court) > 1.2 * max(hall) and min(hall) > 20
