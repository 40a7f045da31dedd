@tool
extends RefCounted
## Saves final light as a LightmapGI's own, and then saves the scene.

const BakeFiles := preload("bake_files.gd")
const Description := preload("../scene/description.gd")
const Lattice := preload("../light/lattice.gd")
const Light := preload("../light/light.gd")
const Placement := preload("../scene/placement.gd")
const StandIns := preload("stand_ins.gd")
const User := preload("../light/user.gd")

var _gi: LightmapGI
var _light: Light
var _files: BakeFiles
var _is_directional: bool
var _task: int


## Starts to write the images, on a thread.
func _init(gi: LightmapGI, light: Light) -> void:
	_gi = gi
	_light = light
	_files = BakeFiles.new(path_for(gi))
	_is_directional = "directional" in light.description.entries[gi.get_instance_id()].items["settings/"]["outputs"]
	_task = WorkerThreadPool.add_task(_files.draft_images.bind(light, _is_directional, mask_channel(light)))


## Where the LightmapGIData goes: where it is now, or else beside the scene. Empty if the scene has never been saved.
static func path_for(gi: LightmapGI) -> String:
	var scene := gi.owner if gi.owner else gi
	if not scene.scene_file_path:
		return ""
	if gi.light_data and gi.light_data.resource_path.get_extension() == "lmbake":
		return gi.light_data.resource_path
	var is_alone := scene.find_children("*", "LightmapGI").size() <= 1
	var suffix := "" if is_alone else "_" + str(scene.get_path_to(gi)).validate_filename()
	return scene.scene_file_path.get_basename() + suffix + ".lmbake"


## The channel of the daemon's shadow mask that Godot's one mask is, or -1.
static func mask_channel(light: Light) -> int:
	for entry: Dictionary in light.shadow_channels:
		if entry["light"] == light.description.masked_sun:
			return entry["channel"]
	return -1


func is_drafted() -> bool:
	return WorkerThreadPool.is_task_completed(_task)


func is_for(description: Description) -> bool:
	return _light.description == description


## Leaves the earlier bake as it is.
func abandon() -> void:
	WorkerThreadPool.wait_for_task_completion(_task)
	_files.failure = "abandoned"
	_files.finish()


## Returns why the bake could not be saved, or nothing. The preview must have left the tree.
func finish() -> String:
	WorkerThreadPool.wait_for_task_completion(_task)
	var by_node := _light.users_by_node()
	var path := path_for(_gi)
	_files.draft_data({
		"uses_spherical_harmonics": _is_directional,
		"_uses_packed_directional": _is_directional,
		"user_data": _user_data(by_node),
		"probe_data": _probe_data(),
	})
	_files.finish()
	if _files.failure:
		return _files.failure
	if _gi.light_data:
		_gi.light_data.clear_users()  # Some may be gone, which Godot would report as an error.
	_gi.light_data = null
	_install_meshes(by_node)
	var data := ResourceLoader.load(path, "", ResourceLoader.CACHE_MODE_IGNORE) as LightmapGIData
	if not data:
		return "Godot cannot load %s." % path
	data.take_over_path(path)
	_gi.light_data = data
	return _save_scene(path)


func _user_data(by_node: Dictionary[int, Array]) -> Array:
	var values := []
	for id: int in by_node:
		var node := instance_from_id(id) as Node
		for number: int in by_node[id].size():
			var user: User = by_node[id][number]
			var path := str(_gi.get_path_to(node))
			if user.placement.kind == Placement.Kind.CSG:
				path = path.path_join(StandIns.name_for(number))
			var sub_instance := number if user.placement.kind == Placement.Kind.OCTANT else -1
			values.append_array([NodePath(path), user.rectangle(_light.page_size()), user.page, sub_instance])
	return values


## Godot looks probes up in the LightmapGI's own space, which has its scale too.
func _probe_data() -> Dictionary:
	var data := _light.probes_for(_gi)
	var scale := _gi.global_basis.get_scale()
	if data["points"] and not scale.is_equal_approx(Vector3.ONE):
		var shrink := Transform3D(Basis.from_scale(scale.inverse()))
		var tree := (data["bsp"] as PackedInt32Array).to_byte_array()
		for node: int in range(0, tree.size(), Lattice.NODE_BYTES):
			for axis: int in 3:
				tree.encode_float(node + 4 * axis, tree.decode_float(node + 4 * axis) * scale[axis])
		data.merge({"bounds": shrink * data["bounds"], "points": shrink * data["points"], "bsp": tree.to_int32_array()},
				true)
	return data


func _install_meshes(by_node: Dictionary[int, Array]) -> void:
	var scene := _gi.owner if _gi.owner else _gi
	for id: int in by_node:
		var node := instance_from_id(id) as Node
		if node is GridMap:
			node.set(&"baked_meshes", by_node[id].map(StandIns.mesh_for))
			StandIns.make_savable(node, scene)
		elif node is CSGShape3D:
			StandIns.install(node, by_node[id].map(StandIns.mesh_for), scene)


## The editor reports a failure to save only in a dialog, so the file itself is checked.
static func _save_scene(data_path: String) -> String:
	var path := EditorInterface.get_edited_scene_root().scene_file_path
	var modified := FileAccess.get_modified_time(path)
	var started := floori(Time.get_unix_time_from_system())
	EditorInterface.save_scene_as(path, false)
	var is_written := FileAccess.get_modified_time(path) != modified or modified >= started - 1
	var names_data := Array(ResourceLoader.get_dependencies(path)).any(func(dependency: String) -> bool:
		return dependency.ends_with(data_path))
	return "" if is_written and names_data else "The light was saved, but Godot could not save %s." % path
