@tool
extends RefCounted
## Reads what a single node adds to the baked scene. Positions are in metres, along the axes of the LightmapGI.

const Assets := preload("assets.gd")
const Entry := preload("entry.gd")
const Geometry := preload("geometry.gd")
const Lamp := preload("lamp.gd")
const Materials := preload("materials.gd")
const Placement := preload("placement.gd")
const StandIns := preload("../editor/stand_ins.gd")
const Units := preload("units.gd")
const Uv2 := preload("../editor/uv2.gd")

const MODES: Dictionary[Light3D.BakeMode, String] = {Light3D.BAKE_STATIC: "baked", Light3D.BAKE_DYNAMIC: "indirect"}
const MOVING_CLASSES: Array[String] = ["RigidBody3D", "CharacterBody3D", "AnimatableBody3D", "SoftBody3D", "Skeleton3D"]
const NARROWEST_CONE := 0.01

var units: Units
var from_world: Transform3D
var uv2 := Uv2.new()

var _assets: Assets
var _shapes: Dictionary[int, Array] = {}  # For each CSG tree, its latest Geometry, and the first that was equal to it.
var _octants: Dictionary[int, Dictionary] = {}  # For each GridMap, a Geometry by the parts that it merges.
var _cells: Dictionary[int, Array] = {}  # For each GridMap, what its octants were made from.


func _init(assets: Assets) -> void:
	_assets = assets


static func is_baked(light: Light3D) -> bool:
	if light is DirectionalLight3D and (light as DirectionalLight3D).sky_mode == DirectionalLight3D.SKY_MODE_SKY_ONLY:
		return false
	return light.light_bake_mode in MODES and not light.editor_only


## Null if the node adds nothing.
func read(node: Node3D) -> Entry:
	if not node.is_visible_in_tree():
		return null
	var entry := Entry.new()
	var transform := from_world * node.global_transform
	if node is LightmapProbe:
		entry.probe_points.append(transform.origin)
	elif not transform.is_finite() or transform.basis.determinant() == 0:
		return null
	elif node is Light3D:
		_read_light(entry, node, transform)
	elif node is GridMap and _moves(node):
		entry.warnings.append("it moves, so it is not baked")
	elif node is GridMap:
		for geometry: Geometry in _octants_of(node):
			_place(entry, node, Placement.Kind.OCTANT, geometry, geometry.materials())
	elif node is GeometryInstance3D and (node as GeometryInstance3D).gi_mode == GeometryInstance3D.GI_MODE_STATIC:
		_read_instance(entry, node)
	else:
		return null
	return entry


## Meshes are Static unless their user says otherwise, which would bake the shadow of the player into the floor.
static func _moves(node: Node) -> bool:
	while node and not MOVING_CLASSES.any(node.is_class):
		node = node.get_parent()
	return node != null


func _read_instance(entry: Entry, node: GeometryInstance3D) -> void:
	var instance := node as MeshInstance3D
	var mesh: Mesh = null
	if instance and not StandIns.is_stand_in(instance):
		mesh = instance.mesh
	elif node is CSGShape3D:
		mesh = (node as CSGShape3D).bake_static_mesh()
	elif node is MultiMeshInstance3D and (node as MultiMeshInstance3D).multimesh:
		entry.warnings.append("a MultiMesh gets no light map and casts no baked shadow; set its GI Mode to Dynamic")
	if not mesh:
		return
	if _moves(node):
		entry.warnings.append("it moves, so it is not baked; set its GI Mode to Dynamic to light it from the probes")
		return
	if not _assets.geometry(mesh).slots:
		return
	var geometry := _assets.geometry(mesh) if instance else _shape_geometry(node, mesh)
	var materials: Array[Material] = []
	for slot: int in geometry.slots:
		if instance:
			materials.append(instance.get_active_material(slot))
		else:
			materials.append(node.material_override if node.material_override else mesh.surface_get_material(slot))
	var kind := Placement.Kind.MESH if instance else Placement.Kind.CSG
	var options := _place(entry, node, kind, geometry, materials).options
	options.merge({"density_scale": node.gi_lightmap_texel_scale})
	if node.cast_shadow == GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY:
		options.merge({"lightmapped": false})
	if instance and not geometry.has_uv2 and options.get("lightmapped", true):
		var obstacle := uv2.request(instance)
		if obstacle:
			entry.warnings.append("it has no UV2, so it has no light map: " + obstacle)
			options["lightmapped"] = false


## A CSG tree makes a new mesh on many occasions that leave its shape as it was.
func _shape_geometry(shape: CSGShape3D, mesh: Mesh) -> Geometry:
	var geometry := _assets.geometry(mesh)
	var state: Array = _shapes.get(shape.get_instance_id(), [null, null])
	if state[0] != geometry:
		_shapes[shape.get_instance_id()] = [geometry, state[1] if state[1] and geometry.equals(state[1]) else geometry]
	return _shapes[shape.get_instance_id()][1]


func _place(entry: Entry, node: Node3D, kind: Placement.Kind, geometry: Geometry,
		materials: Array[Material]) -> Placement:
	var placement := Placement.new()
	placement.id = _assets.id_of(node) + geometry.id
	placement.kind = kind
	placement.node = node.get_instance_id()
	placement.geometry = geometry
	placement.transform = from_world * node.global_transform
	placement.options = Units.custom_fields(node)
	var reader := Materials.new(_assets, units, entry)
	for material: Material in materials:
		reader.assign(placement, material)
	entry.placements.append(placement)
	return placement


## The cells are merged by octant, so that a changed cell sends only its neighbourhood again.
func _octants_of(grid: GridMap) -> Array:
	var instance := grid.get_instance_id()
	var cells := grid.get_meshes()
	var geometries: Dictionary[Mesh, Geometry] = {}
	for item: int in grid.mesh_library.get_item_list() if grid.mesh_library else PackedInt32Array():
		var mesh := grid.mesh_library.get_item_mesh(item)
		if mesh:
			geometries[mesh] = _assets.geometry(mesh)
	if _cells.get(instance) == [cells, geometries]:
		return _octants[instance].values()

	var groups: Dictionary[Vector3i, Array] = {}
	for first: int in range(0, cells.size(), 2):
		var transform: Transform3D = cells[first]
		var octant := Vector3i((transform.origin / grid.cell_size / grid.cell_octant_size).floor())
		if geometries[cells[first + 1]].slots:
			(groups.get_or_add(octant, []) as Array).append([transform, geometries[cells[first + 1]]])
	var earlier: Dictionary = _octants.get(instance, {})
	_octants[instance] = {}
	for parts: Array in groups.values():
		_octants[instance][parts] = earlier[parts] if parts in earlier else Geometry.of_parts(_assets.new_id(), parts)
	_cells[instance] = [cells, geometries]
	return _octants[instance].values()


func _read_light(entry: Entry, light: Light3D, transform: Transform3D) -> void:
	var sun := light as DirectionalLight3D
	if not is_baked(light):
		return
	if light.light_negative:
		entry.warnings.append("a negative light cannot be baked; set its Bake Mode to Disabled")
		return
	if light.light_projector and not sun:
		entry.warnings.append("its projector is left out of the baked light")
	var options := Units.custom_fields(light).merged({
		"mode": MODES[light.light_bake_mode],
		"color": units.light_color(light),
		"intensity": units.light_intensity(light),
		"indirect": light.light_indirect_energy,
	})
	var forward := -transform.basis.z.normalized()
	if sun:
		options.merge({"type": "sun", "direction": forward, "angle": deg_to_rad(light.light_angular_distance)})
		entry.items["light/" + _assets.id_of(light)] = options
	elif light.get_param(Light3D.PARAM_RANGE) > 0:
		entry.lamp = Lamp.new()
		entry.lamp.id = _assets.id_of(light)
		entry.lamp.transform = Transform3D(Basis.looking_at(forward, transform.basis.y), transform.origin)
		entry.lamp.reach = light.get_param(Light3D.PARAM_RANGE)
		entry.lamp.attenuation = light.get_param(Light3D.PARAM_ATTENUATION)
		entry.lamp.options = options.merged({"radius": light.light_size})
		if light is SpotLight3D:
			entry.lamp.cone = clampf(deg_to_rad(light.get_param(Light3D.PARAM_SPOT_ANGLE)), NARROWEST_CONE, PI)
			entry.lamp.cone_attenuation = light.get_param(Light3D.PARAM_SPOT_ATTENUATION)
