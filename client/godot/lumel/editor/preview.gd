@tool
extends LightmapGI
## Shows the live light. It is an internal child of the user's LightmapGI, whose own light it hides meanwhile.
## Nothing that it does is saved with the scene, and all of it is undone when it leaves the tree.

const Light := preload("../light/light.gd")
const Placement := preload("../scene/placement.gd")
const StandIns := preload("stand_ins.gd")
const User := preload("../light/user.gd")

var _light: Light
var _data := LightmapGIData.new()
var _texture := Texture2DArray.new()
var _is_saving := false
var _meshes: Dictionary[Array, ArrayMesh] = {}  # By unwrap and piece.
var _shapes: Dictionary[int, Array] = {}  # For each CSG tree, its mesh instances.
var _hidden: Dictionary[int, int] = {}  # The CSG trees and stand-ins that are not drawn, with their layers.
## For each GridMap: its `own` meshes, the `own_cells` that they show, and the `live_cells` that the preview's show.
var _grids: Dictionary[int, Dictionary] = {}


func _init() -> void:
	top_level = true


func _process(_delta: float) -> void:
	for id: int in _shapes:
		if is_instance_id_valid(id):
			_follow(instance_from_id(id))


func _exit_tree() -> void:
	_restore_nodes()
	_light = null
	var gi := get_parent() as LightmapGI
	RenderingServer.instance_set_visible(gi.get_instance(), gi.is_visible_in_tree())
	_assign_own_light.call_deferred(gi.get_instance_id())


func _notification(what: int) -> void:
	if what == NOTIFICATION_EDITOR_PRE_SAVE:
		_is_saving = true
		_restore_grids()
	elif what == NOTIFICATION_EDITOR_POST_SAVE:
		_resume.call_deferred()


func show_light(light: Light) -> void:
	if not light.pages or "bounds" not in light.probe_data or _is_saving or (light.quality == "none" and not _light):
		return
	var gi := get_parent() as LightmapGI
	var earlier := _light
	_light = light
	global_transform = Transform3D(gi.global_basis.get_rotation_quaternion(), gi.global_position)
	RenderingServer.instance_set_visible(gi.get_instance(), false)
	var is_resized := (not earlier or earlier.pages.size() != light.pages.size()
			or earlier.page_size() != light.page_size())
	if is_resized:
		_texture.create_from_images(light.pages)
		_data.lightmap_textures = [_texture]
	for page: int in 0 if is_resized else light.pages.size():
		if light.pages[page] != earlier.pages[page]:
			_texture.update_layer(light.pages[page], page)
	if not earlier or not is_same(earlier.probe_data, light.probe_data) or _exposure_differs(earlier):
		_data.set(&"probe_data", light.probes_for(gi))
		_assign_users()
	elif is_resized or not is_same(earlier.users, light.users) or _has_lost_meshes():
		_assign_users()


func _resume() -> void:
	_is_saving = false
	if _light:
		_assign_users()


func _exposure_differs(earlier: Light) -> bool:
	return earlier.description.exposure != _light.description.exposure


## A GridMap drops its meshes whenever a cell is painted, even with what it held already.
func _has_lost_meshes() -> bool:
	return _light.quality != "none" and _grids.keys().any(func(id: int) -> bool:
		return is_instance_id_valid(id) and not instance_from_id(id).get(&"baked_meshes") and _is_current(id))


func _is_current(grid: int) -> bool:
	return _grids[grid]["live_cells"] == (instance_from_id(grid) as GridMap).get_meshes()


static func _assign_own_light(id: int) -> void:
	var gi := instance_from_id(id) as LightmapGI
	if gi and gi.is_inside_tree():
		if not gi.get_children(true).any(func(child: Node) -> bool: return child is LightmapGI):
			gi.set_light_data(gi.light_data)
		_pair_lights(gi)


## The Compatibility and Mobile renderers decide which static lights a mesh skips only when the two first meet.
static func _pair_lights(gi: LightmapGI) -> void:
	for light: Light3D in (gi.owner if gi.owner else gi).find_children("*", "Light3D"):
		if light.light_bake_mode == Light3D.BAKE_STATIC and light.is_visible_in_tree():
			RenderingServer.instance_set_visible(light.get_instance(), false)
			RenderingServer.instance_set_visible(light.get_instance(), true)


## Assigning the data anew drops the earlier users, and makes Godot look up the probes of objects that stand still.
func _assign_users() -> void:
	light_data = null
	light_data = _data
	var by_node := _light.users_by_node()
	var meshes: Dictionary[Array, ArrayMesh] = {}
	for user: User in _light.users:
		if user.placement.kind != Placement.Kind.MESH:
			var key := [user.unwrap, user.piece]
			meshes[key] = _meshes[key] if key in _meshes else StandIns.mesh_for(user)
	_meshes = meshes
	_restore_shapes()
	for id: int in _grids.keys():
		if id not in by_node:
			_restore_grid(id)
	for id: int in by_node:
		_add_users(instance_from_id(id), by_node[id])
	_pair_lights(get_parent())


func _add_users(node: Node, users: Array) -> void:
	var meshes := users.map(func(user: User) -> ArrayMesh: return _meshes.get([user.unwrap, user.piece]))
	if node is GridMap:
		_show_on_grid(node, meshes)
	elif node is CSGShape3D:
		_show_on_shape(node, meshes)
	for number: int in users.size():
		var user: User = users[number]
		RenderingServer.instance_geometry_set_lightmap(
				_drawn_instance(node, number), get_instance(), user.rectangle(_light.page_size()), user.page)


func _drawn_instance(node: Node, number: int) -> RID:
	if node is GridMap:
		return (node as GridMap).get_bake_mesh_instance(number)
	var drawn: VisualInstance3D = _shapes[node.get_instance_id()][number] if node is CSGShape3D else node
	return drawn.get_instance()


func _show_on_grid(grid: GridMap, meshes: Array) -> void:
	var state: Dictionary = _grids.get_or_add(grid.get_instance_id(), {})
	state.merge({"own": grid.get(&"baked_meshes"), "own_cells": grid.get_meshes()})
	state["live_cells"] = grid.get_meshes()
	if grid.get(&"baked_meshes") != meshes:
		grid.set(&"baked_meshes", meshes)


## The mesh instances are children of the preview, since a CSG tree is rebuilt whenever it gets a child.
func _show_on_shape(shape: CSGShape3D, meshes: Array) -> void:
	_shapes[shape.get_instance_id()] = meshes.map(func(mesh: Mesh) -> Node:
		var instance := StandIns.instance_for(shape, mesh)
		add_child(instance)
		return instance)
	_follow(shape)


func _follow(shape: CSGShape3D) -> void:
	for instance: MeshInstance3D in _shapes[shape.get_instance_id()]:
		if not shape.is_inside_tree() or not shape.is_visible_in_tree():
			instance.hide()
		elif not instance.global_transform.is_equal_approx(shape.global_transform):
			instance.global_transform = shape.global_transform
	for hidden: VisualInstance3D in [shape] + StandIns.of(shape):
		if _hidden.get(hidden.get_instance_id()) != hidden.layers:
			_hidden[hidden.get_instance_id()] = hidden.layers
			RenderingServer.instance_set_layer_mask(hidden.get_instance(), 0)


func _restore_nodes() -> void:
	light_data = null
	_restore_shapes()
	_restore_grids()


func _restore_shapes() -> void:
	for instance: MeshInstance3D in get_children():
		instance.hide()
		instance.queue_free()
	for id: int in _hidden:
		var hidden := instance_from_id(id) as VisualInstance3D
		if hidden:
			RenderingServer.instance_set_layer_mask(hidden.get_instance(), hidden.layers)
	_shapes.clear()
	_hidden.clear()


func _restore_grids() -> void:
	for id: int in _grids.keys():
		_restore_grid(id)


func _restore_grid(id: int) -> void:
	var grid := instance_from_id(id) as GridMap
	if grid:
		grid.set(&"baked_meshes", _grids[id]["own"] if _grids[id]["own_cells"] == grid.get_meshes() else [])
	_grids.erase(id)
