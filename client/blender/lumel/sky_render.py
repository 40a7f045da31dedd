"""The script of the Blender that sky.py starts. It reads world.blend in the folder that it is given. It
writes sky.npy, an equirectangular image with its bottom row first, and suns.json. A Sky Texture's sun is
smaller than a pixel of that image, so it is left out and measured by itself."""
import json
import math
import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from numpy.typing import NDArray

NARROWEST, WIDEST = 512, 2048  # pixels of the sky
LEAST_SAMPLES, MOST_SAMPLES = 4, 64
SUN_PIXELS, SUN_SAMPLES = 32, 16
SUN_MARGIN = 1.1  # The view of a sun is this many times as wide as its disc.
SKIES_WITH_SUNS = {"NISHITA", "SINGLE_SCATTERING", "MULTIPLE_SCATTERING"}


def load_scene(folder: Path) -> Any:
    with bpy.data.libraries.load(str(folder / "world.blend")) as (stored, loaded):
        loaded.worlds = stored.worlds
    scene = bpy.data.scenes.new("sky")
    scene.world = loaded.worlds[0]
    scene.world.cycles_visibility.camera, scene.world.cycles.sampling_method = True, "NONE"
    scene.camera = bpy.data.objects.new("eye", bpy.data.cameras.new("eye"))
    scene.collection.objects.link(scene.camera)
    scene.render.engine, scene.render.filepath = "CYCLES", str(folder / "view.exr")
    scene.render.image_settings.file_format, scene.render.image_settings.color_depth = "OPEN_EXR", "32"
    scene.render.use_persistent_data = True
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.cycles.pixel_filter_type = "BOX"
    return scene


def freeze(tree: Any) -> None:
    """Keeps the values of the user's frame, and shows the camera what a diffuse ray would see."""
    tree.animation_data_clear()
    for link in [link for link in tree.links if link.from_node.type == "LIGHT_PATH"]:
        constant = tree.nodes.new("ShaderNodeValue").outputs[0]
        constant.default_value = link.from_socket.name in ("Is Diffuse Ray", "Is Reflection Ray")
        tree.links.new(constant, link.to_socket)


def render(scene: Any, width: int, height: int, samples: int) -> NDArray[Any]:
    scene.render.resolution_x, scene.render.resolution_y, scene.cycles.samples = width, height, samples
    bpy.ops.render.render(write_still=True, scene=scene.name)
    image = bpy.data.images.load(scene.render.filepath)
    pixels = np.empty((height, width, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    bpy.data.images.remove(image)
    colors: NDArray[Any] = np.nan_to_num(pixels[..., :3], posinf=0).clip(0)
    return colors


def measure_sun(scene: Any, node: Any) -> dict[str, Any]:
    """Sums what the disc adds to a close view of it. The node's sun is dark afterwards."""
    level, height = math.cos(node.sun_elevation), math.sin(node.sun_elevation)
    towards = Vector((level * math.sin(node.sun_rotation), level * math.cos(node.sun_rotation), height))
    towards = node.texture_mapping.rotation.to_matrix().transposed() @ towards
    field = SUN_MARGIN * node.sun_size
    scene.camera.rotation_euler, scene.camera.data.angle = towards.to_track_quat("-Z", "Y").to_euler(), field
    with_sun = render(scene, SUN_PIXELS, SUN_PIXELS, SUN_SAMPLES)
    node.sun_intensity = 0
    disc = with_sun - render(scene, SUN_PIXELS, SUN_PIXELS, SUN_SAMPLES)
    step = 2 * math.tan(scene.camera.data.angle / 2) / SUN_PIXELS
    places = (np.arange(SUN_PIXELS) + 0.5 - SUN_PIXELS / 2) * step
    projected_solid_angles = step ** 2 / (1 + places ** 2 + places[:, None] ** 2) ** 2
    irradiance = (disc * projected_solid_angles[..., None]).sum((0, 1)).clip(0)
    return {"towards": towards[:], "angle": node.sun_size, "irradiance": irradiance.tolist()}


def render_sky(scene: Any, nodes: list[Any]) -> NDArray[Any]:
    """An image in the world may hold a small sun, so each of its pixels gets a sample."""
    finest = max((node.image.size[0] for node in nodes if getattr(node, "image", None)), default=0)
    width = min(max(finest, NARROWEST), WIDEST)
    lens = scene.camera.data
    scene.camera.rotation_euler, lens.type = (math.pi / 2, 0, -math.pi / 2), "PANO"
    (lens if hasattr(lens, "panorama_type") else lens.cycles).panorama_type = "EQUIRECTANGULAR"
    samples = min(max(round((finest / width) ** 2), LEAST_SAMPLES), MOST_SAMPLES)
    return render(scene, width, width // 2, samples)


def main(folder: Path) -> None:
    scene = load_scene(folder)
    trees = [scene.world.node_tree, *bpy.data.node_groups]
    for tree in trees:
        freeze(tree)
    nodes = [node for tree in trees for node in tree.nodes]
    suns = [measure_sun(scene, node) for node in nodes
            if node.type == "TEX_SKY" and node.sky_type in SKIES_WITH_SUNS and node.sun_disc]
    (folder / "suns.json").write_text(json.dumps([sun for sun in suns if any(sun["irradiance"])]))
    np.save(folder / "sky.npy", render_sky(scene, nodes))


if __name__ == "__main__":
    main(Path(sys.argv[-1]))
