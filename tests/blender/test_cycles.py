"""The light that the add-on applies to a .blend file, against Cycles' bake of that file on the same UVs."""
import bpy
import numpy as np
import pytest

from studio import corner, feed, image, lamp, material, mesh, node, pixels, settle, shade, world


def point():
    lamp("POINT", energy=100, color=(1, 0.8, 0.6), shadow_soft_size=0.1)


def spot():
    lamp("SPOT", energy=200, spot_size=1.6, spot_blend=0.6, shadow_soft_size=0.05)


def sun():
    lamp("SUN", degrees=(35, 30, 10), energy=3, angle=0.1)


def area():
    lamp("AREA", energy=50, shape="RECTANGLE", size=0.8, size_y=0.3).scale = (2, 1, 1)


def disc():
    lamp("AREA", energy=50, shape="DISK", size=1).scale = (-1, 1, 1)


def world_color():
    shade(world(), "Background", (0.3, 0.5, 0.9, 1), 2)


def world_image():
    sky, colors = world(), np.full((32, 64, 3), 0.1)
    sky.cycles.sampling_method, sky.cycles.sample_map_resolution = "MANUAL", 64
    colors[20:26, 34:42] = (20, 15, 5)
    turned = node(sky, "Mapping", node(sky, "TexCoord").outputs["Generated"], None, (0, 0, 0.6)).outputs[0]
    picture = node(sky, "TexEnvironment", turned, image=image("sky", colors, True))
    shade(sky, "Background", picture.outputs[0], 1.5)


def emission():
    glow = shade(material("glow"), "Emission", (1, 0.6, 0.3, 1), 8)
    mesh("panel", "plane", glow, (1, -0.5, 1.5), (0.4, 0.4, 1), (0, 30, 0))


def textures():
    """A mapped image on the floor, a cut-out above it, and a wall of vertex colours."""
    sun()
    floor, colors = bpy.data.materials["floor"], np.full((32, 32, 4), (0.2, 0.2, 0.9, 1))
    colors[:12, :20] = (0.9, 0.9, 0.2, 1)
    uv = node(floor, "TexCoord").outputs["UV"]
    mapping = node(floor, "Mapping", uv, (0.3, 0.1, 0), (0, 0, 0.5), (0.7, 1.2, 1))
    picture = node(floor, "TexImage", mapping.outputs[0], image=image("tiles", colors))
    shade(floor, "BsdfDiffuse", picture.outputs[0])

    leaf, colors[:12, :20, 3] = material("leaf"), 0
    picture = node(leaf, "TexImage", image=image("leaf", colors), extension="EXTEND")
    shade(leaf, "MixShader", picture.outputs["Alpha"], node(leaf, "BsdfTransparent").outputs[0],
          node(leaf, "BsdfDiffuse", picture.outputs[0]).outputs[0])
    mesh("leaf", "plane", leaf, (1.5, -1, 2), (0.8, 0.8, 1))

    wall = bpy.data.materials["red"]
    layer = bpy.data.objects["west"].data.color_attributes.new("paint", "FLOAT_COLOR", "POINT")
    layer.data.foreach_set("color", [0.1, 0.9, 0.1, 1] * 4)
    shade(wall, "BsdfDiffuse", node(wall, "VertexColor", layer_name="paint").outputs[0])


def principled():
    """Blender's default material, whose highlight Lumel leaves out; in a scene measured in centimetres."""
    point()
    bpy.context.scene.unit_settings.scale_length = 0.01
    bpy.context.scene.lumel.density *= 100
    for item in (item for item in bpy.data.objects if item.type == "MESH"):
        color = item.data.materials[0].node_tree.nodes["Diffuse BSDF"].inputs[0].default_value[:]
        item.data.materials[0] = material("principled")
        feed(item.data.materials[0].node_tree.nodes["Principled BSDF"].inputs["Base Color"], color)


def cycles_bake(items, size):
    """Diffuse light without colour; -1 where the objects have no texel."""
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = 256, False, False
    scene.cycles.diffuse_bounces = scene.cycles.max_bounces
    target = image("cycles", np.full((size[1], size[0], 3), -1), True)
    bpy.ops.object.select_all(action="DESELECT")
    for item in items:
        item.select_set(True)
        paint = item.data.materials[0]
        paint.node_tree.nodes.active = node(paint, "TexImage", image=target)
    bpy.context.view_layer.objects.active = items[0]
    bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT", "INDIRECT"}, margin=0, use_clear=False,
                        uv_layer="Lumel")
    return pixels(target)[..., :3]


@pytest.mark.parametrize("add_light", [point, spot, sun, area, disc, world_color, world_image, emission,
                                       textures, principled])
def test_the_light_is_within_five_percent_of_cycles(add_light, tmp_path):
    names = corner().keys()
    bpy.context.scene.lumel.quality, bpy.context.scene.lumel.density = "final", 10
    add_light()
    assert settle().reader.warnings == []
    bpy.ops.lumel.apply()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "lit.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "lit.blend"))

    page = bpy.data.images["Lumel page 0"]
    ours, theirs = pixels(page)[..., :3], cycles_bake([bpy.data.objects[name] for name in names], page.size)
    baked = theirs[..., 0] >= 0
    error = np.abs(ours - theirs)[baked].sum() / theirs[baked].sum()
    bias = ours[baked].sum(0) / theirs[baked].sum(0) - 1
    print(f"\n{add_light.__name__}: error {error:.1%}, bias {bias.mean():+.1%}, {baked.sum()} texels")
    assert baked.sum() > 2000 and error < 0.05 and np.abs(bias).max() < 0.05
