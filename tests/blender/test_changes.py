"""What the add-on sends, and when."""
import ast
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import bpy
import msgpack
import numpy as np
import pytest

import lumel
from builder import png_bytes
from lumel import connection, link, packing, reader, sky
from programs import BUILD, LUMELD, Daemon, Lumel
from studio import (collection, corner, feed, image, lamp, live, material, mesh, node, node_group,
                    preferences, run_until, settle, shade, world)
from wire import Connection


@pytest.fixture
def sent(monkeypatch):
    """Calling it waits for the light, and yields the ops that went to the daemon since the last call."""
    ops, ask = [], connection.Connection.ask

    def overhear(self, kind, **members):
        ops.extend(msgpack.unpackb(edit)["op"] for edit in members.get("edits", []))
        return ask(self, kind, **members)

    def take():
        settle()
        taken, ops[:] = sorted(ops), []
        return taken

    monkeypatch.setattr(connection.Connection, "ask", overhear)
    return take


def resident(kind):
    """By id, as another client finds them in the daemon."""
    session = settle()
    with Connection(session.link.url) as witness:
        edits = witness.ask("fetch", scene=session.link.name)["edits"]
    return {edit.get("id"): edit for edit in edits if edit["op"] == f"{kind}.set"}


def test_moving_an_object_sends_no_mesh(sent):
    crate = corner()["crate"]
    crate.modifiers.new("bevel", "BEVEL")
    lamp("POINT", energy=100)
    assert "mesh.set" in sent()
    before = settle().light.page(0)
    crate.location = (1, -0.5, 0.75)
    assert sent() == ["object.set"]
    assert resident("object")["crate"]["matrix"][12:] == [1, 0.75, 0.5, 1]
    assert not np.allclose(settle().light.page(0), before, rtol=0.2)


def test_each_change_sends_only_itself(sent):
    items, outside, bulb = corner(), world(), lamp("SPOT")
    crate, red = items["crate"], bpy.data.materials["red"]
    sent()
    bulb.data.energy = 20
    assert sent() == ["light.set"]
    red.node_tree.nodes["Diffuse BSDF"].inputs[0].default_value = (0, 1, 0, 1)
    assert sent() == ["material.set"]
    red.name = "green"
    assert sent() == ["material.remove", "material.set", "object.set"]
    shade(outside, "Background", (1, 1, 1, 1), 1)
    assert sent() == ["environment.set"]
    bpy.context.scene.lumel.bounces = 2
    assert sent() == ["settings.set"]
    crate.data.vertices[0].co.z -= 1
    assert sent() == ["mesh.remove", "mesh.set", "object.set"]
    twin = crate.copy()
    bpy.context.collection.objects.link(twin)
    assert sent() == ["object.set"]
    twin.name = "twin"
    assert sent() == ["object.remove", "object.set"]
    twin.hide_set(True)
    assert sent() == ["object.remove"]
    crate.hide_render = True
    assert sent() == ["material.remove", "mesh.remove", "object.remove"]
    items["floor"].select_set(True)
    assert sent() == []


def test_edit_mode_animation_and_undo_are_followed(sent):
    crate = corner()["crate"]
    crate.keyframe_insert("location", frame=1)
    crate.location.z = 3
    crate.keyframe_insert("location", frame=2)
    bpy.context.scene.frame_set(1)
    sent()
    bpy.context.scene.frame_set(2)
    assert sent() == ["object.set"] and resident("object")["crate"]["matrix"][13] == 3
    meshes = resident("mesh")
    bpy.ops.ed.undo_push()
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide()
    assert "mesh.set" in sent() and resident("mesh") != meshes
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert sent() == ["mesh.remove", "mesh.set", "object.set"] and resident("mesh") == meshes


def test_instances_texts_and_custom_properties_arrive(sent):
    source, group = mesh("source", "cube"), bpy.data.collections.new("group")
    bpy.context.collection.objects.unlink(source)
    group.objects.link(source)
    for x in 3, 6:
        bpy.ops.object.collection_instance_add(collection="group", location=(x, 0, 0))
        bpy.context.object.name = f"at-{x}"
    bpy.ops.object.text_add()
    bpy.context.object["lumel_casts"] = 0
    lamp("POINT").data["lumel_style"] = "flicker"
    bpy.ops.object.empty_add(type="CUBE", location=(0, 1, 2))
    bpy.context.object.scale = (1, 2, 3)
    for key, value in ("type", "grid"), ("counts", [2, 1, 1]):
        bpy.context.object[f"lumel_{key}"] = value
    sent()
    assert set(resident("object")) == {"at-3/0", "at-6/0", "Text"} and len(resident("mesh")) == 2
    assert resident("object")["Text"]["casts"] is False and resident("light")["Point"]["style"] == "flicker"
    grid = resident("grid")["Empty"]
    assert (grid["position"], grid["size"], grid["counts"]) == ([0, 2, -1], [2, 6, 4], [2, 1, 1])
    assert settle().light.page(0)[..., :3].max() > 0  # of the style's layer
    source.location.z = 1
    assert sent() == ["object.set"] * 2 and resident("object")["at-6/0"]["matrix"][12:15] == [6, 1, 0]


def test_geometry_nodes_may_scatter_several_meshes():
    tree = node_group("scatter", "GeometryNodeTree", "NodeSocketGeometry")
    start, end, join = map(tree.nodes.new, ["NodeGroupInput", "NodeGroupOutput", "GeometryNodeJoinGeometry"])
    feed(end.inputs[0], join.outputs[0])
    for kind in "Cube", "IcoSphere":
        part, scatter = map(tree.nodes.new, [f"GeometryNodeMesh{kind}", "GeometryNodeInstanceOnPoints"])
        feed(scatter.inputs["Points"], start.outputs[0]), feed(scatter.inputs["Instance"], part.outputs[0])
        feed(join.inputs[0], scatter.outputs[0])
    mesh("field", "plane").modifiers.new("scatter", "NODES").node_group = tree
    meshes = resident("mesh")
    assert len(resident("object")) == 8 and len(meshes) == 2
    part.inputs["Radius"].default_value = 0.5
    assert len(resident("mesh").keys() & meshes.keys()) == 1


def test_nodes_are_followed_through_groups_and_guesses_are_owned_up_to():
    paint, group = material("paint"), node_group("halve", "ShaderNodeTree", "NodeSocketColor")
    mix = group.nodes.new("ShaderNodeMixRGB")
    for inlet, value in zip(mix.inputs, [0.5, group.nodes.new("NodeGroupInput").outputs[0], (0, 0, 0, 1)]):
        feed(inlet, value)
    feed(group.nodes.new("NodeGroupOutput").inputs[0], mix.outputs[0])
    halved = node(paint, "Group", (1, 0.5, 0, 1), node_tree=group).outputs[0]
    shade(paint, "BsdfDiffuse", node(paint, "Gamma", halved, mute=True).outputs[0])
    mesh("floor", "plane", paint)
    assert resident("material")["paint"]["albedo"] == [0.5, 0.25, 0] and not settle().reader.warnings
    mix.inputs[0].default_value = 0
    assert resident("material")["paint"]["albedo"] == [1, 0.5, 0]

    shade(paint, "BsdfDiffuse", node(paint, "TexNoise").outputs["Color"])
    assert "Noise Texture" in settle().reader.warnings[0]
    lost = bpy.data.images.new("lost", 1, 1)
    lost.source, lost.filepath = "FILE", "//absent.png"
    shade(paint, "BsdfDiffuse", node(paint, "TexImage", image=lost).outputs[0])
    assert '"lost" cannot be read' in settle().reader.warnings[0]
    paint.node_tree.nodes["Image Texture"].image = image("wide", np.full((3, 3000, 3), 0.2))
    wide = resident("image")["wide"]
    assert (wide["width"], wide["height"], wide["pixels"]) == (1000, 1, bytes([51, 51, 51, 255]) * 1000)


def test_an_image_is_sent_again_when_it_is_reloaded_and_only_then(sent, tmp_path):
    path, paint = tmp_path / "oak.png", material("paint")
    path.write_bytes(png_bytes([[(10, 10, 10)]]))
    oak = bpy.data.images.load(str(path))
    shade(paint, "BsdfDiffuse", node(paint, "TexImage", image=oak).outputs[0])
    floor = mesh("floor", "plane", paint)
    sent()
    path.write_bytes(png_bytes([[(20, 20, 20)]]))
    oak.reload()
    assert sent() == ["image.set"] and resident("image")["oak.png"]["pixels"][0] == 20
    paint.node_tree.nodes["Image Texture"].extension = "EXTEND"
    assert sent() == ["material.set"]
    oak.name, floor.location.x = "renamed", 1
    assert list(resident("image")) == ["renamed"]


def test_what_renders_is_followed(sent):
    items, bulb = corner(), lamp("AREA")
    outer = collection("outer")
    collection("inner", items["crate"], parent=outer)
    paint = bpy.data.materials["red"]
    shade(paint, "BsdfDiffuse", node(paint, "VertexColor").outputs[0])
    layers = items["west"].data.color_attributes
    for name, level in ("first", 0.25), ("second", 0.5):
        layers.new(name, "FLOAT_COLOR", "POINT").data.foreach_set("color", [level] * 16)
    layers.render_color_index = 0
    sent()
    outer.hide_render = True
    assert sent() == ["material.remove", "mesh.remove", "object.remove"]
    bpy.context.collection.objects.link(items["crate"])
    assert sent() == ["material.set", "mesh.set", "object.set"]
    bulb.visible_diffuse = False
    assert sent() == ["light.remove"]
    items["crate"].visible_shadow = False
    assert sent() == ["object.set"] and '"crate" has Shadow visibility off' in settle().reader.warnings[0]
    layers.render_color_index = 1
    assert sent() == ["mesh.remove", "mesh.set", "object.set"]


def test_cycles_draws_the_world_again_only_when_it_changes(monkeypatch, sent):
    renders, render = [], sky._render
    monkeypatch.setattr(sky, "_render", lambda *arguments: renders.append(1) or render(*arguments))
    crate, outside = corner()["crate"], world()
    ramp = node(outside, "ValToRGB", 1)
    shade(outside, "Background", ramp.outputs[0], 1)
    assert "image.set" in sent() and bpy.data.worlds.keys() == ["world"] and not bpy.data.images
    crate.location.x, ramp.location.x = 1, 500
    assert sent() == ["object.set"] and len(renders) == 1
    ramp.color_ramp.elements[1].color = (0.25, 0.5, 2, 1)
    assert sent() == ["image.set"]
    pixels = settle().reader.items["image", "(world)"]["pixels"]
    assert np.allclose(np.frombuffer(pixels, "<f4").reshape(-1, 3), (0.25, 0.5, 2), rtol=0.01)

    monkeypatch.setattr(sky, "_render", lambda _, scratch: render("false", scratch))
    ramp.inputs[0].default_value = 0
    warnings = " ".join(settle().reader.warnings)
    assert "Cycles cannot draw the world" in warnings and "guessed at" in warnings


def test_a_world_may_hold_any_kind_of_node():
    tree = world().node_tree
    for kind in (name for name in dir(bpy.types) if name.startswith("ShaderNode")):
        with suppress(RuntimeError):  # Some of them are abstract.
            tree.nodes.new(kind)
    before = list(sky._tree_values(tree))
    assert len(tree.nodes) > 80 and list(sky._tree_values(tree)) == before
    tree.nodes["RGB Curves"].mapping.curves[0].points[0].location.y = 0.5
    assert list(sky._tree_values(tree)) != before


def test_a_paused_scene_takes_changes_and_is_baked_when_it_resumes():
    crate = corner()["crate"]
    version = settle().link.accepted[1]
    bpy.context.scene.lumel.paused = True
    run_until(lambda session: session.summary == "Paused")
    crate.location.x = 1
    assert run_until(lambda session: session.link.accepted[1] > version).quality == "none"
    bpy.context.scene.lumel.paused = False
    assert settle().summary == "Preview"


def test_a_refused_change_is_shown_until_it_is_mended():
    crate = corner()["crate"]
    settle()
    crate["lumel_density_scale"] = -1
    crate.location.x = 0
    session = run_until(lambda session: session.problem)
    assert "crate" in session.problem and "density_scale" in session.problem
    assert not bpy.ops.lumel.apply.poll()
    del crate["lumel_density_scale"]
    crate.update_tag()
    assert resident("object")["crate"]["matrix"][12] == 0 and not session.problem


def test_a_large_scene_is_read_and_sent_in_parts(monkeypatch, sent):
    monkeypatch.setattr(reader, "SLICE_SECONDS", 0)
    monkeypatch.setattr(link, "ENVELOPE_BYTES", (64 << 20) - 2000)
    monkeypatch.setattr(reader, "MOST_MESH_BYTES", 2000)
    corner(), mesh("monkey", "monkey")
    bpy.ops.lumel.connect()
    live().tick()
    assert live().session.reader.is_stale
    assert set(resident("object")) == {"floor", "west", "north", "crate"}
    assert '"monkey" is left out' in live().session.reader.warnings[0]


def test_blender_goes_on_while_the_daemon_is_frozen_and_the_scene_returns_after_a_restart():
    crate = corner()["crate"]
    with Daemon() as first:
        preferences().url = first.url
        settle()
        first.process.send_signal(signal.SIGSTOP)
        for step in range(20):
            crate.location.x = step / 19
            live().tick()
        assert live().session.link.is_connected and live().session.quality == "none"
        first.process.kill()
        first.process.wait()
        run_until(lambda session: "Start lumeld" in session.problem)
        with Daemon("--listen", first.url):
            assert resident("object")["crate"]["matrix"][12] == 1 and not live().session.problem


def test_it_connects_over_tcp_and_stops_when_the_scene_is_closed(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        url = f"tcp://127.0.0.1:{spare.getsockname()[1]}"
    corner()
    with Daemon("--listen", url) as daemon:
        preferences().url = url
        settle()
        commands = Lumel(tmp_path, daemon.url)
        commands.run("export", "untitled", "-o", "baked", "--quality", "preview", "--preview-size", "8x8")
        commands.run("close", "untitled")
        assert "untitled" in run_until(lambda session: session.link.is_stopped).problem


def test_connecting_undoes_unexported_edits_only_when_forced(tmp_path):
    corner()
    with Daemon() as daemon:
        preferences().url = daemon.url
        commands = Lumel(tmp_path, daemon.url)
        settle()
        bpy.ops.lumel.connect()
        assert not settle().problem, "what Blender sent is in its own file"

        commands.run("edit", "untitled", "-", stdin='{"op": "light.set", "id": "theirs"}')
        bpy.ops.lumel.connect()
        refused = run_until(lambda session: session.link.is_stopped)
        assert "never exported" in refused.problem and refused.link.needs_force
        assert commands.json("status", "untitled")[0]["lights"] == 1

        bpy.ops.lumel.connect(force=True)
        settle()
        assert {"lights": 0, "unexported": False}.items() <= commands.json("status", "untitled")[0].items()


def test_other_clients_edits_outlive_a_restart_of_the_daemon(tmp_path):
    crate = corner()["crate"]
    with Daemon() as first:
        preferences().url = first.url
        settle()
        Lumel(tmp_path, first.url).run("edit", "untitled", "-", stdin='{"op": "light.set", "id": "theirs"}')
        first.process.kill()
        first.process.wait()
        run_until(lambda session: "Start lumeld" in session.problem)
        crate.location.x = 1
        first.process = subprocess.Popen(first.process.args)
        assert resident("object")["crate"]["matrix"][12] == 1 and "theirs" in resident("light")


def test_connect_starts_a_daemon_that_outlives_it(monkeypatch, tmp_path):
    corner()
    for name in "XDG_RUNTIME_DIR", "XDG_STATE_HOME":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("LUMEL_URL", raising=False)
    monkeypatch.setenv("PATH", f"{LUMELD.parent}:{os.environ['PATH']}")
    preferences().url = ""
    process = settle().link.daemon.process
    try:
        bpy.ops.lumel.disconnect()
        assert Lumel(tmp_path).json("status", "untitled")[0]["objects"] == 4
        assert settle().link.daemon is None
    finally:
        process.terminate()
    assert process.wait() == 0
    assert run_until(lambda session: "Start lumeld" in session.problem).link.daemon is None


@pytest.mark.parametrize("program, cause", [(LUMELD, "its folder must exist"),
                                            ("absent", "absent cannot be run")])
def test_a_daemon_that_cannot_start_says_why(monkeypatch, tmp_path, program, cause):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    preferences().url, preferences().program = f"ipc://{tmp_path}/absent/socket", str(program)
    bpy.ops.lumel.connect()
    assert cause in run_until(lambda session: session.problem).problem


@pytest.mark.skipif(bpy.app.version < (4, 2), reason="Extensions came with Blender 4.2.")
def test_blender_finds_the_extension_valid():
    subprocess.run([bpy.app.binary_path, "--factory-startup", "--command", "extension", "validate",
                    BUILD / "share/lumel/lumel-blender.zip"], check=True)


def test_a_url_that_cannot_work_is_refused():
    preferences().url = "tcp://127.0.0.1"
    with pytest.raises(RuntimeError, match="tcp://HOST:PORT"):
        bpy.ops.lumel.connect()


def test_opening_another_file_leaves_nothing_behind():
    handlers = list(bpy.app.handlers.depsgraph_update_post)
    corner(), settle()
    bpy.ops.wm.read_homefile(use_empty=True)
    for thread in threading.enumerate():
        if thread.name.startswith("Lumel"):
            thread.join()
    assert live() is None and bpy.app.handlers.depsgraph_update_post == handlers


def test_it_imports_only_what_every_blender_has():
    trees = [ast.parse(path.read_text()) for path in Path(lumel.__file__).parent.glob("*.py")]
    statements = [each for tree in trees for each in ast.walk(tree)]
    names = {alias.name for each in statements if isinstance(each, ast.Import) for alias in each.names}
    names |= {each.module for each in statements if isinstance(each, ast.ImportFrom) and not each.level}
    foreign = {name.split(".")[0] for name in names} - sys.stdlib_module_names
    assert foreign == {"bmesh", "bpy", "gpu", "gpu_extras", "mathutils", "numpy"}


def test_its_msgpack_agrees_with_the_library():
    sizes = [0, 15, 16, 31, 32, 255, 256, 65536]
    value = {"numbers": [sign * 2 ** power for sign in (1, -1) for power in range(63)],
             "plain": [None, True, False, 0.1],
             "sized": [["é" * size, bytes(size), [1] * size, {str(key): 0 for key in range(size)}]
                       for size in sizes]}
    assert msgpack.unpackb(packing.pack(value)) == value == packing.unpack(msgpack.packb(value))
    for damaged in msgpack.packb(value)[:-1], msgpack.packb("cut")[:-1], b"\xc1", b"\0\0":
        with pytest.raises(ValueError):
            packing.unpack(damaged)
