"""glTF's texture formats and hidden nodes, and the forms of an OpenEXR sky."""
import numpy as np
import OpenImageIO
import pytest

import foreign
from builder import QUAD_INDICES, QUAD_UVS, UP, DOWN, Scene, png_bytes, quad_corners
from edits import change, move

QUICK = {"density": 8, "bounces": 0, "samples": 16}
ORIGIN = (0, 0, 0)
GREEN = np.full((16, 16, 4), (0, 255, 0, 255), np.uint8)
HIDDEN = {"KHR_node_visibility": {"visible": False}}


def encode(path, pixels, compression, channels=None, kind=None, tile=0, origin=0):
    """Writes an image with OpenImageIO, and yields its bytes."""
    form = OpenImageIO.ImageSpec(*pixels.shape[1::-1], pixels.shape[2], kind or "uint8")
    form.attribute("compression", compression)
    form.tile_width = form.tile_height = tile
    form.x = form.y = origin
    form.channelnames = channels or form.channelnames
    image = OpenImageIO.ImageOutput.create(str(path))
    assert image.open(str(path), form) and image.write_image(pixels) and image.close()
    return path.read_bytes()


def panel(extension, media_type, data):
    """A small emitter 1 m above a floor, whose texture needs the extension."""
    scene = Scene().quad("floor", ORIGIN, (1, 1))
    image = scene.add("images", {"name": "sign", "bufferView": scene.view(data), "mimeType": media_type})
    texture = {"index": scene.add("textures", {"extensions": {scene.use(extension): {"source": image}}})}
    scene.doc["extensionsRequired"] = [extension]
    material = scene.material(emission=100, name="neon", emission_texture=texture)
    return scene.node("panel", scene.mesh(quad_corners(UP, (0.1, 0.1), DOWN), QUAD_INDICES, uv0=QUAD_UVS,
                                          material=material), lightmapped=False)


def image_of(glb, texture, *path):
    for key in path:
        texture = texture[key]
    return glb.view(glb.doc["images"][texture["source"]]["bufferView"])


@pytest.mark.parametrize("compression", ["lossless:70", "webp:95"])
def test_a_webp_texture_colours_the_light_and_comes_back(lumel, compression):
    data = encode(lumel.folder / "sign.webp", GREEN, compression)
    bake = lumel.bake(panel("EXT_texture_webp", "image/webp", data), **QUICK)
    assert bake.irradiance(ORIGIN, UP) == pytest.approx([0, 1, 0], abs=0.04) and bake.warnings == []
    assert image_of(bake.glb, bake.glb.doc["textures"][0], "extensions", "EXT_texture_webp") == data
    assert bake.glb.doc["extensionsRequired"] == ["EXT_texture_webp"]


def test_edits_leave_each_image_where_gltf_allows_its_format(lumel):
    data = encode(lumel.folder / "sign.webp", GREEN, "webp:95")
    scene = panel("EXT_texture_webp", "image/webp", data)
    glb = lumel.bake(scene, [change("material", "neon", albedo_texture={"image": "sign"})], **QUICK).glb
    assert [image_of(glb, texture, "extensions", "EXT_texture_webp") for texture in glb.doc["textures"]
            if "source" not in texture] == [data] * 2

    (lumel.folder / "red.png").write_bytes(png_bytes([[(255, 0, 0)]]))
    glb = lumel.bake(scene, [change("image", "sign", file="red.png")], **QUICK).glb
    (texture,) = glb.doc["textures"]
    assert "extensions" not in texture and image_of(glb, texture).startswith(b"\x89PNG")


def test_an_objs_webp_texture_becomes_png(lumel):
    encode(lumel.folder / "sign.webp", GREEN, "webp:95")
    (lumel.folder / "floor.mtl").write_text("newmtl paint\nmap_Kd sign.webp\n")
    (lumel.folder / "a.obj").write_text(foreign.OBJ)
    bake = lumel.bake("a.obj", sky=(1, 1, 1), **QUICK)
    assert image_of(bake.glb, bake.glb.doc["textures"][0]).startswith(b"\x89PNG") and bake.warnings == []


def test_a_webp_texture_that_is_cut_short_is_named(lumel):
    noise = np.random.default_rng(1).integers(0, 256, GREEN.shape, np.uint8)
    data = encode(lumel.folder / "sign.webp", noise, "webp:95")[:-100]
    (warning,) = lumel.bake(panel("EXT_texture_webp", "image/webp", data), **QUICK).warnings
    assert 'image "sign"' in warning and "cut short" in warning


@pytest.mark.parametrize("extension, media_type, name", [("KHR_texture_basisu", "image/ktx2", "KTX2"),
                                                         ("EXT_texture_avif", "image/avif", "AVIF"),
                                                         ("MSFT_texture_dds", "image/vnd-ms.dds", "DDS")])
def test_a_texture_with_no_decoder_is_passed_through(lumel, extension, media_type, name):
    data = b"No decoder looks at these bytes."
    scene = panel(extension, media_type, data)
    bake = lumel.bake(scene, **QUICK)
    (warning,) = bake.warnings
    assert 'image "sign"' in warning and name in warning
    assert bake.irradiance(ORIGIN, UP) == pytest.approx([0.6] * 3, abs=0.03)
    assert image_of(bake.glb, bake.glb.doc["textures"][0], "extensions", extension) == data
    assert bake.glb.doc["extensionsRequired"] == [extension]

    fallback = {"bufferView": scene.view(png_bytes(GREEN)), "mimeType": "image/png"}
    scene.doc["textures"][0]["source"] = scene.add("images", fallback)
    bake = lumel.bake(scene, **QUICK)
    assert bake.irradiance(ORIGIN, UP) == pytest.approx([0, 1, 0], abs=0.04) and bake.warnings == []


def test_hidden_nodes_neither_shine_nor_shade_and_stay_hidden(lumel):
    scene = Scene().quad("floor", ORIGIN, (2, 2)).light("sun", "sun", intensity=2)
    scene.doc["extensionsRequired"] = [scene.use("KHR_node_visibility")]
    scene.node("attic", parent="floor", extensions=HIDDEN)
    scene.box("roof", UP, (2, 0.1, 2), parent="attic", extensions={"KHR_node_visibility": {"visible": True}})
    scene.light("lamp", "point", (0, 0.5, 0), intensity=40, radius=0.1).find("lamp")["extensions"] |= HIDDEN
    scene.grid("air", UP, (1, 1, 1), (1, 1, 1), extensions=HIDDEN)
    bake = lumel.bake(scene, [move("floor", (0.1, 0, 0))], **QUICK)
    assert bake.irradiance(ORIGIN, UP) == pytest.approx([2] * 3, rel=0.01) and bake.warnings == []
    assert list(bake.objects) == ["floor"] and bake.grid()["id"] == "air"
    for name in ("attic", "roof", "lamp"):
        assert bake.glb.find(name)[0]["extensions"] == scene.find(name)["extensions"]
    assert len(bake.glb.corners(bake.glb.find("roof")[0], "POSITION")) == 12


def lit_by(lumel, name):
    return lumel.bake(Scene().quad("floor", ORIGIN, (1, 1)), sky=name, density=4, bounces=0,
                      samples=256).irradiance(ORIGIN, UP) / np.pi


@pytest.mark.parametrize("compression, form", [
    ("dwaa", {}), ("dwab", {"kind": "float"}), ("pxr24", {"kind": "float"}), ("b44", {}),
    ("dwab", {"tile": 32, "origin": -5}), ("zip", {"channels": ["View.R", "View.G", "View.B"]})], ids=str)
def test_an_exr_sky_is_read_however_it_is_stored(lumel, compression, form):
    sky = np.zeros((64, 128, 3), np.float32)
    sky[:40] = (1, 2, 4)
    encode(lumel.folder / "sky.exr", sky, compression, **{"kind": "half"} | form)
    assert lit_by(lumel, "sky.exr") == pytest.approx([1, 2, 4], rel=0.02)


def test_a_grey_exr_sky_may_pass_the_largest_half(lumel):
    encode(lumel.folder / "sky.exr", np.full((8, 16, 1), 1e5, np.float32), "pxr24", ["Y"], "float")
    assert lit_by(lumel, "sky.exr") == pytest.approx([1e5] * 3, rel=0.02)


def test_an_exr_of_several_layers_is_refused(lumel):
    names = [f"{layer}.{channel}" for layer in ("day", "night") for channel in "RGB"]
    encode(lumel.folder / "sky.exr", np.ones((8, 16, 6), np.float32), "zip", names, "half")
    message = lumel.refusal("bake", lumel.scene_path(Scene()), "--sky", "sky.exr", "-o", "out")
    assert "sky.exr" in message and "several layers" in message
