"""The add-on in Godot's editor, in a window. The tests are the steps of one sitting, in order."""

import pytest

import wire
from godot import Project, difference, linear
from programs import Daemon, eventually
from scenes import Scene, room, turn
from tap import Tap

VIEW = "return await editor_view()"
MOVE_WALL = """
    edited().get_node("Wall").position.x = {x}
    await settle()
    return await editor_view()
"""


def level():
    scene = room()
    scene.node("Step", "CSGBox3D", position=(1.4, 0.2, -1.2), size=(0.8, 0.4, 0.8), material=scene.material())
    library = scene.resource("MeshLibrary", item__0__mesh=scene.resource("BoxMesh", size=(0.5, 0.5, 0.5),
                                                                         material=scene.material()))
    scene.node("Grid", "GridMap", mesh_library=library, cell_size=(0.5, 0.5, 0.5),
               data=scene.cells((-3, 0, -3)))
    return scene


def shader_sky():
    scene = Scene()
    shader = scene.resource("Shader", code="shader_type sky; void sky() { COLOR = 0.6 + 0.3 * EYEDIR; }")
    sky = scene.resource("Sky", sky_material=scene.resource("ShaderMaterial", shader=shader), radiance_size=1)
    scene.world(background_mode=2, reflected_light_source=0, sky_rotation=turn(25, 70), sky=sky)
    scene.mesh("Ball", scene.resource("SphereMesh", radius=3, height=6, radial_segments=24, rings=12))
    scene.camera_above()
    scene.lightmap(bounces=0, generate_probes_subdiv=0, texel_scale=0.5)
    return scene


@pytest.fixture(scope="module")
def tap(daemon):
    return Tap(daemon.url)


@pytest.fixture(scope="module")
def project(tmp_path_factory, tap):
    made = Project(tmp_path_factory.mktemp("editor"), tap.url)
    made.write("level.tscn", level())
    made.write("theirs.tscn", room(quality=0, generate_probes_subdiv=0))
    made.write("sky.tscn", shader_sky())
    return made


@pytest.fixture(scope="module")
def editor(project):
    with project.editor() as running:
        running.run("""
            await open("res://level.tscn")
            editor().set_main_screen_editor("3D")
            await press(panel().connect_button)
            await settle()
        """)
        yield running


def test_a_moved_wall_changes_the_viewport_and_sends_no_mesh(editor, tap):
    before = editor.picture(VIEW)
    assert {"mesh.set", "object.set", "light.set", "material.set"} <= tap.take_operations()
    editor.run("panel()._session.set_process(false)\nedited().get_node('Wall').position.x = -0.3")
    stale = editor.picture(VIEW)
    editor.run("panel()._session.set_process(true)")
    after = editor.picture(MOVE_WALL.format(x=-0.3))
    assert difference(after, stale) > 0.05, "the light must change, and not only the wall's own pixels"
    assert tap.take_operations() == {"object.set", "light.set"}
    assert difference(editor.picture(MOVE_WALL.format(x=0.5)), before) < 0.02


def test_nothing_is_sent_while_nothing_changes(editor, tap):
    tap.take_operations()
    editor.run("await settle()\nedited().get_node('Wall').name = 'Screen'\nawait settle()\n"
               "edited().get_node('Screen').name = 'Wall'\nawait settle()")
    assert not tap.take_operations()


def test_a_changed_material_sends_only_that(editor, tap):
    before = editor.picture(VIEW)
    recolor = "edited().get_node('Red').material_override.albedo_color = Color({})\nawait settle()\n" + VIEW
    green = editor.picture(recolor.format("0.2, 0.9, 0.15"))
    assert tap.take_operations() == {"material.set"}
    grey_before = (before.max(axis=2) < 2 * before.min(axis=2)) & (before.min(axis=2) > 0.05)
    assert green[grey_before, 1].mean() > 1.01 * before[grey_before, 1].mean(), "the bounce must turn green"
    editor.run(recolor.format("0.9, 0.2, 0.15"))


def test_csg_and_cells_follow_their_edits(editor, tap):
    before = editor.picture(VIEW)
    edit = """
        edited().get_node("Step").size.y = {height}
        edited().get_node("Grid").set_cell_item(Vector3i(2, 0, 2), {item})
        await settle()
        return await editor_view()
    """
    tap.take_operations()
    assert difference(editor.picture(edit.format(height=1.6, item=0)), before) > 0.02
    assert len({edit["id"] for edit in tap.edits if edit["op"] == "mesh.set"}) == 2
    assert difference(editor.picture(edit.format(height=0.4, item=-1)), before) < 0.02


def test_the_editor_runs_on_while_the_daemon_is_silent(editor, tap):
    tap.is_open.clear()
    state = editor.run("""
        for step in 10:
            edited().get_node("Wall").position.z = 0.01 * (9 - step)
            await frames(1)
        edited().get_node("Lamp").light_energy = 0.7
        await until_state("Updating")
        return panel().state.text
    """)
    tap.is_open.set()
    assert state == "Updating"
    editor.run("await settle()")


def test_a_warning_selects_its_node(editor):
    texts, selected = editor.run("""
        var pebble = MeshInstance3D.new()
        pebble.name = "Pebble"
        pebble.mesh = BoxMesh.new()
        pebble.mesh.size = Vector3(0.05, 0.05, 0.05)
        pebble.position = Vector3(1.5, 0.5, 1.5)
        edited().add_child(pebble)
        pebble.owner = edited()
        await settle("preview")
        var texts = await warnings()
        panel().warnings.get_root().get_child(0).select(0)
        var selected = editor().get_selection().get_selected_nodes().map(func(node): return node.name)
        editor().get_selection().clear()
        pebble.free()
        await settle()
        return [texts, selected]
    """)
    assert any(text.startswith("Pebble: it has too few texels") for text in texts), texts
    assert selected == ["Pebble"]
    assert editor.run("return await warnings()") == []


def test_a_refused_change_names_its_node_and_is_recovered_from(editor):
    texts = editor.run("""
        edited().get_node("Wall").material_override.set_meta("lumel_transmission", -1)
        await until_state("problem")
        var texts = await warnings()
        edited().get_node("Wall").material_override.remove_meta("lumel_transmission")
        await settle()
        return texts
    """)
    assert texts[0].startswith("Wall: The daemon refused") and "transmission" in texts[0], texts


def test_the_light_returns_with_a_new_daemon(editor, tap, daemon):
    before = editor.picture(VIEW)
    with Daemon("--log-level", "warning") as other:
        tap.daemon_url = other.url
        editor.run("await press(panel().connect_button)\nawait frames(2)")
        eventually(lambda: not wire.Connection(daemon.url).ask("status")["scenes"], "the scenes are closed")
        editor.run("await press(panel().connect_button)\nawait settle('preview')")
    editor.run("await until_state('problem')")
    tap.daemon_url = daemon.url
    assert difference(editor.picture("await settle()\n" + VIEW), before) < 0.02


def test_edits_of_another_program_are_never_dropped(editor, daemon):
    other = wire.Connection(daemon.url)
    name = min(scene["name"] for scene in other.ask("status")["scenes"])
    other.ask("edit", scene=name, edits={"op": "light.set", "id": "theirs", "type": "point"})
    editor.run("await press(panel().connect_button)")
    eventually(lambda: len(other.ask("status")["scenes"]) == 1, "the scene of the probes is closed")
    texts = editor.run("""
        await press(panel().connect_button)
        await until_state("problem")
        return await warnings()
    """)
    assert "edits from another program" in texts[0]
    assert other.ask("status", scene=name)["lights"] == 3
    other.ask("close", scene=name)
    editor.run("await settle()")


def test_saving_the_scene_saves_nothing_of_the_preview(editor, project):
    before = editor.picture(VIEW)
    after = editor.picture("editor().save_scene_as('res://level.tscn', false)\n" + VIEW)
    saved = (project.folder / "level.tscn").read_text()
    assert "add_uv2 = true" in saved
    for word in "light_data", "baked_meshes", "Lumel", "lumel", "\nlayers":
        assert word not in saved
    assert difference(after, before) < 0.001


def test_a_fresh_godot_shows_the_saved_light_and_its_probes(editor, project, tmp_path):
    live = editor.picture("return await edited_view()")
    editor.run("await press(panel().bake_button)\nawait until_state('Saved res://level.lmbake')")
    assert difference(editor.picture("await settle()\nreturn await edited_view()"), live) < 0.005
    editor.run("await press(panel().connect_button)")
    assert difference(editor.picture("return await edited_view()"), live) < 0.005

    with project.copy(tmp_path).remove_addon().game() as game:
        played = game.picture("return await picture((await play('res://level.tscn')).get_viewport())")
        assert difference(played, live) < 0.005
        near_red, in_open, unlit = map(linear, game.run("""
            var ball = MeshInstance3D.new()
            ball.mesh = SphereMesh.new()
            ball.gi_mode = GeometryInstance3D.GI_MODE_DYNAMIC
            ball.material_override = StandardMaterial3D.new()
            ball.scale = Vector3(0.3, 0.3, 0.3)
            played().add_child(ball)
            played().get_node("Camera").reparent(ball)
            ball.get_node("Camera").transform = Transform3D(Basis.looking_at(Vector3.RIGHT), Vector3.LEFT)
            played().get_node("Lamp").hide()
            played().get_node("Sun").hide()
            played().get_node("World").environment.background_color = Color.BLACK
            var pictures = []
            for place in [Vector3(-1.4, 0.8, 0.3), Vector3(1.5, 0.8, 0.3), Vector3(0, 30, 0)]:
                ball.position = place
                await frames(10)
                pictures.append(await picture(played().get_viewport()))
            return pictures
        """))
    near_red, in_open, unlit = (picture[40:56, 40:56].mean(axis=(0, 1))
                                for picture in (near_red, in_open, unlit))
    assert unlit.max() < 0.002 < in_open.min()
    assert near_red[0] > 3 * near_red[2] and near_red[0] > 3 * in_open[0]


def test_an_edited_csg_tree_shows_again_without_a_connection(editor):
    assert editor.run("""
        var step = edited().get_node("Step")
        var baked = [step.layers, step.get_child_count()]
        step.size.x = 1.2
        await until(func(): return step.layers != 0)
        return [baked, [step.layers, step.get_child_count()]]
    """) == [[0, 1], [1, 0]]


def test_a_shader_sky_is_baked_as_godot_draws_it(editor):
    live = editor.picture('await open("res://sky.tscn")\nreturn await edited_view()')
    baked = editor.picture("""
        await press(panel().connect_button)
        await settle()
        edited().get_node("Camera").environment = Environment.new()
        edited().get_node("Camera").environment.ambient_light_source = Environment.AMBIENT_SOURCE_DISABLED
        return await edited_view()
    """)
    print(f"shader sky: difference {difference(baked, live):.3f}")
    assert difference(baked, live) < 0.05


def test_godots_own_baker_gives_the_same_light(editor):
    ours = editor.picture("""
        await open("res://theirs.tscn")
        for scale in [0.5, 1.0]:  # The second bake must replace the first one's textures, which are loaded.
            edited().get_node("LightmapGI").texel_scale = scale
            await press(panel().bake_button)
            await until_state("Saved res://theirs.lmbake")
        await press(panel().connect_button)
        return await edited_view()
    """)
    editor.excuse('Parameter "texture" is null')  # Godot's baker says so when it bakes no shadow mask.
    theirs = editor.picture("""
        var gi = edited().get_node("LightmapGI")
        gi.texel_scale = 2  # This gives Godot's baker the same density.
        gi.light_data = LightmapGIData.new()
        gi.light_data.resource_path = "res://native.lmbake"
        editor().edit_node(gi)
        await frames(2)
        for button in editor().get_base_control().find_children("*", "Button", true, false):
            if button.text == "Bake Lightmaps":
                await press(button)
        await until(func(): return FileAccess.file_exists("res://native.lmbake"))
        return await edited_view()
    """)
    print(f"difference {difference(ours, theirs):.3f}, ratio {ours.mean() / theirs.mean():.3f}")
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.1)
    assert 0.001 < difference(ours, theirs) < 0.1
