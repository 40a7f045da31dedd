"""Today's programs take what each release in releases/ wrote and said.

Light is compared within a tolerance, since the device and the kernels may differ from the release's."""
import math
import re
import shutil
import subprocess
from pathlib import Path

import msgpack
import pytest

from bake_folder import BakeFolder
from conversation import exchange
from make_fixtures import SETTINGS
from programs import BUILD, SMALL_PREVIEW, TIMEOUT, Daemon, Lumel, options
from wire import Connection, Remote

HERE = Path(__file__).parent
TODAYS_HEADERS = [f"-I{HERE.parents[1] / folder}" for folder in ("client/include", "lib/runtime")]
SAME_LIGHT = 0.05
# The samples of these releases missed small sources of light.
TRACED_ANEW = {"1.0.0"}
STYLES = ["lightmap", ("style", "flicker")]
PLACES = [((0, 0, 0), (0, 1, 0)), ((-1, 0, -1.2), (0, 1, 0)), ((0.5, 1, -2), (0, 0, 1))]
# Members of a reply whose values rest on the machine, the moment or the baker. Their form is still compared.
MAY_DIFFER = {"device", "devices", "limits", "run", "identity", "cursor", "message", "layout", "tiles",
              "probes", "styled_probes", "white", "rays", "total_rays", "largest_launch", "seconds",
              "device_seconds", "memory", "edits", "blobs"}


def each(name):
    """Runs a test on that fixture of every release that has one."""
    found = sorted(HERE.glob(f"releases/*/{name}"))
    assert found
    return pytest.mark.parametrize("kept", found, ids=lambda path: path.parent.name)


@pytest.fixture(scope="module")
def daemon():
    """Its own, since the conversation begins with a daemon that has no uploads."""
    with Daemon() as running:
        yield running


def assert_same_light(bake, kept):
    for layer in (*STYLES, "ao"):
        for point, normal in PLACES:
            assert bake.irradiance(point, normal, layer=layer) == pytest.approx(
                kept.irradiance(point, normal, layer=layer), rel=SAME_LIGHT), (layer, point)
    assert bake.grid()["sh"][:, 0] == pytest.approx(kept.grid()["sh"][:, 0], rel=SAME_LIGHT)


@each("bake")
def test_a_bake_folder_is_read_drawn_and_converted(kept, tmp_path):
    lumel, folder = Lumel(tmp_path), BakeFolder(kept)
    for point, normal in PLACES:
        stored = sum(folder.irradiance(point, normal, layer=layer) for layer in STYLES)
        assert lumel.sample(kept, point, normal) == pytest.approx(stored, rel=0.01)
    assert min(lumel.sample(kept, (0, 1, 0), (0, 1, 0), probes=True)) > 5
    lumel.run("render", kept, "-o", "picture.png", "--size", "48x27", "--show", "probes")
    assert lumel.json("convert", kept, "-o", "engine", "--to", "bc6h")[0]["pages"] == 1


@each("bake")
def test_a_bake_folder_is_baked_again_in_place_with_its_layout(kept, daemon, tmp_path):
    again = shutil.copytree(kept, tmp_path / "bake")
    Lumel(tmp_path, daemon.url).run("bake", again / "scene.glb", "-o", again, "--layout-from", again,
                                    *options(**SETTINGS), *SMALL_PREVIEW)
    bake, folder = BakeFolder(again), BakeFolder(kept)
    assert_same_light(bake, folder)
    assert bake.manifest["objects"] == folder.manifest["objects"]
    assert_same_form(bake.manifest, folder.manifest, "bake.json")


@each("shards")
def test_shards_are_merged(kept, daemon, tmp_path):
    Lumel(tmp_path, daemon.url).run("merge", *kept.iterdir(), "-o", "merged", *SMALL_PREVIEW)
    assert_same_light(BakeFolder(tmp_path / "merged"), BakeFolder(kept.parent / "bake"))


@each("store")
def test_a_store_is_opened_and_goes_on(kept, tmp_path):
    state = shutil.copytree(kept, tmp_path / "store")
    with Daemon("--state", state) as first:
        lumel = Lumel(tmp_path, first.url)
        assert lumel.json("wait", "porch")[0]["version"] == 3
        progress = lumel.json("status", "porch")[0]["progress"]
        offered = progress["pieces_taken"] + progress["pieces_ignored"]
        assert offered > 0, "its checkpoint was dropped"
        assert progress["pieces_taken"] == (0 if kept.parent.name in TRACED_ANEW else offered)
        assert "never exported" in lumel.refusal("open", "porch", kept.parent / "bake/scene.glb")
        lumel.run("export", "porch", "-o", "restored", *SMALL_PREVIEW)
        lumel.run("edit", "porch", "-", stdin='{"op": "object.remove", "id": "wall"}')
    assert_same_light(BakeFolder(tmp_path / "restored"), BakeFolder(kept.parent / "bake"))
    with Daemon("--state", state) as second:
        status, = Lumel(tmp_path, second.url).json("status", "porch")
    assert (status["version"], status["objects"]) == (4, 1)


def assert_same_form(new, old, where, exactly=False):
    """All that `old` has, `new` has too, and of the same type. It may have more keys."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), where
        for key in old:
            assert_same_form(new[key], old[key], f"{where}.{key}", exactly and key not in MAY_DIFFER)
    elif isinstance(old, list):
        assert len(new) == len(old) if exactly else new or not old, where
        for new_item, old_item in list(zip(new, old))[:None if exactly else 1]:
            assert_same_form(new_item, old_item, where + "[]", exactly)
    elif exactly:
        assert new == old, where
    else:
        assert type(new) is type(old) or {type(new), type(old)} == {int, float}, where


def light_in(reply):
    """The mean of the valid texels, of the flicker on them, and of the probes."""
    scene = Remote(None, None)
    scene.take(reply)
    valid = scene.page()[..., 3] == 1
    return [*(scene.page(layer=layer)[valid][:, :3].mean() for layer in (0, 1)),
            scene.grid_probes()["sh"][:, :3].mean()]


@each("conversation.msgpack")
def test_a_conversation_gets_the_same_answers(kept):
    compared_light = False
    with Daemon("--no-state") as fresh, Connection(fresh.url) as link:
        for request, recorded in msgpack.unpackb(kept.read_bytes()):
            new, old = exchange(link, request), msgpack.unpackb(recorded)
            assert_same_form(new, old, msgpack.unpackb(request)["type"], exactly=True)
            if "tiles" in old:
                assert light_in(new) == pytest.approx(light_in(old), rel=SAME_LIGHT)
                compared_light = True
    assert compared_light


def compile_and_run(program, flags, *arguments):
    subprocess.run(["cc", "-std=c17", *flags, "-o", program], check=True)
    return subprocess.run([program, *arguments], check=True, stdout=subprocess.PIPE, text=True,
                          timeout=TIMEOUT).stdout


@each("include")
def test_a_program_built_against_the_headers_runs_with_todays_library(kept, daemon, tmp_path):
    flags = [HERE / "old_program.c", f"-I{kept}", f"-L{BUILD}/lib", "-llumel", f"-Wl,-rpath,{BUILD}/lib"]
    printed = compile_and_run(tmp_path / "program", flags, daemon.url)
    Lumel(tmp_path, daemon.url).run("close", "old-program")
    seen = {name: list(map(float, numbers)) for name, *numbers in map(str.split, printed.splitlines())}
    sky = [math.pi * radiance for radiance in (1, 2, 3)]
    assert seen == {"floor": [1, 2], "progress": [0, 1, 2], "refused": [1],
                    "day": pytest.approx([10 + light for light in sky], rel=SAME_LIGHT),
                    "night": pytest.approx(sky, rel=SAME_LIGHT), "air": pytest.approx(sky, rel=SAME_LIGHT)}


def binary_facts(headers):
    """C expressions for each struct's size, each member's place and size, and each constant's value."""
    facts = re.findall(r"^(?:    |#define )(LUMEL_\w+)", headers, re.MULTILINE)
    for body, name in re.findall(r"typedef struct \w+ {(.*?)} (\w+);", headers, re.DOTALL):
        facts.append(f"sizeof({name})")
        for member in re.findall(r"(\w+)(?:\[\w+\])*[,;]", body):
            facts += [f"offsetof({name}, {member})", f"sizeof((({name} *)0)->{member})"]
    return facts


@each("include")
def test_every_struct_constant_and_function_is_as_it_was(kept, tmp_path):
    """Each old prototype is declared again after the headers, which only one of the same type survives."""
    headers = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in kept.iterdir()), flags=re.DOTALL)
    prototypes = re.findall(r"^(?!typedef)(\w[\w *]+?(lumel_\w+)\([^)]*\);)", headers, re.MULTILINE)
    assert len(prototypes) > 60
    source = tmp_path / "facts.c"
    source.write_text("\n".join([
        *(f'#include "{path.name}"' for path in kept.iterdir()), "#include <stdio.h>",
        *(f"{prototype} void *linked_{name} = {name};" for prototype, name in prototypes), "int main(void) {",
        *(f'printf("{fact} %.0f\\n", (double)({fact}));' for fact in binary_facts(headers)), "}"]))
    link = [f"-L{BUILD}/lib", "-llumel", f"-Wl,-rpath,{BUILD}/lib"]
    assert (compile_and_run(tmp_path / "new", [source, *TODAYS_HEADERS, *link]).splitlines() ==
            compile_and_run(tmp_path / "old", [source, f"-I{kept}", *link]).splitlines())
