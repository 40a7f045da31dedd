"""Shards, and the merge that makes one bake of them."""
import json
import shutil

import pytest

from bake_folder import BakeFolder
from builder import UP, Scene
from edits import change, move, remove
from levels import FULL, QUICK, differences, hall, yard
from programs import SMALL_PREVIEW, Lumel, json_lines
from wire import content_hash


def bake_shards(lumel, scene, count, *settings):
    folders = [lumel.folder / f"shard-{index}" for index in range(count)]
    for index, folder in enumerate(folders):
        lumel.run("bake", scene, "-o", folder, "--shard", f"{index}/{count}", *settings)
    return folders


@pytest.fixture(scope="module")
def yard_shards(node, tmp_path_factory):
    lumel = Lumel(tmp_path_factory.mktemp("yard"), node.url)
    bake_shards(lumel, yard().write(lumel.folder / "yard.glb"), 3, *QUICK)
    return lumel.folder


@pytest.fixture
def shards(yard_shards, lumel):
    """The test's own copies of the yard's three shards, and of yard.glb."""
    shutil.copytree(yard_shards, lumel.folder, dirs_exist_ok=True)
    return ["shard-0", "shard-1", "shard-2"]


def merge_refusal(lumel, *folders):
    message = lumel.refusal("merge", *folders, "-o", "merged")
    assert not (lumel.folder / "merged").exists()
    return message


def test_the_hall_has_all_that_a_shard_must_cover(single):
    manifest = json.loads((single / "bake.json").read_text())
    assert len(manifest["pages"]) > 1 and manifest["warnings"] and manifest["shadow_channels"]
    assert {"styles-0.exr", "directional-0.exr", "ao-0.exr", "shadowmask-0.exr"} <= set(manifest["files"])
    assert json.loads((single / "probes.json").read_text())["grids"][0]["styles"]


@pytest.mark.parametrize("count", [1, 2, 7])
def test_merged_shards_are_the_single_bake(lumel, single, count):
    folders = bake_shards(lumel, single.parent / "hall.glb", count, *FULL)
    (merged,) = lumel.json("merge", *reversed(folders), "-o", "merged")
    assert differences(single, lumel.folder / "merged") == []
    assert lumel.json("status")[0]["scenes"] == []
    rays = [json.loads((folder / "shard.json").read_text())["rays"] for folder in folders]
    alone = json.loads((single / "bake.json").read_text())["statistics"]["rays"]
    assert merged["rays"] - sum(rays) < alone / 3, "the merge takes the shards' samples, and not its own"
    assert count == 1 or max(rays) < 0.75 * alone


def test_shards_and_merge_need_neither_a_daemon_nor_the_scene_file(lone_lumel, yard_shards):
    lone_lumel.run("bake", yard_shards / "yard.glb", "-o", "single", *QUICK)
    scene = shutil.copy(yard_shards / "yard.glb", lone_lumel.folder)
    (record,) = lone_lumel.json("bake", scene, "-o", "first", "--shard", "0/3", *QUICK)
    assert (record["shard"], record["shard_count"]) == (0, 3)
    (lone_lumel.folder / "yard.glb").unlink()
    lone_lumel.run("merge", "first", yard_shards / "shard-1", yard_shards / "shard-2", "-o", "merged")
    assert differences(lone_lumel.folder / "single", lone_lumel.folder / "merged") == []


@pytest.mark.parametrize("scene, settings", [
    (hall, "--source probes --density 4"), (hall, "--no-denoise --indirect-only --seed 5 --density 4"),
    (hall, "--bounces 0 --density 4"), (yard, "--layout-from earlier --density 6"), (yard, "--density 0.3"),
    (yard, "--probes auto --density 4"), (Scene, "--sky 1,1,1")])
def test_other_settings_merge_to_the_single_bake_too(lumel, scene, settings):
    path, settings = lumel.scene_path(scene()), (*settings.split(), "--samples", 16, *SMALL_PREVIEW)
    if "earlier" in settings:
        larger = lumel.scene_path(yard().box("gone", (2, 1, 2), (2, 2, 2)))
        lumel.run("bake", larger, "-o", "earlier", "--density", 6, "--quality", "preview", *SMALL_PREVIEW)
    lumel.run("bake", path, "-o", "single", *settings)
    lumel.run("merge", *bake_shards(lumel, path, 3, *settings), "-o", "merged")
    assert differences(lumel.folder / "single", lumel.folder / "merged") == []


def test_edits_are_applied_before_the_bake_is_shared_out(lumel):
    edits = lumel.folder / "edits.jsonl"
    edits.write_text(json_lines([remove("object", "first"), move("crate", (3, 0.6, 3))]))
    scene = Scene().box("first", (0, 1, 0), (1, 1, 1)).quad("floor", (0, 0, 0), (8, 8))
    path = lumel.scene_path(scene.box("crate", (0, 0.5, 0), (1, 1, 1)).sky((1, 1, 1)))
    lumel.run("merge", *bake_shards(lumel, path, 2, "--edits", edits, *QUICK), "-o", "merged")
    assert lumel.sample("merged", (3, 0, 3), UP)[0] < 1 and lumel.sample("merged", (0, 0, 0), UP)[0] > 2.5


def test_what_cannot_be_shared_out_is_refused(lumel):
    bake = ("bake", lumel.scene_path(yard()), "-o", "out")
    assert "drop --quality preview" in lumel.refusal(*bake, "--shard", "0/2", "--quality", "preview")
    assert "drop --blend-window" in lumel.refusal(*bake, "--node", "ipc://none", "--blend-window", 4)
    assert "running average" in lumel.refusal(*bake, "--shard", "0/2", "--edits", "-",
                                              stdin=json_lines([change("settings", blend_window=4)]))
    for words, cause in [("--shard 2/2", "from 0 to N - 1"), ("--shard 0/0", "from 1 to"),
                         ("--shard 1", "I/N"), ("--shard 0.5/2", "whole"), ("--shards 4", "--shard I/N"),
                         ("--shard 0/2 --node ipc://none", "drop --shard")]:
        assert cause in lumel.refusal(*bake, *words.split(), status=2)
    assert not list(lumel.folder.glob("out*"))


def test_missing_and_repeated_shards_are_named(lumel, shards):
    assert "shard 1/3 is missing" in merge_refusal(lumel, "shard-0", "shard-2")
    assert "of 3 shards, 0-1 are missing" in merge_refusal(lumel, "shard-2")
    assert "absent is not a shard" in merge_refusal(lumel, *shards, "absent")
    shutil.copytree(lumel.folder / "shard-1", lumel.folder / "copy")
    message = merge_refusal(lumel, *shards, "copy")
    assert "shard 1/3 is repeated" in message and "shard-1" in message and "copy" in message


@pytest.mark.parametrize("name", ["shard-1/samples-0.bin", "shard-0/scene-1.bin", "shard-2/shard.json"])
def test_a_damaged_shard_is_named_and_can_be_baked_again(lumel, shards, name):
    path = lumel.folder / name
    sound = path.read_bytes()
    middle = sound.index(b'"rays": ') + 9 if name.endswith("json") else len(sound) // 2
    for damaged in (sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1:], sound[:middle], b""):
        path.write_bytes(damaged)
        assert f"{path.parent.name} is damaged" in merge_refusal(lumel, *shards)
    path.unlink()
    assert path.parent.name in merge_refusal(lumel, *shards)
    lumel.run("bake", "yard.glb", "-o", path.parent, "--shard", f"{path.parent.name[-1]}/3", *QUICK)
    assert path.read_bytes() == sound


@pytest.mark.parametrize("words, cause", [
    ("--shard 0/3 --seed 1", "its setting seed differs"), ("--shard 0/4", "one of 4 shards, not of 3"),
    ("--shard 0/3 --sky 1,0,0", "its scene")])
def test_a_foreign_shard_is_named(lumel, shards, words, cause):
    lumel.run("bake", "yard.glb", "-o", "odd", *QUICK, *words.split())
    message = merge_refusal(lumel, "odd", *shards[1:])
    assert "odd is foreign" in message and cause in message


def rewrite(folder, **members):
    """Changes a manifest, and gives it the checksum that docs/farm.md describes."""
    manifest = json.loads((folder / "shard.json").read_text()) | members
    del manifest["checksum"]
    text = json.dumps(manifest, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    (folder / "shard.json").write_text(json.dumps(manifest | {"checksum": content_hash(text.encode()).hex()}))


def test_samples_that_do_not_fit_are_baked_again(lumel, shards):
    """Those of another seed stand in for an earlier release's."""
    lumel.run("merge", *shards, "-o", "sound")
    lumel.run("bake", "yard.glb", "-o", "odd", *QUICK, "--shard", "2/3", "--seed", "1")
    manifest = json.loads((lumel.folder / shards[2] / "shard.json").read_text())
    rewrite(lumel.folder / "odd", settings=manifest["settings"], scene_hash=manifest["scene_hash"])
    assert "bakes that light again" in lumel.run("merge", *shards[:2], "odd", "-o", "merged").stderr
    merged, sound = (BakeFolder(lumel.folder / name).page() for name in ("merged", "sound"))
    assert merged == pytest.approx(sound, rel=0.01)
    assert lumel.json("status")[0]["scenes"] == []


def test_a_shard_of_another_release_or_device_is_noticed(lumel, shards):
    lumel.run("bake", "yard.glb", "-o", "shard-1", "--shard", "1/3", *QUICK, "--device-share", 0.9)
    rewrite(lumel.folder / "shard-1", device="another")
    assert "different kinds of device" in lumel.run("merge", *shards, "-o", "mixed").stderr
    rewrite(lumel.folder / "shard-1", release="0.1")
    assert "another release" in merge_refusal(lumel, *shards)
    rewrite(lumel.folder / "shard-1", format=2)
    assert "shard-1 is a shard of format 2" in merge_refusal(lumel, *shards)


def test_a_shard_and_a_bake_never_replace_each_other(lumel, shards):
    assert "left alone" in lumel.refusal("merge", *shards, "-o", "shard-0")
    lumel.run("merge", *shards, "-o", "merged")
    assert "left alone" in lumel.refusal("bake", "yard.glb", "-o", "merged", "--shard", "0/3")
    assert "merged is not a shard" in lumel.refusal("merge", "merged", "-o", "other")
