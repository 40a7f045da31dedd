"""Builds scenes in Blender, and drives the add-on as Blender's timers would."""
import sys
import time

import bpy
import numpy as np

from programs import TIMEOUT

MODULE = "bl_ext.user_default.lumel" if bpy.app.version >= (4, 2) else "lumel"


def enable_addon():
    """The tests then import it as `lumel`, whatever Blender calls it."""
    bpy.ops.preferences.addon_enable(module=MODULE)
    sys.modules |= {name.replace(MODULE, "lumel"): module for name, module in sys.modules.items()
                    if name.startswith(MODULE)}


def preferences():
    return bpy.context.preferences.addons[MODULE].preferences


def start_file(url):
    bpy.ops.wm.read_homefile(use_empty=True)
    preferences().url, preferences().program = url, ""
    bpy.context.scene.lumel.density = 4
    bpy.context.scene.lumel.quality = "preview"


def live():
    from lumel.live import Live
    return Live.current


def run_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while live().tick() and not condition(live().session):
        assert time.monotonic() < deadline, live().session.problem or live().session.summary
        time.sleep(0.002)
    return live().session


def settle():
    """Connects if need be, and waits for the light of the scene as it is. Yields the session."""
    if not live():
        bpy.ops.lumel.connect()
    return run_until(lambda session: session.quality == bpy.context.scene.lumel.quality)


def node(owner, kind, *inputs, **members):
    """Adds a node to a material or a world. An input is a value, an output to link, or None to leave it."""
    added = owner.node_tree.nodes.new("ShaderNode" + kind)
    for name, value in members.items():
        setattr(added, name, value)
    for socket, value in zip((socket for socket in added.inputs if socket.enabled), inputs):
        feed(socket, value)
    return added


def feed(socket, value):
    if isinstance(value, bpy.types.NodeSocket):
        socket.id_data.links.new(value, socket)
    elif value is not None:
        socket.default_value = value


def with_nodes(owner):
    if bpy.app.version < (5, 1):
        owner.use_nodes = True
    return owner


def node_group(name, kind, socket):
    """It has one input and one output."""
    tree = bpy.data.node_groups.new(name, kind)
    if bpy.app.version < (4, 0):
        tree.inputs.new(socket, "in"), tree.outputs.new(socket, "out")
    else:
        for side in "INPUT", "OUTPUT":
            tree.interface.new_socket(side, in_out=side, socket_type=socket)
    return tree


def collection(name, *members, parent=None, is_rendered=True):
    """Takes the objects out of the collections that they were in."""
    made = bpy.data.collections.new(name)
    made.hide_render = not is_rendered
    (parent or bpy.context.scene.collection).children.link(made)
    for item in members:
        item.users_collection[0].objects.unlink(item)
        made.objects.link(item)
    return made


def shade(owner, kind, *inputs):
    """Makes a new node the owner's surface."""
    feed(owner.node_tree.get_output_node("ALL").inputs["Surface"], node(owner, kind, *inputs).outputs[0])
    return owner


def material(name, color=None):
    """A diffuse one, or with no colour Blender's default."""
    made = with_nodes(bpy.data.materials.new(name))
    return shade(made, "BsdfDiffuse", (*color, 1)) if color else made


def world():
    bpy.context.scene.world = with_nodes(bpy.data.worlds.new("world"))
    return bpy.context.scene.world


def image(name, colors, is_float=False):
    """Of rows of RGB or RGBA, the bottom one first."""
    colors = np.asarray(colors, np.float32)
    made = bpy.data.images.new(name, colors.shape[1], colors.shape[0], alpha=True, float_buffer=is_float)
    made.pixels.foreach_set(np.dstack([colors, np.ones_like(colors)])[..., :4].ravel())
    made.pack()
    return made


def mesh(name, kind, paint=None, location=(0, 0, 0), scale=(1, 1, 1), degrees=(0, 0, 0)):
    """One of Blender's primitives, such as "plane" or "cube", which are 2 m wide."""
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(location=location, rotation=np.radians(degrees))
    made = bpy.context.object
    made.name, made.scale = name, scale
    if paint:
        made.data.materials.append(paint)
    return made


def lamp(kind, location=(0.6, -0.8, 2.4), degrees=(25, 10, 30), **members):
    bpy.ops.object.light_add(type=kind, location=location, rotation=np.radians(degrees))
    for name, value in members.items():
        setattr(bpy.context.object.data, name, value)
    return bpy.context.object


def corner():
    """A floor, two coloured walls and a crate in the air, with no symmetry that could hide a wrong axis."""
    mesh("floor", "plane", material("floor", (0.7, 0.7, 0.7)), scale=(2, 1.5, 1))
    mesh("west", "plane", material("red", (0.8, 0.2, 0.1)), (-2, 0, 1), (1, 1.5, 1), (0, 90, 0))
    mesh("north", "plane", material("teal", (0.1, 0.6, 0.6)), (0, 1.5, 1), (-2, 1, 1), (90, 0, 0))
    mesh("crate", "cube", material("crate", (0.6, 0.5, 0.2)), (-0.6, 0.3, 0.7), (0.4, 0.3, 0.3), (0, 0, 25))
    return bpy.data.objects


def pixels(picture):
    return np.array(picture.pixels[:]).reshape(picture.size[1], picture.size[0], 4)
