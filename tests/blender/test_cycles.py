"""The light that the add-on applies to a .blend file, against Cycles' bake of that file on the same UVs."""
import bpy
import numpy as np
import pytest

from lumel.blackbody import blackbody_color
from studio import (collection, corner, feed, image, lamp, material, mesh, node, node_group, pixels,
                    settle, shade, with_nodes, world)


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


def portal():
    world_color()
    lamp("AREA", energy=500, size=2).data.cycles.is_portal = True


def unnormalized_lamps():
    """Each has a colour of its own, so each is judged by itself."""
    panel = lamp("AREA", energy=200, color=(1, 0, 0), shape="ELLIPSE", size=0.5, size_y=0.2, normalize=False)
    panel.scale.x = 2
    lamp("POINT", energy=300, color=(0, 1, 0), shadow_soft_size=0.1, normalize=False).scale = (2, 2, 2)
    lamp("SUN", energy=100, color=(0, 0, 1), angle=0.2, normalize=False)


def unnormalized_points():
    lamp("SPOT", energy=300, color=(1, 0, 0), shadow_soft_size=0.1, spot_size=2, normalize=False)
    lamp("POINT", energy=30, color=(0, 1, 0), shadow_soft_size=0, normalize=False)
    lamp("SUN", energy=2, color=(0, 0, 1), angle=0, normalize=False)


def lamp_not_diffuse():
    point()
    lamp("POINT", (0, 0, 2), energy=100).visible_diffuse = False


def emitter_not_diffuse():
    """An emitter and the world light nothing, though the emitter still casts a shadow."""
    point(), emission(), world_color()
    bpy.data.objects["panel"].visible_diffuse = bpy.context.scene.world.cycles_visibility.diffuse = False
    return ["panel"]


def lamp_without_bounces():
    lamp("POINT", energy=100, shadow_soft_size=0.1).data.cycles.max_bounces = 0


def shadow_visibility():
    """A lamp shines through the shade around it."""
    point()
    paper = material("paper", (0.5, 0.5, 0.5))
    mesh("shade", "cube", paper, (0.6, -0.8, 2.4), [0.15] * 3).visible_shadow = False
    return ["shade"]


def shadowless_emitter():
    """The bulb around a lamp glows red, and lets the lamp's green out."""
    lamp("POINT", energy=100, color=(0, 1, 1), shadow_soft_size=0.01)
    glow = shade(material("glow"), "Emission", (1, 0, 0, 1), 100)
    mesh("bulb", "cube", glow, (0.6, -0.8, 2.4), [0.08] * 3).visible_shadow = False
    return ["bulb"]


def collections():
    """Only the point lamp and one instance of a shelf are rendered."""
    point()
    hidden = collection("hidden", lamp("SUN", energy=9), is_rendered=False)
    collection("inner", mesh("roof", "plane", location=(0, 0, 2)), parent=hidden)
    kit = collection("kit", mesh("shelf", "plane", None, (1, 0, 1), (0.4, 0.4, 1)), parent=hidden)
    collection("spares", mesh("lid", "plane", location=(0, 0, 1.5)), parent=kit, is_rendered=False)
    bpy.ops.object.collection_instance_add(collection="kit")


def scattered_from_a_hidden_object():
    """Geometry nodes render their instances of an object that is not rendered itself."""
    point()
    source = mesh("source", "plane", None, (0, 0, -5))
    source.hide_render = True
    tree = node_group("copy", "GeometryNodeTree", "NodeSocketGeometry")
    info = tree.nodes.new("GeometryNodeObjectInfo")
    feed(info.inputs["Object"], source), feed(info.inputs["As Instance"], True)
    feed(tree.nodes.new("NodeGroupOutput").inputs[0], info.outputs["Geometry"])
    mesh("shelf", "plane", None, (1, 0, 1), (0.4, 0.4, 1)).modifiers.new("copy", "NODES").node_group = tree


def color_attributes():
    """The floor renders another attribute than is being painted. A wall lacks the one that it names."""
    sun()
    layers = bpy.data.objects["floor"].data.color_attributes
    for name, color in ("painted", [0.9, 0.1, 0.1, 1]), ("rendered", [0.1, 0.9, 0.9, 1]):
        layers.new(name, "FLOAT_COLOR", "POINT").data.foreach_set("color", color * 4)
    layers.active_color_index, layers.render_color_index = 0, 1
    mesh("east", "plane", material("bare"), (2, 0, 1), (1, 1.5, 1), (0, 90, 0))
    for name, layer in ("floor", ""), ("bare", "absent"):
        paint = bpy.data.materials[name]
        shade(paint, "BsdfDiffuse", node(paint, "VertexColor", layer_name=layer).outputs[0])


def blackbody():
    bulb = with_nodes(lamp("POINT", energy=60, shadow_soft_size=0.1).data)
    shade(bulb, "Emission", node(bulb, "Blackbody", 2700).outputs[0], 1)
    emission()
    glow = bpy.data.materials["glow"]
    shade(glow, "Emission", node(glow, "Blackbody", 9000).outputs[0], 4)


def sky_texture():
    sky = world()
    shade(sky, "Background", node(sky, "TexSky", sun_elevation=0.6, sun_rotation=2).outputs[0], 0.1)


def mixed_world():
    """Its image is tilted and tinted, and the camera sees another background."""
    world_image()
    sky = bpy.context.scene.world
    sky.node_tree.nodes["Mapping"].inputs["Rotation"].default_value = (0.4, 0.2, 5)
    lit = node(sky, "MixRGB", 1, sky.node_tree.nodes["Environment Texture"].outputs[0], (1, 0.5, 2, 1),
               blend_type="MULTIPLY")
    shade(sky, "MixShader", node(sky, "LightPath").outputs["Is Camera Ray"],
          node(sky, "Background", lit.outputs[0]).outputs[0],
          node(sky, "Background", (9, 0, 0, 1)).outputs[0])


def cycles_bake(items, size):
    """Diffuse light without colour; -1 where the objects have no texel."""
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = 256, False, False
    scene.cycles.diffuse_bounces = scene.cycles.max_bounces
    if scene.world:  # The usual map takes longer to build than the bake takes.
        scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 128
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


NEWER = [unnormalized_lamps, unnormalized_points] if bpy.app.version >= (4, 5) else []


@pytest.mark.parametrize("add_light", [
    point, spot, sun, area, disc, world_color, world_image, emission, textures, principled, portal,
    lamp_not_diffuse, emitter_not_diffuse, lamp_without_bounces, shadow_visibility, shadowless_emitter,
    collections, scattered_from_a_hidden_object, color_attributes, blackbody, sky_texture, mixed_world,
    *NEWER])
def test_the_light_is_within_five_percent_of_cycles(add_light, tmp_path):
    """A scene yields the names of the objects that it expects a warning about."""
    names = corner().keys()
    bpy.context.scene.lumel.quality, bpy.context.scene.lumel.density = "final", 10
    warned_of = add_light() or []
    assert [warning.split('"')[1] for warning in settle().reader.warnings] == warned_of
    bpy.ops.lumel.apply()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "lit.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "lit.blend"))

    page = bpy.data.images["Lumel page 0"]
    ours, theirs = pixels(page)[..., :3], cycles_bake([bpy.data.objects[name] for name in names], page.size)
    baked = theirs[..., 0] >= 0
    error = np.abs(ours - theirs)[baked].sum() / theirs[baked].sum()
    bias = ours[baked].sum(0) / theirs[baked].sum(0) - 1
    print(f"\n{add_light.__name__}: error {error:.1%}, bias {max(bias, key=abs):+.1%}, {baked.sum()} texels")
    assert baked.sum() > 2000 and error < 0.05 and np.abs(bias).max() < 0.05


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="A light's temperature came with Blender 4.5.")
def test_a_blackbody_has_blenders_colour_at_every_temperature():
    bulb = lamp("POINT", use_temperature=True).data
    for bulb.temperature in range(800, 20001, 200):
        theirs = np.array(bulb.temperature_color)
        assert np.abs(blackbody_color(bulb.temperature) - theirs).max() < 0.03 * theirs.max()
