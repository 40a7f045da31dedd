@tool
extends RefCounted
## Meshes with UV2 for the nodes that make their own, which have none.
##
## A GridMap keeps such meshes itself, and drops them when a cell changes. A CSG tree gets mesh instances as children,
## and is taken off every render layer. It keeps its collision, and shows again as soon as its shape changes.

const Geometry := preload("../scene/geometry.gd")
const User := preload("../light/user.gd")

const NAME := "LumelMesh"
## The metadata of a stand-in: a hash of the shape that it shows, and the render layers that its CSG tree had.
const SHAPE := &"_lumel_shape"
const LAYERS := &"_lumel_layers"
## All that a stand-in takes from its CSG tree.
const LOOKS: Array[StringName] = [
	&"material_override", &"material_overlay", &"cast_shadow", &"transparency", &"gi_mode", &"visibility_range_begin",
	&"visibility_range_end",
]


static func is_stand_in(node: Node) -> bool:
	return node.has_meta(SHAPE)


static func name_for(piece: int) -> String:
	return NAME + (str(piece + 1) if piece else "")


static func of(shape: CSGShape3D) -> Array[Node]:
	return shape.get_children().filter(is_stand_in)


static func add_surfaces(mesh: ArrayMesh, surfaces: Array) -> void:
	for surface: Geometry.Surface in surfaces:
		mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, surface.arrays, [], {}, surface.flags)
		mesh.surface_set_material(mesh.get_surface_count() - 1, surface.material)
		mesh.surface_set_name(mesh.get_surface_count() - 1, surface.name)


static func mesh_for(user: User) -> ArrayMesh:
	var mesh := ArrayMesh.new()
	add_surfaces(mesh, user.unwrap.surfaces(user.piece))
	return mesh


## A mesh instance that looks like a CSG tree, and is not in the scene yet.
static func instance_for(shape: CSGShape3D, mesh: Mesh) -> MeshInstance3D:
	var instance := MeshInstance3D.new()
	instance.mesh = mesh
	dress(instance, shape)
	return instance


static func dress(instance: MeshInstance3D, shape: CSGShape3D) -> void:
	instance.layers = of(shape)[0].get_meta(LAYERS) if of(shape) and not shape.layers else shape.layers
	for property: StringName in LOOKS:
		if instance.get(property) != shape.get(property):
			instance.set(property, shape.get(property))


## Replaces the stand-ins that a CSG tree has in the saved scene.
static func install(shape: CSGShape3D, meshes: Array, scene: Node) -> void:
	remove(shape)
	for piece: int in meshes.size():
		var instance := instance_for(shape, meshes[piece])
		instance.name = name_for(piece)
		instance.set_meta(SHAPE, _hash(shape))
		instance.set_meta(LAYERS, shape.layers)
		instance.set_meta(&"_edit_lock_", true)
		shape.add_child(instance)
		instance.owner = scene
	shape.layers = 0
	make_savable(shape, scene)


static func remove(shape: CSGShape3D) -> void:
	for instance: Node in of(shape):
		shape.layers = instance.get_meta(LAYERS)
		shape.remove_child(instance)
		instance.queue_free()


## Whether the stand-ins of a CSG tree no longer show its shape or its materials.
static func is_outdated(shape: CSGShape3D) -> bool:
	var shown := {}
	for instance: MeshInstance3D in of(shape):
		if instance.get_meta(SHAPE) != _hash(shape):
			return true
		shown.merge(_materials(instance.mesh))
	return shown != _materials(shape.bake_static_mesh())


## A change to a node of an instanced scene is saved only if that scene's children are editable.
static func make_savable(node: Node, scene: Node) -> void:
	while node != scene and node.owner != scene:
		node = node.owner
		scene.set_editable_instance(node, true)


static func _materials(mesh: Mesh) -> Dictionary:
	var found := {}
	for slot: int in mesh.get_surface_count() if mesh else 0:
		found[mesh.surface_get_material(slot)] = true
	return found


## It is the same on every load of the scene.
static func _hash(shape: CSGShape3D) -> int:
	var mesh := shape.bake_static_mesh()
	var surfaces := []
	for slot: int in mesh.get_surface_count() if mesh else 0:
		var arrays := mesh.surface_get_arrays(slot)
		surfaces.append([arrays[Mesh.ARRAY_VERTEX], arrays[Mesh.ARRAY_TEX_UV]])
	return hash(surfaces)
