"""The backs of double-sided faces as engines, pictures and clients get them."""
import ctypes

import numpy as np
import pytest

import liblumel
from bake_folder import bilinear
from builder import QUAD_INDICES, QUAD_UVS, Scene, box_mesh, quad_corners
from test_pictures import render
from test_round_trip import items
from test_sides import NORTH, ORIGIN, SOUTH, curtain, joined
from wire import Connection, Remote


def stall():
    """One primitive, in which the two triangles of an awning lie among those of a solid; and one more."""
    scene = Scene().sky((1, 1, 1))
    positions, indices = joined(box_mesh(), (quad_corners((0, 1.5, 0), (1, 1)), QUAD_INDICES))
    indices = indices.reshape(-1, 3)[[12, 0, 1, 2, 13, *range(3, 12)]]
    parts = [scene.primitive(positions, indices, material=scene.material(name="canvas", double_sided=True)),
             scene.primitive(quad_corners((2, 0, 0), (1, 1)), QUAD_INDICES,
                             material=scene.material(name="mat"))]
    mesh = scene.add("meshes", {"primitives": parts})
    return scene.node("stall", mesh).node("other", mesh, translation=(0, 0, 3))


def drawn_faces(glb):
    """The middle and the normal of every face that an engine draws, in the space of its mesh."""
    faces = []
    for node, _ in glb.nodes():
        for part in glb.doc["meshes"][node["mesh"]]["primitives"] if "mesh" in node else []:
            indices = glb.accessor(part["indices"]).reshape(-1, 3)
            corners = glb.accessor(part["attributes"]["POSITION"])[indices]
            normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
            for sign in (1, -1) if glb.doc["materials"][part["material"]].get("doubleSided") else (1,):
                faces += np.hstack([corners.mean(1), sign * normals]).round(4).tolist()
    return sorted(faces)


CASES = pytest.mark.parametrize("scene, settings", [
    (stall(), {}), (curtain(), {}), (curtain(QUAD_UVS), {}), (curtain(), {"page": 32, "density": 14})],
    ids=["partly hidden", "sheet", "own uvs", "a page each"])


@CASES
def test_an_engine_draws_each_side_once(lumel, scene, settings):
    bake = lumel.bake(scene, quality="preview", **{"density": 6} | settings)
    assert drawn_faces(bake.glb) == drawn_faces(type(bake.glb)(lumel.scene_path(scene)))


@CASES
def test_an_export_opens_as_the_same_scene(lumel, scene, settings):
    with lumel.open(scene, **{"density": 6} | settings) as resident:
        before, bake = items(resident), resident.export("preview")
    for _ in range(2):
        with lumel.open(bake.path / "scene.glb") as resident:
            assert items(resident) == before
            again = resident.export("preview")
        assert len(again.glb.doc["materials"]) == len(bake.glb.doc["materials"])
        assert drawn_faces(again.glb) == drawn_faces(bake.glb)
        bake = again


@CASES
def test_an_export_keeps_the_layout_of_its_backs(lumel, scene, settings):
    first = lumel.bake(scene, quality="preview", **{"density": 6} | settings)
    again = lumel.bake(first.path / "scene.glb", layout_from=first)
    assert again.surface().texels == pytest.approx(first.surface().texels, abs=1e-3)


def test_pictures_and_the_meter_show_each_side(lumel):
    with lumel.open(curtain(), density=6) as resident:
        for source in (resident.export(), resident.name):
            for normal, lux in ((SOUTH, np.pi), (NORTH, 8 + np.pi)):
                picture = render(lumel, source, eye=normal, target=ORIGIN, size="8x8", white=30, show="light")
                assert picture == pytest.approx(lux / 30, rel=0.03)
                assert lumel.sample(source, ORIGIN, normal) == pytest.approx([lux] * 3, rel=0.02)


@pytest.mark.parametrize("uv1", [None, QUAD_UVS], ids=["one piece", "a piece of backs"])
def test_clients_get_the_backs_beside_the_layout_that_they_know(lumel, daemon, uv1):
    with lumel.open(curtain(uv1), density=6) as resident, Connection(daemon.url) as link:
        remote = Remote(link, resident.name)
        remote.wait()
        placed, = remote.objects.values()
        unwrap = remote.unwraps[placed["unwrap"]]
        assert len(unwrap["pieces"]) == len(placed["places"]) == 1
        assert np.frombuffer(unwrap["backs"]["triangles"], "<u4").tolist() == [0, 1]
        places = placed["places"] + placed.get("back_places", [])
        assert len(places) == 1 + len(unwrap["backs"]["pieces"]) == (2 if uv1 else 1)
        for faces, lux in ((unwrap, np.pi), (unwrap["backs"], 8 + np.pi)):
            corners = [(places[piece]["x"], places[piece]["y"])
                       for piece in np.frombuffer(faces["triangle_pieces"], "<u4")]
            middles = np.frombuffer(faces["uvs"], "<f4").reshape(2, 3, 2).mean(1) + corners
            assert bilinear(remote.page(), middles)[:, :3] == pytest.approx(lux, rel=0.02)

        with liblumel.Editor(daemon.url, resident.name, create=False) as editor:
            editor.wait()
            surface, backs = liblumel.Surface(), editor.call("get_backs", 0)
            assert editor.call("get_surface", 0, ctypes.byref(surface))
            assert (surface.piece_count, surface.triangle_count, backs.count) == (1, 2, 2)
            assert ctypes.string_at(backs.uvs, 48) == unwrap["backs"]["uvs"]
            assert editor.call("get_piece", 0, len(places) - 1).x == places[-1]["x"]
