"""Edits that the light model and the edit vocabulary refuse. Each must name its cause and change nothing."""
import math
import struct

import pytest

from wire import QUAD, YARD, Connection, Remote

PROFILE = {"rows": 2, "columns": 1, "candela": [10, 0]}
# Comes first in each transaction, so that one applied in part would show.
HARMLESS = {"op": "light.set", "id": "lamp", "intensity": 7}


def setter(kind, **usual):
    return lambda **fields: {"op": f"{kind}.set", "id": "new"} | usual | fields


light, grid, material, image = setter("light"), setter("grid"), setter("material"), setter("image")
mesh = setter("mesh", positions=QUAD["positions"], indices=QUAD["indices"])
thing = setter("object", mesh="quad")


def settings(**fields):
    return {"op": "settings.set"} | fields


LIGHT_MODEL = [
    (light(intensity=math.nan), "intensity must be a finite number"),
    (light(position=[0, math.inf, 0]), "position must be a finite number"),
    (thing(matrix=[math.nan] + [0] * 14 + [1]), "matrix must be a finite number"),
    (mesh(positions=struct.pack("<12f", *[0] * 11, math.nan)), "at index 11: positions must be a finite"),
    (image(width=1, height=1, format="linear", pixels=[1, math.inf, 1]), "pixels must be a finite number"),
    ({"op": "environment.set", "color": [1, 1, -math.inf]}, "color must be a finite number"),
    (settings(blend_window=math.inf), "blend_window must be a finite number"),
    (settings(blend_window=0), "blend_window must be positive"),
    (settings(blend_window=-5), "blend_window must be positive"),
    (light(intensity=-1), "intensity must not be negative"),
    (grid(intensity=-1), "intensity must not be negative"),
    ({"op": "environment.set", "intensity": -1}, "intensity must not be negative"),
    (light(radius=-0.1), "radius must not be negative"),
    (light(type="area", shape="disc", radius=-1), "radius must not be negative"),
    (light(range=-3), "range must not be negative"),
    (grid(falloff=-1), "falloff must not be negative"),
    (light(type="projector", aspect=-1), "aspect must not be negative"),
    (settings(bounces=-1), "bounces must not be negative"),
    (grid(bounces=-1), "bounces must not be negative"),
    (light(type="spot", direction=[0, 0, 0]), "direction must not be zero"),
    (light(type="sun", direction=[0, 1e-60, 0]), "direction must not be zero"),
    (light(type="spot", rotation=[0, 0, 0, 0]), "rotation must not be zero"),
    (light(type="sun"), "a sun at the origin has no direction"),
    (light(type="sun", position=[0, 0, 0]), "a sun at the origin has no direction"),
    (light(type="laser"), 'unknown type "laser"; use one of: sun, point, spot, ies, projector, area'),
    (light(type="point", profile=PROFILE), "a light of type point has no use for profile"),
    (light(id="lamp", outer=0.5), "a light of type point has no use for outer"),
    (light(type="sun", direction=[0, -1, 0], range=4), "a light of type sun has no use for range"),
    (light(type="area", map="wood"), "a light of type area has no use for map"),
    (light(type="ies", profile=""), "the profile is blank"),
    (light(type="ies", profile={}), "the profile is blank"),
    (light(type="ies", profile=PROFILE | {"candela": [0, 0]}), "the profile is blank"),
    (light(type="ies", profile=PROFILE | {"candela": {"hash": bytes(16)}}), "data that was not uploaded"),
    (light(type="ies", profile="lamps/down.ies"), "the daemon opens no files"),
    (thing(mesh="gone"), 'mesh "gone" is missing'),
    (thing(mesh=None), "it has no mesh"),
    (thing(material="gone"), 'material "gone" is missing'),
    (thing(materials=[None, "gone"]), 'material "gone" is missing'),
    (material(albedo_texture={"image": "gone"}), 'image "gone" is missing'),
    (light(type="projector", map="gone"), 'image "gone" is missing'),
    ({"op": "environment.set", "image": "gone"}, 'image "gone" is missing'),
    (grid(counts=[2, 0, 2]), "counts must be at least 1"),
    (grid(sample_count=0), "sample_count must be at least 1"),
    (grid(size=[1, 0, 1]), "size must be positive"),
    (grid(size=[1, -1, 1]), "size must be positive"),
    (light(type="area", size=[0, 1]), "size must be positive"),
    (grid(counts=[2, 2, 2], start=8), "is outside the grid, which has 8 probes"),
    (grid(counts=[2, 2, 2], start=4, count=5), "is outside the grid"),
    (grid(counts=[2, 2, 2], start=1, count=2**32 - 1), "is outside the grid"),
    (grid(counts=[2**22, 2**21, 2**21]), "probes are more than the limit of 1048576"),
    (grid(size=[1e9, 1e9, 1e9]), "probes are more than the limit"),
]

VOCABULARY = [
    (light(colour=[1, 1, 1]), 'unknown field "colour"; the fields are: type, mode, color'),
    (light(color=[1, 1]), "color must be an array of 3 numbers"),
    (light(intensity="40"), "intensity must be a number, not text"),
    (light(shadows=0), "shadows must be true or false"),
    (light(replace="yes"), "replace must be true or false"),
    (light(style=""), "style is blank"),
    (light(type="spot", inner=1, outer=0.5), "must not be wider than outer"),
    (light(type="spot", direction=[1, 0, 0], rotation=[0, 0, 0, 1]), "give one of them"),
    (light(type="ies", profile=PROFILE | {"rows": 3}), "the profile has 2 values"),
    (light(id=""), "an id must have 1 to 1024 bytes"),
    (material(albedo=[1, 1, 255]), "albedo must be at most 1"),
    (image(width=2, height=2, pixels=bytes(15)), "pixels has 15 bytes"),
    (mesh(indices=[0, 1, 4]), "names vertex 4, but there are only 4"),
    (mesh(indices=[0, 1]), "not a multiple of 3"),
    (mesh(indices=[0, 1, 1.5]), "must be a whole number"),
    (mesh(indices=None), "make no whole triangles"),
    (mesh(positions=bytes(13)), "positions has 13 bytes"),
    (mesh(positions=[]), "needs positions"),
    (mesh(normals=[0, 1, 0]), "normals has 3 numbers, but 4 vertices"),
    (mesh(parts=[3, 6, 0]), "part 0 ends past"),
    (thing(matrix=[1, 0, 0, 5, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]), "column by column"),
    (thing(lod_of="new"), "is itself a lower detail"),
    (grid(near=2, far=1), "must be beyond near"),
    (settings(outputs=["bent"]), 'unknown outputs "bent"'),
    (settings(device_share=0), "device_share must be positive"),
]

TRANSACTIONS = [
    (grid(counts=[1024, 1024, 1]), "the scene would have 1048648 probes, more than the limit"),
    ({"op": "mesh.remove", "id": "quad"}, 'object "floor": mesh "quad" is still in use'),
    ({"op": "lamp.set", "id": "new"}, 'edit 2: unknown op "lamp.set"'),
    ({"op": "settings.remove"}, 'edit 2: unknown op "settings.remove"'),
    ({"op": "light.set", "id": 7}, 'edit 2: light.set needs an "id" that is text'),
    ({"id": "new"}, 'edit 2: an edit needs an "op"'),
    ([HARMLESS], "edit 2: an edit must be a map"),
]


@pytest.fixture(scope="module")
def yard(daemon):
    with Connection(daemon.url) as link, Remote(link, "refusals") as scene:
        scene.edit(*YARD)
        scene.wait()
        yield scene


def refuse(scene, edit):
    before = scene.ask("fetch")
    error = scene.link.refusal("edit", scene=scene.name, edits=[HARMLESS, edit])
    assert scene.ask("fetch") == before
    reply = scene.poll()
    assert not reply["tiles"] and not reply["probes"] and reply["held"]["quality"] == "final"
    return error["message"]


def causes(cases):
    return [cause for _, cause in cases]


@pytest.mark.parametrize("edit, cause", LIGHT_MODEL + VOCABULARY, ids=causes(LIGHT_MODEL + VOCABULARY))
def test_a_bad_item_is_refused_by_name(yard, edit, cause):
    message = refuse(yard, edit)
    kind = edit["op"].removesuffix(".set")
    assert cause in message
    assert (f'{kind} "{edit["id"]}": ' if "id" in edit else f"{kind}: ") in message


@pytest.mark.parametrize("edit, cause", TRANSACTIONS, ids=causes(TRANSACTIONS))
def test_a_bad_transaction_is_refused(yard, edit, cause):
    assert cause in refuse(yard, edit)


def test_a_refused_first_transaction_opens_no_scene(yard):
    yard.link.refusal("edit", scene="never", create=True, edits=light(intensity=-1))
    assert yard.link.refusal("status", scene="never")["code"] == "not_found"
