"""Bakes from the command line, with --headless, and what they leave in a project."""
import os
import shutil

import numpy as np
import OpenImageIO as oiio
import pytest

import builder
from godot import Project, difference, linear
from programs import eventually
from scenes import DYNAMIC, STATIC, Code, Scene, color, room, turn
from tap import Tap

PRIMITIVES = ["Box", "Capsule", "Cylinder", "Plane", "Prism", "Quad", "Sphere", "Torus"]
SHADOWS_ONLY = 3
OBJ = "v -1 0 -1\nv -1 0 1\nv 1 0 1\nv 1 0 -1\nvn 0 1 0\nf 1//1 2//1 3//1\nf 1//1 3//1 4//1\n"
MAKE_MESH = """extends SceneTree
func _init():
    var plane = PlaneMesh.new()
    plane.subdivide_width = 2
    var mesh = ArrayMesh.new()
    mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, plane.get_mesh_arrays())
    ResourceSaver.save(mesh, "res://sheet.res")
    mesh = mesh.duplicate()
    mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, QuadMesh.new().get_mesh_arrays())
    ResourceSaver.save(mesh, "res://pair.res")
    var arrays = plane.get_mesh_arrays()
    var uvs = Array(arrays[Mesh.ARRAY_TEX_UV])
    arrays[Mesh.ARRAY_TEX_UV2] = PackedVector2Array(uvs.map(func(uv): return uv * 3))
    arrays[Mesh.ARRAY_COLOR] = PackedColorArray(uvs.map(func(_uv): return Color(1, 0.5, 0)))
    mesh = ArrayMesh.new()
    mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays)
    ResourceSaver.save(mesh, "res://tiled.res")
    quit()
"""
MAKE_THEMES = """extends SceneTree
func _init():
    ResourceSaver.save(Theme.new(), "res://menu_styles.res")
    ResourceSaver.save(Theme.new(), "res://hall_styles.res")
    quit()
"""
EXPORT_PRESET = """[preset.0]
name="Linux"
platform="Linux"
runnable=true
export_filter="all_resources"
include_filter=""
exclude_filter=""
[preset.0.options]
binary_format/embed_pck=false
"""
LOOK = """
    var level = await play("res://kinds.tscn")
    level.get_node("Lamp").hide()
    return [await picture(level.get_viewport()),
            await picture((await play("res://kinds.tscn", "LightmapGI")).get_viewport())]
"""


def imported_sheet(project):
    scene = builder.Scene()
    material = scene.add("materials", {"pbrMetallicRoughness": {"metallicFactor": 0}})
    corners = builder.quad_corners((0, 0, 0), (2, 2))
    scene.node("Sheet", scene.mesh(corners, builder.QUAD_INDICES, [builder.UP] * 4, material=material))
    scene.write(project.folder / "sheet.glb")


def part():
    """A scene that is instanced, with a primitive, a CSG tree and a GridMap of its own."""
    scene = Scene()
    scene.mesh("Plane", scene.resource("PlaneMesh"), (-2, 0, 0))
    scene.node("Shape", "CSGBox3D", position=(0, -0.1, 0), size=(2, 0.2, 2), material=scene.material())
    scene.node("Hole", "CSGCylinder3D", "Shape", operation=2, radius=0.3)
    library = scene.resource("MeshLibrary", item__0__mesh=scene.resource("BoxMesh", size=(1, 0.2, 1),
                                                                         material=scene.material()))
    scene.node("Grid", "GridMap", position=(0, -0.6, 0), mesh_library=library, cell_size=(1, 1, 1),
               data=scene.cells((1, 0, -1), (2, 0, -1), (1, 0, 0), (2, 0, 0)))
    return scene


def local_part():
    """Each instance of it has a copy of the mesh."""
    scene = Scene()
    scene.mesh("Plane", scene.resource("PlaneMesh", resource_local_to_scene=True))
    return scene


def kinds():
    """A floor of squares under one lamp, with each square another kind of mesh that lacks UV2."""
    scene = Scene()
    scene.instance("Imported", "sheet.glb", position=(-2, 0, -2))
    scene.mesh("Wavefront", scene.load("Mesh", "sheet.obj"), (0, 0, -2))
    scene.mesh("Saved", scene.load("Mesh", "sheet.res"), (2, 0, -2))
    scene.instance("Part", "part.tscn")
    scene.mesh("Stretched", scene.load("Mesh", "sheet.res"), (-1, 0, 2), scale=(2, 1, 1))
    scene.instance("Local", "local.tscn", position=(2, 0, 2))
    scene.node("Lamp", "OmniLight3D", position=(0.4, 2, -0.3), omni_range=8, light_energy=1.5,
               light_bake_mode=STATIC)
    scene.world()
    scene.camera_above(6)
    scene.lightmap(bounces=0, generate_probes_subdiv=0, metadata__lumel_page=64)
    return scene


def oddities():
    scene = Scene()
    for number, name in enumerate(PRIMITIVES):
        scene.mesh(name, scene.resource(f"{name}Mesh"), (3 * number, 0, 0))
    texture = scene.load("Texture2D", "red.png")
    scene.mesh("Tiled", scene.load("Mesh", "tiled.res"), (0, 0, 4), scene.material(
        color(0.5), albedo_texture=texture, uv1_scale=(2, 3, 1), vertex_color_use_as_albedo=True,
        transparency=2, cull_mode=2, emission_enabled=True, emission=color(1, 0.5, 0), emission_operator=1,
        emission_texture=texture, emission_energy_multiplier=2.0))
    scene.node("Player", "CharacterBody3D")
    scene.mesh("Body", scene.resource("CapsuleMesh"), parent="Player")
    library = scene.resource("MeshLibrary", item__0__mesh=scene.resource("BoxMesh"))
    scene.node("Lift", "AnimatableBody3D")
    scene.node("Deck", "GridMap", "Lift", mesh_library=library, data=scene.cells((0, 4, 0)))
    tuft = scene.resource("MultiMesh", transform_format=1, instance_count=1, mesh=scene.resource("QuadMesh"))
    scene.node("Grass", "MultiMeshInstance3D", multimesh=tuft)
    scene.node("Weeds", "MultiMeshInstance3D", multimesh=tuft, gi_mode=DYNAMIC)
    scene.mesh("Prop", scene.resource("CapsuleMesh"), gi_mode=DYNAMIC)
    scene.mesh("Hidden", scene.resource("CapsuleMesh"), visible=False)
    scene.box("Shaded", (4, 0, 4), (1, 1, 1), scene.resource("ShaderMaterial"))
    scene.box("Inverted", (8, 0, 4), (1, 1, 1), scene.material(cull_mode=1))
    scene.node("Dark", "OmniLight3D", light_negative=True)
    scene.node("Off", "OmniLight3D", light_bake_mode=0)
    scene.lightmap(bounces=0, generate_probes_subdiv=0, texel_scale=0.8, metadata__lumel_samples=1)
    return scene


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """It is baked with no daemon running."""
    made = Project(tmp_path_factory.mktemp("command"))
    made.install_daemon()
    made.write("make.gd", MAKE_MESH)
    made.run("--script", "make.gd")
    made.write("sheet.obj", OBJ)
    made.write("red.png", builder.png_bytes(np.full((2, 2, 4), (255, 0, 0, 255), np.uint8)))
    imported_sheet(made)
    made.write("part.tscn", part())
    made.write("local.tscn", local_part())
    made.write("kinds.tscn", kinds())
    made.output = made.bake("res://kinds.tscn")
    return made


def test_the_add_on_starts_a_daemon_and_ends_it(project):
    assert "Lumel: saved res://kinds.lmbake" in project.output and "warning" not in project.output
    [daemon] = project.started_daemons()
    eventually(lambda: not is_running(daemon), "the daemon ends")


def is_running(process):
    try:
        with open(f"/proc/{process}/stat") as status:
            return status.read().rpartition(") ")[2][0] != "Z"
    except FileNotFoundError:
        return False


def test_every_kind_of_mesh_keeps_its_light_through_a_fresh_import_and_an_export(project, tmp_path):
    """The exported game is run by Godot's release template, from a project that never had the add-on."""
    clone = project.copy(tmp_path).remove_addon()
    shutil.rmtree(clone.folder / ".godot")
    clone.write("project.godot", (clone.folder / "project.godot").read_text().replace(
        '"res://addons/lumel/plugin.cfg", ', ""))
    clone.write("export_presets.cfg", EXPORT_PRESET)
    clone.run("--export-pack", "Linux", tmp_path / "game.pck")
    with clone.exported_game(tmp_path / "game.pck") as game:
        baked, live = map(linear, game.run(LOOK))
        assert game.run('return len(load("res://kinds.lmbake").get("probe_data")["points"])') == 64
    for row in range(3):
        for column in range(3):
            square = np.s_[32 * row:32 * row + 32, 32 * column:32 * column + 32]
            assert live[square].mean() > 0.03
            assert difference(baked[square], live[square]) < 0.04, (row, column)


def test_a_second_bake_gives_the_same_files(project, daemon, tmp_path):
    clone = project.copy(tmp_path)
    clone.url = daemon.url
    files = []
    for _ in range(2):
        clone.bake("kinds.tscn")
        files.append([(clone.folder / name).read_bytes()
                      for name in ("kinds.exr", "kinds.exr.import", "part.tscn")])
    assert files[0] == files[1]
    assert not [name for name in os.listdir(clone.folder) if "draft" in name]


def test_what_is_sent_and_what_is_warned_of(project, daemon, tmp_path):
    tap = Tap(daemon.url)
    clone = project.copy(tmp_path)
    clone.url = tap.url
    clone.write("oddities.tscn", oddities())
    warned = warnings_in(clone.bake("oddities.tscn"))
    assert sorted(line.split(":")[0] for line in warned) == [
        "Dark", "Grass", "Inverted", "Lift/Deck", "Player/Body", "Shaded", "Tiled"], warned

    assert len({edit["id"] for edit in tap.edits if edit["op"] == "object.set"}) == len(PRIMITIVES) + 3
    assert not [edit for edit in tap.edits if edit["op"] == "light.set"]
    material = next(edit for edit in tap.edits if "albedo_texture" in edit)
    assert material["albedo"] == pytest.approx([0.214] * 3, abs=0.001)
    assert material["emission"] == pytest.approx(np.array([2, 0.428, 0]) / np.pi, abs=0.001)
    assert (material["alpha_mode"], material["double_sided"]) == ("mask", True)
    assert material["albedo_texture"]["scale"] == [2, 3]
    image = next(edit for edit in tap.edits if edit.get("id") == material["albedo_texture"]["image"])
    assert image["pixels"] == bytes([255, 0, 0, 255] * 4)
    colors = {edit["colors"][:16] for edit in tap.edits if "colors" in edit}
    assert [np.frombuffer(first, "<f4") for first in colors] == [pytest.approx([1, 0.5, 0, 1], abs=0.005)]


def warnings_in(output):
    return [line.removeprefix("Lumel: warning: ") for line in output.splitlines() if "Lumel: warning" in line]


def test_a_lamp_inside_a_bulb_is_warned_of(daemon, tmp_path):
    project, scene = Project(tmp_path, daemon.url), Scene()
    scene.floor()
    lamps = {"Omni": "OmniLight3D", "Spot": "SpotLight3D", "Mended": "OmniLight3D"}
    for x, (name, kind) in enumerate(lamps.items()):
        scene.node(name, kind, position=(x, 1, 0))
        scene.box(f"{name}Bulb", (x, 1, 0), (0.4, 0.4, 0.4), gi_mode=DYNAMIC if name == "Mended" else STATIC)
    scene.node("NearFloor", "SpotLight3D", position=(0, 0.1, 1), rotation=turn(-90))
    scene.node("Faint", "OmniLight3D", position=(1, 0.1, 1), omni_range=0.3)
    scene.lightmap(bounces=0, generate_probes_subdiv=0, metadata__lumel_samples=1)
    project.write("bulbs.tscn", scene)
    warned = warnings_in(project.bake("bulbs.tscn"))
    assert [text.split(":")[0] for text in warned if "around it" in text] == ["Omni", "Spot"]
    assert not any("shut in" in text for text in warned)


def test_a_sun_outside_a_sky_dome_is_warned_of(daemon, tmp_path):
    project, scene = Project(tmp_path, daemon.url), Scene()
    scene.floor()
    dome = scene.resource("SphereMesh", radius=10.0, height=20.0, flip_faces=True)
    scene.mesh("Dome", dome, cast_shadow=SHADOWS_ONLY)
    scene.node("Sun", "DirectionalLight3D", rotation=turn(-60))
    scene.lightmap(bounces=0, generate_probes_subdiv=0, metadata__lumel_samples=1)
    project.write("dome.tscn", scene)
    (warning,) = [text for text in warnings_in(project.bake("dome.tscn")) if text.startswith("Sun")]
    assert "shut out by Dome," in warning and warning.endswith("set its GI Mode to Dynamic")


def troubled():
    """It draws each warning about a mesh that notices.gd knows by its words. The CSG trees lack UV2."""
    scene = Scene()
    for number in range(10):
        scene.node(f"Shape{number}", "CSGBox3D", position=(2 * number, 0, 9), size=(1, 1, 0.5 + number / 20))
    scene.mesh("Vast", scene.resource("PlaneMesh", size=(10, 10)), (0, -3, 0))
    scene.mesh("Crowded", scene.resource("BoxMesh", uv2_padding=0.1), (3, 0, 0))
    scene.box("Pebble", (6, 0, 0), (0.05, 0.05, 0.05))
    scene.box("Rock", (0, 0, 0), (3, 3, 3), cast_shadow=SHADOWS_ONLY)
    scene.box("Buried", (0, 0, 0), (1, 1, 1))
    scene.mesh("Tiled", scene.load("Mesh", "tiled.res"), (0, 0, 4))
    scene.node("Sun", "DirectionalLight3D")
    for number in range(4):
        scene.node(f"Lamp{number}", "OmniLight3D", position=(number, 2, 0))
    scene.lightmap(bounces=0, generate_probes_subdiv=0, shadowmask_mode=1, metadata__lumel_page=64,
                   metadata__lumel_samples=1)
    return scene


def test_the_daemons_words_become_godots(project, daemon, tmp_path):
    clone, wide = project.copy(tmp_path), Scene()
    clone.url = daemon.url
    wide.node("Ground", "CSGBox3D", size=(500, 1, 500))
    wide.lightmap()
    clone.write("troubled.tscn", troubled())
    clone.write("wide.tscn", wide)
    output = clone.bake("troubled.tscn", "wide.tscn", status=1)
    endings = {"Tiled": "no light map; unwrap it again", "Vast": "texels a metre; split the mesh",
               "Crowded": "spread them out, or raise its Lightmap Texel Scale",
               "Pebble": "raise its Lightmap Texel Scale, or set its GI Mode to Dynamic",
               "Buried": "check its winding, or set its GI Mode to Dynamic"}
    warned = warnings_in(output)
    assert sorted(text.split(":")[0] for text in warned) == sorted(endings), warned
    assert all(text.endswith(endings[text.split(":")[0]]) for text in warned), warned
    assert "TEXCOORD" not in output
    assert "Ground: The scene cannot be baked: a triangle 500 m across" in output
    assert "would fit, so lower its Lightmap Texel Scale, or split it" in output


def test_a_rebuilt_mesh_keeps_the_materials_of_its_instances(project, daemon, tmp_path):
    clone = project.copy(tmp_path)
    clone.url = daemon.url
    scene = Scene()
    for number in range(2):
        scene.node(f"Pair{number}", "MeshInstance3D", position=(3 * number, 0, 0),
                   mesh=scene.load("Mesh", "pair.res"), surface_material_override__0=scene.material(),
                   surface_material_override__1=scene.material())
    scene.lightmap(bounces=0, generate_probes_subdiv=0)
    clone.write("pair.tscn", scene)
    assert "warning" not in clone.bake("pair.tscn")
    assert (clone.folder / "pair.tscn").read_text().count("surface_material_override/") == 4


def test_a_bake_leaves_other_files_of_its_name_alone(daemon, tmp_path):
    project = Project(tmp_path, daemon.url)
    for name in "studio", "menu", "hall":
        scene = Scene()
        scene.floor(1)
        style = {"metadata__lumel_style": "desk"} if name == "hall" else {}
        scene.node("Lamp", "OmniLight3D", position=(0, 1, 0), light_bake_mode=STATIC, **style)
        scene.lightmap(bounces=0, generate_probes_subdiv=0)
        project.write(f"{name}.tscn", scene)
    assert oiio.ImageBuf(oiio.ImageSpec(8, 4, 3, "half")).write(str(project.folder / "studio.exr"))
    project.write("make.gd", MAKE_THEMES)
    project.run("--script", "make.gd")
    theirs = {name: (project.folder / name).read_bytes()
              for name in ("studio.exr", "menu_styles.res", "hall_styles.res")}
    output = project.bake("studio.tscn", "menu.tscn", "hall.tscn", status=1)
    assert {name: (project.folder / name).read_bytes() for name in theirs} == theirs
    assert "res://studio.exr is not from a bake" in output
    assert "res://hall_styles.res is not from a bake" in output
    assert "saved res://menu.lmbake" in output


def test_each_failure_is_named_and_the_other_scenes_are_baked(daemon, tmp_path):
    project = Project(tmp_path, daemon.url)
    bare, empty, physical = Scene(), Scene(), room()
    empty.lightmap()
    physical.remove("World")
    sky = physical.resource("Sky", sky_material=physical.resource("PhysicalSkyMaterial"))
    physical.world(background_mode=2, sky=sky)
    quick = {"generate_probes_subdiv": 0, "texel_scale": 0.4, "metadata__lumel_quality": "preview"}
    scenes = {"bare": bare, "empty": empty, "physical": physical, "blocked": room(**quick),
              "good": room(**quick), "refused": room(metadata__lumel_bounces=Code("-1"))}
    for name, scene in scenes.items():
        project.write(f"{name}.tscn", scene)
    project.write("blocked.lmbake", "an earlier bake")
    (project.folder / ".blocked.exr.draft.exr").mkdir()
    output = project.bake("missing.tscn", *(f"{name}.tscn" for name in scenes), status=1)
    for name, cause in {"missing": "It is not a scene", "bare": "It has no LightmapGI",
                        "empty": "Nothing has a light",
                        "physical": "Only the renderer", "blocked": "Cannot write res://blocked.exr",
                        "refused": "The daemon refused"}.items():
        assert f"{name}.tscn was not baked. {cause}" in output
    assert "saved res://good.lmbake" in output
    assert (project.folder / "blocked.lmbake").read_text() == "an earlier bake"


@pytest.mark.parametrize("url, cause", [(None, "No daemon is running, and lumeld did not start"),
                                        ("ipc://{folder}/none", "No daemon answers at ipc://"),
                                        ("{folder}/socket", "Give ipc://PATH or tcp://HOST:PORT")])
def test_a_missing_daemon_is_named(tmp_path, url, cause):
    project = Project(tmp_path, url and url.format(folder=tmp_path))
    project.write("room.tscn", room())
    assert cause in project.bake("room.tscn", status=1)
