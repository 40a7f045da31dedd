"""probes.bin, read and written here as the manual describes it."""
import json
import shutil
import struct

import numpy as np
import pytest

from bake_folder import forget_binary_probes
from builder import UP, Scene
from programs import options

PLACES = [(-1, 1, 0.3), (3, 0.5, 0)]


def chunks_of(data):
    assert struct.unpack_from("<8sII", data) == (b"LUMELPRB", 1, len(data) / 4)
    at, chunks = 16, []
    while at < len(data):
        tag, grid, style, size = struct.unpack_from("<4sIII", data, at)
        chunks.append([tag, grid, style, data[at + 16:at + 16 + size]])
        at += 16 + size + -size % 4
    return chunks


def file_of(chunks, version=1):
    body = b"".join(struct.pack("<4sIII", tag, grid, style, len(data)) + data + bytes(-len(data) % 4)
                    for tag, grid, style, data in chunks)
    return struct.pack("<8sII", b"LUMELPRB", version, 4 + len(body) // 4) + body


@pytest.fixture(scope="module")
def bake(module_lumel):
    scene = Scene().sky((0.2, 0.3, 0.4)).quad("floor", (0, 0, 0), (8, 4)).box("block", (0, 1, 0), (1, 1, 1))
    scene.light("torch", "point", (-1, 2, 1), intensity=9, style="flicker")
    scene.light("lamp", "point", (3, 2, 1), intensity=5, style="hall")
    scene.grid("west", (0, 1, 0), (3, 1, 3), (3, 1, 3)).grid("east", (3, 1, 0), (2, 1, 2), (2, 3, 1))
    return module_lumel.bake(scene, density=2, quality="preview")


@pytest.fixture
def copy(lone_lumel, bake):
    return shutil.copytree(bake.path, lone_lumel.folder / "copy")


def readings(lumel, folder):
    return [lumel.json("sample", folder, "--probes", "--look-up", "plain",
                       *options(at=place, normal=UP, switch="hall=0.5"))
            for place in PLACES]


def test_it_holds_the_numbers_of_probes_json_in_under_half_the_room(bake):
    data, text = ((bake.path / name).read_bytes() for name in ("probes.bin", "probes.json"))
    expected = []
    for number, grid in enumerate(json.loads(text)["grids"]):
        expected += [[b"VALD", number, 0, bytes(grid["valid"])],
                     [b"COEF", number, 0, np.float32(grid["sh"]).tobytes()]]
        expected += [[b"STYL", number, layer["style"],
                      np.uint32(layer["probes"]).tobytes() + np.float32(layer["sh"]).tobytes()]
                     for layer in grid["styles"]]
    assert len(expected) == 8 and 0 in expected[0][3]
    light = [chunk for chunk in chunks_of(data) if chunk[0] != b"VISI"]
    assert light == expected and len(file_of(light)) < len(text) / 2


def test_it_holds_the_plane_of_the_floor_under_a_probe(bake):
    """The first of "east" is one spacing above it, and has its edge in sight."""
    data = next(chunk[3] for chunk in chunks_of((bake.path / "probes.bin").read_bytes())
                if chunk[:2] == [b"VISI", 1])
    count = len(data) // 196
    assert len(data) == 196 * count and list(np.frombuffer(data, np.uint32, count)) == list(range(6))
    plane = np.frombuffer(data, np.uint16, 4, 4 * count) / 8192 - 4
    assert plane == pytest.approx((0, -0.1, 0, 0.1), abs=0.0003)
    masks = np.frombuffer(data, np.uint8, 121, 4 * count + 64).reshape(11, 11)
    assert masks[0, 5] == 1 and not (masks[5:] & 1).any()


def test_it_is_preferred_and_reads_as_probes_json_does(lone_lumel, bake, copy):
    (copy / "probes.json").unlink()
    from_binary = readings(lone_lumel, copy)
    shutil.copy(bake.path / "probes.json", copy)
    forget_binary_probes(copy)
    assert from_binary == readings(lone_lumel, copy)
    (copy / "probes.json").write_text((copy / "probes.json").read_text().replace("[3, 1, 3]", "[3, 1, 4]"))
    assert "do not match its counts" in lone_lumel.refusal("sample", copy, *options(at=UP, normal=UP))


def test_a_later_release_may_add_chunks_or_raise_the_version(lone_lumel, bake, copy):
    chunks = chunks_of((copy / "probes.bin").read_bytes())
    for later in (file_of([chunks[0], [b"NEXT", 0, 0, b"12345"], *chunks[1:]]), file_of([], version=2)):
        (copy / "probes.bin").write_bytes(later)
        assert readings(lone_lumel, copy) == readings(lone_lumel, bake)


def test_a_conversion_keeps_it(lone_lumel, bake):
    lone_lumel.run("convert", bake, "--to", "hdr", "-o", "engine")
    assert (lone_lumel.folder / "engine/probes.bin").read_bytes() == (bake.path / "probes.bin").read_bytes()


def changed(chunks, number, member, value):
    chunks[number][member] = value
    return file_of(chunks)


@pytest.mark.parametrize("damage, cause", [
    (lambda chunks: b"", "not a file of probes"),
    (lambda chunks: file_of(chunks[:4]), 'lacks the probes of grid "east"'),
    (lambda chunks: file_of(chunks[1:]), "does not fit"),
    (lambda chunks: changed(chunks, 0, 1, 2), "does not fit"),
    (lambda chunks: changed(chunks, 1, 3, chunks[1][3][:-4]), "does not fit"),
    (lambda chunks: changed(chunks, 1, 3, struct.pack("<f", np.nan) + chunks[1][3][4:]), "does not fit"),
    (lambda chunks: changed(chunks, 4, 3, chunks[4][3][:-4]), "does not fit"),
    (lambda chunks: changed(chunks, 4, 3, struct.pack("<I", 9) + chunks[4][3][4:]), "does not fit"),
    (lambda chunks: changed(chunks, 2, 2, 99), "does not fit"),
    (lambda chunks: changed(chunks, 2, 3, struct.pack("<I", 9) + chunks[2][3][4:]), "does not fit"),
])
def test_damage_is_named(lone_lumel, copy, damage, cause):
    (copy / "probes.bin").write_bytes(damage(chunks_of((copy / "probes.bin").read_bytes())))
    message = lone_lumel.refusal("sample", copy, *options(at=UP, normal=UP))
    assert "probes.bin" in message and cause in message
