"""Writes what this version leaves behind into a folder: its public headers, a conversation, a bake, the
shards of that bake, and a store with its scene.

Usage: make_fixtures.py FOLDER HEADER..."""
import shutil
import sys
import tempfile
from pathlib import Path

import conversation
from builder import Scene
from programs import SMALL_PREVIEW, Daemon, Lumel, options
from wire import Connection

SETTINGS = dict(density=3, samples=32, outputs="ao", white=20)
SHARDS = 2


def porch():
    """Some of every kind of thing that the formats keep."""
    scene = Scene().sky((0.5, 1, 2))
    wood = scene.material(texture=scene.texture([[[200, 150, 100]]]))
    scene.quad("floor", (0, 0, 0), (4, 4), material=wood)
    scene.quad("wall", (0, 1, -2), (4, 2), (0, 0, 1))
    scene.light("sun", "sun", direction=(0, -1, -1), intensity=10)
    scene.light("torch", "point", (1, 2, 0), intensity=20, style="flicker")
    return scene.grid("air", (0, 1, 0), (2, 1, 2), (2, 1, 2))


def write_conversation(folder):
    with Daemon("--no-state") as daemon, Connection(daemon.url) as link:
        (folder / "conversation.msgpack").write_bytes(conversation.record(link))


def write_bake(folder, lumel, scene):
    lumel.run("bake", scene, "-o", folder / "bake", *SMALL_PREVIEW, *options(**SETTINGS))


def write_shards(folder, lumel, scene):
    for index in range(SHARDS):
        lumel.run("bake", scene, "-o", folder / f"shards/{index}", "--shard", f"{index}/{SHARDS}",
                  *options(**SETTINGS))


def write_store(folder, lumel, scene):
    """The scene at version 3, where it is as it was baked, with a checkpoint of its samples."""
    with Daemon("--state", folder / "store") as daemon:
        lumel.run("open", "porch", scene, "--connect", daemon.url, *options(**SETTINGS))
        for intensity in (0, 10):
            lumel.run("edit", "porch", "-", "--wait", "final", "--connect", daemon.url,
                      stdin=f'{{"op": "light.set", "id": "sun", "intensity": {intensity}}}')


def main(folder, headers):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "include").mkdir(parents=True)
    for header in headers:
        shutil.copy(header, folder / "include")
    write_conversation(folder)
    with tempfile.TemporaryDirectory() as scratch:
        scene = porch().write(Path(scratch) / "porch.glb")
        for write in (write_bake, write_shards, write_store):
            write(folder, Lumel(scratch), scene)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
