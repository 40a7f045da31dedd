"""Baked light against Godot's own real-time light, each drawn by Godot in a game that has no add-on."""
import math

import numpy as np
import OpenImageIO as oiio
import pytest

from godot import Project, difference, linear
from scenes import DYNAMIC, STATIC, Scene, color, turn

# With the static lights and the ambient light off, the first picture has only what was baked.
LOOK = """
    var level = await play("res://{name}.tscn")
    var world = level.get_node("World")
    world.environment = world.environment.duplicate()
    world.environment.ambient_light_source = Environment.AMBIENT_SOURCE_DISABLED
    for light in level.find_children("*", "Light3D"):
        light.visible = light.light_bake_mode != Light3D.BAKE_STATIC
    var baked = await picture(level.get_viewport())
    return [baked, await picture((await play("res://{name}.tscn", "LightmapGI")).get_viewport())]
"""
OMNI = {"kind": "OmniLight3D", "position": (0.5, 1.2, -0.3), "light_color": color(1, 0.8, 0.6)}
SPOT = {"kind": "SpotLight3D", "position": (0.8, 2, 0), "rotation": turn(-70, 60), "spot_range": 6}
SUN = {"kind": "DirectionalLight3D", "rotation": turn(-40, 30), "light_color": color(0.7, 0.9, 1)}
LIGHTS = {
    "omni": OMNI,
    "short_omni": OMNI | {"omni_range": 2.5, "omni_attenuation": 2.0},
    "even_omni": OMNI | {"omni_attenuation": 0.0, "light_energy": 0.7},
    "spot": SPOT,
    "soft_spot": SPOT | {"spot_angle": 25, "spot_angle_attenuation": 3.0, "light_energy": 2},
    "sun": SUN,
}
PHYSICAL_LIGHTS = {
    "omni": OMNI | {"light_intensity_lumens": 2500, "light_temperature": 4000},
    "spot": SPOT | {"light_intensity_lumens": 1200},
    "sun": SUN | {"light_intensity_lux": 200},
}


def resolved(scene, properties):
    """A resource belongs to one scene, so it is given as a function of the scene."""
    return {name: value(scene) if callable(value) else value for name, value in properties.items()}


def start(physical=False, lightmap=(), **world):
    """A white floor. With no bounces, all that is baked is what Godot can draw live."""
    scene = Scene()
    scene.floor(material=scene.material(color(1)))
    attributes = physical and scene.resource("CameraAttributesPhysical", exposure_aperture=2.0,
                                             exposure_shutter_speed=25.0)
    scene.world(attributes, **resolved(scene, world))
    scene.camera_above()
    scene.lightmap(bounces=0, generate_probes_subdiv=0, **dict(lightmap))
    return scene


def lit_by(light, physical=False, mode=STATIC, **lightmap):
    scene = start(physical, lightmap)
    scene.node("Light", light_bake_mode=mode, **light)
    return scene


def sky_of(kind, **properties):
    def make(scene):
        material = scene.resource(kind, **resolved(scene, properties))
        return scene.resource("Sky", sky_material=material, radiance_size=1)
    return make


def under_sky(sky, physical=False, **world):
    """The ball fills the view, and shows which side each colour of the sky comes from."""
    scene = start(physical, background_mode=2, sky=sky, reflected_light_source=0, **world)
    scene.remove("Floor")
    scene.mesh("Ball", scene.resource("SphereMesh", radius=3, height=6, radial_segments=24, rings=12),
               material=scene.material(color(1)))
    return scene


def write_panorama(path):
    """Red ahead, green to the right, and blue overhead."""
    around, down = np.meshgrid((np.arange(64) + 0.5) / 64 * 2 * math.pi, (np.arange(32) + 0.5) / 32 * math.pi)
    lobes = np.stack([np.cos(around) * np.sin(down), np.sin(around) * np.sin(down), np.cos(down)], axis=2)
    image = oiio.ImageBuf(oiio.ImageSpec(64, 32, 3, "float"))
    image.set_pixels(oiio.ROI(), (0.4 + 0.35 * lobes).astype(np.float32))
    assert image.write(str(path))


def bumped(**lightmap):
    """The floor's normal map leans towards +X on its left half, and away on its right."""
    scene = start(False, lightmap)
    scene.remove("Floor")
    scene.floor(material=scene.material(color(1), normal_enabled=True,
                                        normal_texture=scene.load("Texture2D", "bumps.png")))
    scene.node("Light", "DirectionalLight3D", rotation=turn(-45, 90), light_bake_mode=STATIC,
               light_energy=0.6)
    return scene


def write_bumps(path):
    image = oiio.ImageBuf(oiio.ImageSpec(16, 16, 3, "uint8"))
    image.set_pixels(oiio.ROI(), np.array([[(191, 128, 238)] * 8 + [(64, 128, 238)] * 8] * 16, np.uint8))
    assert image.write(str(path))


def finely_divided(scene):
    """The floor has thousands of triangles, and a scale."""
    scene.remove("Floor")
    scene.mesh("Floor", scene.resource("PlaneMesh", subdivide_width=40, subdivide_depth=40), (0.1, 0, 0),
               scene.material(color(1)), scale=(2.2, 1, 3))
    return scene


def with_ball(scene):
    scene.mesh("Ball", scene.resource("SphereMesh", radius=1, height=2, radial_segments=24, rings=12),
               (-0.8, 0, 0.8))
    return scene


def shadowed():
    """The sun's live shadows end near the camera, so only the shadow mask can darken the floor."""
    scene = lit_by(SUN | {"rotation": turn(-45, 90), "shadow_enabled": True,
                          "directional_shadow_max_distance": 0.5},
                   mode=DYNAMIC, shadowmask_mode=2)
    scene.box("Wall", (1, 0.5, 0), (0.2, 1, 2))
    scene.remove("Camera")
    scene.node("Camera", "Camera3D", position=(0, 6, 0), rotation=turn(-90), fov=37)
    return scene


def styled():
    scene = start(False, {"directional": True})
    scene.node("Red", "OmniLight3D", position=(-1, 1.3, 0), light_color=color(1, 0, 0),
               light_bake_mode=STATIC)
    scene.node("Green", "OmniLight3D", position=(1, 1.3, 0), light_color=color(0, 1, 0),
               light_bake_mode=STATIC, metadata__lumel_style="hall")
    return scene


def probed():
    """Only a dynamic ball is in view. The lamp is on no layer, so only the probes could show its light."""
    scene = under_sky(PANORAMA)
    scene.remove("LightmapGI")
    scene.remove("Ball")
    scene.mesh("Ball", scene.resource("SphereMesh", radius=3, height=6), material=scene.material(color(1)),
               gi_mode=DYNAMIC)
    scene.box("Speck", (9, 9, 9), (0.5, 0.5, 0.5))
    scene.node("Reach", "LightmapProbe", position=(-8, -7, -6))
    scene.node("Light", "OmniLight3D", position=(0, 4, 0), omni_range=20, light_energy=4, light_cull_mask=0,
               light_bake_mode=STATIC)
    scene.lightmap(bounces=0, generate_probes_subdiv=1, position=(1, 2, 3), rotation=turn(0, 180),
                   scale=(2, 2, 2))
    return scene


PANORAMA = sky_of("PanoramaSkyMaterial", panorama=lambda scene: scene.load("Texture2D", "sky.exr"))
GRADIENT = sky_of("ProceduralSkyMaterial", sky_top_color=color(0.3, 0.5, 0.9), sky_energy_multiplier=0.9)
SKIES = {
    "gradient": under_sky(GRADIENT, background_energy_multiplier=1.1),
    "panorama": under_sky(PANORAMA, sky_rotation=turn(25, 70)),
    "clear": start(background_color=color(0.5, 0.6, 0.7), background_energy_multiplier=1.5),
    "ambient": start(ambient_light_source=2, ambient_light_color=color(0.7, 0.6, 0.5),
                     ambient_light_energy=0.8),
}
PLAIN = {name: lit_by(light) for name, light in LIGHTS.items()} | SKIES | {
    "dynamic": lit_by(OMNI, mode=DYNAMIC),
    "fine": finely_divided(lit_by(OMNI)),
    "flat": with_ball(lit_by(OMNI)),
    "directional": with_ball(lit_by(OMNI, directional=True)),
    "bumped": bumped(directional=True),
    "shadowed": shadowed(),
    "styled": styled(),
    "probed": probed(),
}
PHYSICAL = {name: lit_by(light, physical=True) for name, light in PHYSICAL_LIGHTS.items()} | {
    "gradient": under_sky(GRADIENT, physical=True, background_intensity=120.0),
    "panorama": under_sky(PANORAMA, physical=True, background_intensity=120.0, sky_rotation=turn(25, 70)),
}


def bake_and_play(folder, daemon, scenes, physical):
    project = Project(folder, daemon.url, physical, "forward_plus" if physical else "gl_compatibility")
    write_panorama(project.folder / "sky.exr")
    write_bumps(project.folder / "bumps.png")
    for name, scene in scenes.items():
        project.write(f"{name}.tscn", scene)
    project.bake(*(f"{name}.tscn" for name in scenes))
    project.write("styles.gd", (project.folder / "addons/lumel/lumel_styles.gd").read_text())
    project.remove_addon()
    with project.game() as game:
        yield game


@pytest.fixture(scope="module")
def plain(tmp_path_factory, daemon):
    yield from bake_and_play(tmp_path_factory.mktemp("plain"), daemon, PLAIN, False)


@pytest.fixture(scope="module")
def physical(tmp_path_factory, daemon):
    yield from bake_and_play(tmp_path_factory.mktemp("physical"), daemon, PHYSICAL, True)


def baked_and_live(game, name):
    baked, live = map(linear, game.run(LOOK.format(name=name)))
    assert 0.03 < live.mean() and live.max() < 1, "the picture must be neither dark nor clipped"
    print(f"{name}: difference {difference(baked, live):.3f}, ratio {baked.mean() / live.mean():.3f}")
    return baked, live


@pytest.mark.parametrize("name", [*LIGHTS, "dynamic", "fine"])
def test_a_baked_light_matches_the_live_one(plain, name):
    assert difference(*baked_and_live(plain, name)) < 0.03


@pytest.mark.parametrize("name", SKIES)
def test_a_baked_sky_matches_the_live_one(plain, name):
    assert difference(*baked_and_live(plain, name)) < 0.05


@pytest.mark.parametrize("name", PHYSICAL)
def test_physical_units_match_too(physical, name):
    assert difference(*baked_and_live(physical, name)) < (0.05 if name in SKIES else 0.03)


def test_probes_hold_the_sky_and_no_direct_light_of_a_lamp(plain):
    assert difference(*baked_and_live(plain, "probed")) < 0.05


def test_a_directional_map_leaves_plain_surfaces_as_they_are(plain):
    assert difference(baked_and_live(plain, "directional")[0], baked_and_live(plain, "flat")[0]) < 0.015


def test_a_directional_map_lights_a_normal_map_from_the_right_side(plain):
    baked, _ = baked_and_live(plain, "bumped")
    towards, away = (1 + math.cos(math.radians(angle)) for angle in (15, 75))
    assert baked[:, 12:36].mean() / baked[:, 60:84].mean() == pytest.approx(towards / away, rel=0.05)


def test_the_shadow_mask_shades_a_dynamic_sun(plain):
    baked, live = baked_and_live(plain, "shadowed")
    shade, open_floor = np.s_[40:56, 52:64], np.s_[:, 4:36]
    assert baked[shade].mean() < 0.1 * live[shade].mean()
    assert difference(baked[open_floor], live[open_floor]) < 0.03


def test_the_script_for_styles_dims_one_light_and_leaves_the_other(plain):
    baked, live = baked_and_live(plain, "styled")
    assert difference(baked, live) < 0.03
    dimmed = plain.picture("""
        var level = await play("res://styled.tscn")
        var styles = load("res://styles.gd").new()
        level.get_node("LightmapGI").add_child(styles)
        styles.set_level("hall", 0.25)
        await until(func(): return level.get_node("Green").light_energy == 0.25)
        return await picture(level.get_viewport())
    """)
    assert difference(dimmed, baked * (1, 0.25, 1)) < 0.03
