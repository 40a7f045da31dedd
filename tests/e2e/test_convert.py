"""`lumel convert`: each format, decoded by other code, against the EXR pages."""
import json

import numpy as np
import pytest

from bake_folder import BURIED, Glb, bilinear, read_image, write_image
from builder import UP, Scene, turn
from decoders import from_srgb, read_ktx2, read_light, read_png
from programs import options

QUICK = {"bounces": 1, "samples": 16}


def yard(brightness=1):
    scene = Scene().sky(brightness * np.array([0.2, 0.3, 0.5])).quad("floor", (0, 0, 0), (4, 4))
    scene.box("crate", (0.5, 0.4, 0), (0.8, 0.8, 0.8), scene.material((0.8, 0.2, 0.1)),
              rotation=turn(UP, 0.5))
    scene.sphere("ball", (-1, 0.5, 1), 0.4)
    return scene.light("lamp", "point", (-1, 1.2, -1), intensity=brightness * 30, color=(1, 0.8, 0.5),
                       radius=0.2)


@pytest.fixture(scope="module")
def bake(module_lumel):
    return module_lumel.bake(yard(), density=16, page=96, outputs="directional,ao,shadowmask", **QUICK)


def convert(lumel, bake, to, **settings):
    """The new folder, and its manifest."""
    folder = lumel.new_path(to)
    lumel.run("convert", bake, "-o", folder, *options(to=to, **settings))
    return folder, json.loads((folder / "bake.json").read_text())


def misses(bake, folder, manifest):
    """For each texel of a chart: its largest error, and its largest channel."""
    found = []
    for number, page in enumerate(manifest["pages"]):
        decoded = read_light(folder / page["lightmap"]) * manifest["encoding"]["scale"]
        covered = bake.states(number) >= BURIED
        found.append((np.abs(decoded - bake.page(number)).max(2)[covered], bake.page(number).max(2)[covered]))
    return map(np.concatenate, zip(*found))


@pytest.mark.parametrize("to, step", [("hdr", 2 ** -7), ("rgb9e5", 2 ** -9)])
def test_a_shared_exponent_is_right_to_its_last_bit(lumel, bake, to, step):
    errors, values = misses(bake, *convert(lumel, bake, to))
    assert len(bake.manifest["pages"]) > 1 and np.all(errors <= 1.01 * step * values + 2 ** -25)


def test_rgbm_is_right_to_its_last_bit(lumel, bake):
    folder, manifest = convert(lumel, bake, "rgbm")
    errors, values = misses(bake, folder, manifest)
    scale = manifest["encoding"]["scale"]
    roots = np.sqrt(values / scale)
    half_step = (roots + 1 / 255) / 255 / 2
    assert np.all(errors / scale <= 1.01 * half_step * (2 * roots + half_step))


def test_bc6h_is_close(lumel, bake):
    errors, values = misses(bake, *convert(lumel, bake, "bc6h"))
    shares = errors / np.maximum(values, 0.01 * values.mean())
    assert errors.sum() / values.sum() < 0.015 and np.median(shares) < 0.01 and np.quantile(shares,
                                                                                            0.99) < 0.15


def test_bc6h_follows_every_shape_and_contrast(lumel):
    """Two flat colours in a block, divided along a straight line, reach each of the encoder's modes."""
    bake = lumel.bake(Scene().quad("floor", (0, 0, 0), (8, 8)), density=16, quality="preview")
    random, (height, width) = np.random.default_rng(1), bake.page().shape[:2]
    across, down = np.meshgrid(np.arange(4), np.arange(4))
    sides = [across >= 2, across >= 3, across >= 1, down >= 2, down >= 1, down >= 3, across + down >= 5]
    page = np.zeros((height, width, 3))
    for y, x in np.ndindex(height // 4, width // 4):
        color = 2 ** random.uniform(-4, 10) * random.uniform(0.5, 1, 3)
        other = color * 2 ** (random.uniform(-1, 1, 3) * random.choice([0.02, 0.3, 0.8]))
        page[4 * y:4 * y + 4, 4 * x:4 * x + 4] = np.where(sides[random.integers(7)][..., None], color, other)
    write_image(bake.path / "lightmap-0.exr", page)
    folder, _ = convert(lumel, bake, "bc6h")
    covered = bake.states() >= BURIED
    assert read_light(folder / "lightmap-0.ktx2")[covered] == pytest.approx(page[covered], rel=0.04)


@pytest.mark.parametrize("to", ["hdr", "rgbm", "rgb9e5", "bc6h"])
def test_sunlight_is_scaled_and_not_clipped(lumel, to):
    bake = lumel.bake(yard(1e5), density=4, **QUICK)
    folder, manifest = convert(lumel, bake, to)
    errors, values = misses(bake, folder, manifest)
    assert manifest["encoding"]["scale"] > 1 and errors[values.argmax()] < 0.15 * values.max()
    assert read_light(folder / manifest["pages"][0]["lightmap"]).max() <= 65408 < values.max()


def test_the_folder_stands_alone_and_other_layers_become_png(lumel, bake):
    folder, manifest = convert(lumel, bake, "bc6h")
    assert sorted(manifest["files"] + ["bake.json"]) == sorted(file.name for file in folder.iterdir())
    assert (folder / "scene.glb").read_bytes() == (bake.path / "scene.glb").read_bytes()
    for layer, least in (("validity", 0), ("directional", -1), ("ao", 0), ("shadowmask", 0)):
        decoded = least + (1 - least) * read_png(folder / manifest["pages"][0][layer])
        assert np.abs(decoded - bake.page(0, layer)).max() <= (1 - least) * 0.51 / 255


def checkered(lumel, padding):
    """A bake in which each face of some boxes is one flat value, 2 or 200, and each face's places."""
    scene = Scene()
    for index in range(4):
        scene.box(f"box-{index}", (3 * index, 0, 0), (1, 0.7 + index / 9, 0.4))
    bake = lumel.bake(scene, density=20, padding=padding, quality="preview")
    faces = bake.surface().texels.reshape(-1, 6, 2)
    page, values = np.full(bake.page().shape, 9000.0), np.resize([2, 200, 200, 2, 2], len(faces))
    for corners, value in zip(faces, values):
        low, high = np.floor(corners.min(0) - 0.5).astype(int), np.ceil(corners.max(0) + 0.5).astype(int)
        page[max(low[1], 0):high[1], max(low[0], 0):high[0]] = value
    write_image(bake.path / "lightmap-0.exr", page)
    return bake, faces, values


@pytest.mark.parametrize("to, tolerance", [("rgb9e5", 0.002), ("bc6h", 0.05)])
def test_mips_do_not_bleed(lumel, to, tolerance):
    bake, faces, values = checkered(lumel, padding=24)
    folder, manifest = convert(lumel, bake, to)
    levels = read_ktx2(folder / "lightmap-0.ktx2")
    assert len(levels) == manifest["pages"][0]["clean_levels"] >= 4
    for level in levels:
        read = bilinear(level, faces.reshape(-1, 2) * level.shape[1::-1] / levels[0].shape[1::-1])
        assert read[:, 0] == pytest.approx(np.repeat(values, 6), rel=tolerance)


def test_the_whole_chain_never_mixes_two_charts_in_a_texel(lumel):
    bake, _, _ = checkered(lumel, padding=3)
    folder, manifest = convert(lumel, bake, "rgb9e5", mips="all")
    levels = read_ktx2(folder / "lightmap-0.ktx2")
    assert levels[-1].shape == (1, 1, 3) and manifest["pages"][0]["clean_levels"] == 1
    assert all(set(level.ravel()) <= {2, 200, 8992, 9008} for level in levels)


def test_a_mip_keeps_the_light_in_place(lumel):
    bake = lumel.bake(yard(), density=16, padding=12, **QUICK)
    levels = read_ktx2(convert(lumel, bake, "rgb9e5")[0] / "lightmap-0.ktx2")
    points = [(-1.6, 0, -1), (-0.5, 0, -1.5), (1.5, 0, -1.5)]
    places = np.array([bake.surface().locate(np.array(point), UP)[1] for point in points])
    assert bilinear(levels[2], places / 4) == pytest.approx(bake.irradiance(points, UP), rel=0.05)


def unlit_color(glb, name, scratch):
    """The middles of a node's triangles, the linear RGBA that a viewer shows there, and its material."""
    node, matrix = glb.find(name)
    material = glb.doc["materials"][glb.doc["meshes"][node["mesh"]]["primitives"][0]["material"]]
    assert "KHR_materials_unlit" in material["extensions"]
    texture = glb.doc["textures"][material["pbrMetallicRoughness"]["baseColorTexture"]["index"]]
    scratch.write_bytes(glb.view(glb.doc["images"][texture["source"]]["bufferView"]))
    pixels = read_png(scratch)
    pixels[..., :3] = from_srgb(pixels[..., :3])
    return (glb.corners(node, "POSITION").mean(1) @ matrix[:3, :3].T + matrix[:3, 3],
            bilinear(pixels, glb.corners(node, "TEXCOORD_0").mean(1) * pixels.shape[1::-1]), material)


def test_unlit_shows_albedo_times_light_plus_emission(lumel):
    scene, white, glow = yard(), 40, np.array([0, 2, 1])
    halves = scene.texture([[(255, 0, 0)] * 4 + [(0, 0, 255)] * 4])
    scene.quad("rug", (3, 0, -1), (1, 1), material=scene.material(0.8, texture=halves), scale=(-1, 1, 1))
    scene.quad("sign", (3, 0, 1), (1, 1), material=scene.material(0.5, glow, alpha=0.4, alpha_mode="BLEND"))
    scene.box("prop", (0, 3, 3), (1, 1, 1), lightmapped=False, casts=False)
    scene.grid("air", (0, 3, 3), (2, 2, 2), (1, 1, 1))
    bake = lumel.bake(scene, density=16, **QUICK)
    lumel.run("convert", bake, "--to", "unlit", "-o", "unlit.glb", "--white", white)
    glb, scratch = Glb(lumel.folder / "unlit.glb"), lumel.folder / "page.png"
    for name, albedo, emitted, alpha in (("floor", 0.6, 0, 1), ("sign", 0.5, glow, 0.4),
                                         ("rug", np.array([(0, 0, 0.8), (0.8, 0, 0)]), 0, 1)):
        points, colors, material = unlit_color(glb, name, scratch)
        expected = (albedo * bake.irradiance(points, UP, name) + np.pi * emitted) / white
        assert colors[:, :3] == pytest.approx(expected, rel=0.03, abs=3e-4)
        assert colors[:, 3] == pytest.approx(alpha, abs=0.005)
        assert material["alphaMode"] == ("OPAQUE" if alpha == 1 else "BLEND")
    top = 0.6 * np.array(lumel.sample(bake, (0, 3.5, 3), UP, probes=True)) / white
    colors = glb.corners(glb.find("prop")[0], "COLOR_0")[..., :3]
    assert top.min() > 0 and np.abs(colors - top).max(-1).min() < 1e-4


def test_styles_stay_sheets_for_an_engine_and_are_mixed_for_a_viewer(lumel):
    scene = Scene().quad("floor", (0, 0, 0), (2, 2)).sky((1, 1, 1))
    bake = lumel.bake(scene.light("lamp", "point", (0, 2, 0), intensity=40, style="door"), density=16,
                      **QUICK)
    sheet = read_image(bake.path / bake.manifest["styled_tiles"]["sheets"][0])
    for to in ("hdr", "rgbm", "rgb9e5", "bc6h"):
        folder, manifest = convert(lumel, bake, to)
        decoded = read_light(folder / manifest["styled_tiles"]["sheets"][0]) * manifest["encoding"]["scale"]
        assert sheet.max() > 9 and np.abs(decoded - sheet).sum() < 0.02 * sheet.sum()
        assert (folder / "styles.json").read_bytes() == (bake.path / "styles.json").read_bytes()
    for switch in ("door=on", "door=off"):
        lumel.run("convert", bake, "--to", "unlit", "-o", "a.glb", "--white", 20, "--switch", switch)
        points, colors, _ = unlit_color(Glb(lumel.folder / "a.glb"), "floor", lumel.folder / "page.png")
        (reading,) = lumel.json("sample", bake, *options(at=points[0], normal=UP, switch=switch))
        assert colors[0, :3] == pytest.approx(0.6 / 20 * np.array(reading["irradiance"]), rel=0.02)


def test_a_conversion_never_replaces_a_bake(lumel, bake):
    before = bake.files()
    assert "holds a bake" in lumel.refusal("convert", bake, "--to", "hdr", "-o", bake)
    assert bake.files() == before
    folder, _ = convert(lumel, bake, "hdr")
    lumel.run("convert", bake, "--to", "rgbm", "-o", folder)
    assert not list(folder.glob("*.hdr"))
    assert "was converted" in lumel.refusal("convert", folder, "--to", "bc6h", "-o", "again")
    assert "not a bake folder" in lumel.refusal("convert", ".", "--to", "unlit", "-o", "a.glb")
    assert "--mips is for" in lumel.refusal("convert", bake, "--to", "hdr", "-o", "x", "--mips", "all",
                                            status=2)
    assert "--detail" in lumel.refusal("convert", bake, "--to", "unlit", "-o", "a.glb", "--detail", 9000)
