"""Applying the light to the file. test_cycles.py checks the images' values."""
import bpy
import numpy as np
import pytest

from lumel import application
from lumel.meshes import corner_normals, gather
from studio import corner, lamp, material, mesh, node, pixels, settle


def materials_state():
    trees = {paint.name: paint.node_tree for paint in bpy.data.materials}
    values = [np.ravel(getattr(socket, "default_value", 0)).tolist()
              for tree in trees.values() for each in tree.nodes for socket in each.inputs]
    return ([(name, tree.nodes.keys(), tree.nodes.active, len(tree.links)) for name, tree in trees.items()],
            values, [item.material_slots.keys() for item in bpy.data.objects])


def uvs_of(item, name="Lumel"):
    """Of each triangle's corners."""
    item.data.calc_loop_triangles()
    corners = gather(item.data.loop_triangles, "loops", 3, np.int32)
    return gather(item.data.uv_layers[name].data, "uv", 2)[corners]


def uv_area(uvs):
    return np.abs(np.linalg.det(uvs[:, 1:] - uvs[:, :1])).sum() / 2


def test_materials_and_their_uv_maps_stay_and_nothing_is_baked_again():
    items = corner()
    lamp("POINT")
    twin = items["crate"].copy()
    twin.location.x = 1
    bpy.context.collection.objects.link(twin)
    bare = items["west"].data
    bare.uv_layers.remove(bare.uv_layers[0])
    bare.update()
    before, version = materials_state(), settle().link.accepted[1]
    bpy.ops.lumel.apply()
    assert materials_state() == before and settle().link.accepted[1] == version
    for item in items["floor"], items["west"], twin:
        layers = [(layer.name, layer.active, layer.active_render) for layer in item.data.uv_layers]
        assert layers == [("UVMap", True, True), ("Lumel", False, False)]
        assert item["lumel_lightmap"]["page"] == 0
    assert not np.allclose(uvs_of(twin), uvs_of(items["crate"]))


def test_applying_again_replaces_the_image_for_its_users():
    corner()
    bulb = lamp("POINT")
    settle(), bpy.ops.lumel.apply()
    user = node(material("user"), "TexImage", image=bpy.data.images["Lumel page 0"])
    brightest = pixels(user.image)[..., 0].max()
    bulb.data.energy *= 2
    settle(), bpy.ops.lumel.apply()
    assert bpy.data.images.keys() == ["Lumel page 0"]
    assert 1.9 < pixels(user.image)[..., 0].max() / brightest < 2.1


def test_faces_across_charts_are_split_and_pages_are_recorded():
    monkey = mesh("monkey", "monkey", material("fur"))
    bpy.context.scene.lumel.page, bpy.context.scene.lumel.density = 64, 15
    uvs, pages = settle().light.atlas_uvs("monkey")
    texture_area = uv_area(uvs_of(monkey, "UVMap"))
    bpy.ops.lumel.apply()
    assert 500 < len(monkey.data.polygons) < len(pages) == len(uvs_of(monkey))
    assert np.isclose(uv_area(uvs_of(monkey)), uv_area(uvs), rtol=1e-4)
    assert np.isclose(uv_area(uvs_of(monkey, "UVMap")), texture_area, rtol=1e-4)
    recorded = gather(monkey.data.attributes["lumel_page"].data, "value", 1, np.int32)
    faces = gather(monkey.data.loop_triangles, "polygon_index", 1, np.int32)
    assert np.array_equal(np.bincount(recorded[faces]), np.bincount(pages))
    assert len(bpy.data.images) == pages.max() + 1 > 1


def test_modifiers_are_applied_only_on_request_and_only_if_they_change_faces():
    items = corner()
    items["crate"].modifiers.new("row", "ARRAY")
    items["floor"].modifiers.new("lift", "DISPLACE")
    settle(), bpy.ops.lumel.apply()
    assert "Lumel" not in items["crate"].data.uv_layers and "Lumel" in items["floor"].data.uv_layers
    settle(), bpy.ops.lumel.apply(modifiers=True)
    assert len(uvs_of(items["crate"])) == 24 and not items["crate"].modifiers and items["floor"].modifiers
    assert items["crate"].data.materials[0] == bpy.data.materials["crate"]


def test_a_split_mesh_keeps_its_name_shape_keys_and_custom_normals():
    monkey = mesh("monkey", "monkey")
    monkey.data.name = "head"
    monkey.shape_key_add(name="rest"), monkey.shape_key_add(name="grin")
    bpy.ops.object.shade_smooth()
    if bpy.app.version < (4, 1):
        monkey.data.use_auto_smooth = True
    normals = gather(monkey.data.vertices, "normal", 3) + (0, 0, 0.3)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    monkey.data.normals_split_custom_set_from_vertices(normals)
    settle(), bpy.ops.lumel.apply()
    assert len(monkey.data.polygons) > 500 and bpy.data.meshes.keys() == ["head"]
    assert monkey.data.shape_keys.key_blocks.keys() == ["rest", "grin"]
    vertices = gather(monkey.data.loops, "vertex_index", 1, np.int32)
    assert np.abs(corner_normals(monkey.data) - normals[vertices]).max() < 0.02
    assert "lumel_normal" not in monkey.data.attributes


@pytest.mark.parametrize("failing_step", ["_split_faces", "_fill_image"])
def test_a_failure_leaves_the_file_as_it_was(monkeypatch, failing_step):
    def state():
        return (bpy.data.meshes.keys(), bpy.data.images.keys(),
                [(item.data, item.data.uv_layers.keys(), len(item.data.polygons), item.modifiers.keys(),
                  list(item.keys())) for item in bpy.data.objects])

    def fail(*_):
        raise MemoryError("no room")

    corner()["crate"].modifiers.new("row", "ARRAY")
    mesh("monkey", "monkey", location=(5, 0, 0))
    settle()
    before = state()
    monkeypatch.setattr(application, failing_step, fail)
    with pytest.raises(RuntimeError, match="The file is as it was.*no room"):
        bpy.ops.lumel.apply(modifiers=True)
    assert state() == before
