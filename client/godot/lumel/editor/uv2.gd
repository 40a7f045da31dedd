@tool
extends RefCounted
## Gives UV2 to meshes that have none, in the place that each mesh comes from, so that it lasts.
##
## An imported mesh gets it from its import options, and a primitive from Add UV2. Any other mesh is rebuilt with the
## daemon's unwrap. A mesh that lives in another file than the edited scene is saved there.

const StandIns := preload("stand_ins.gd")
const Unwrap := preload("../light/unwrap.gd")

## For each importer: the option, the value that may be replaced, and the value that makes UV2.
const IMPORT_OPTIONS: Dictionary[String, Array] = {
	"scene": ["meshes/light_baking", 1, 2],
	"wavefront_obj": ["generate_lightmap_uv2", false, true],
}

var _imports: Dictionary[String, ConfigFile] = {}  # The files that wait to be imported again, with their new options.
var _primitives: Dictionary[int, bool] = {}  # The instance ids of the nodes that show them.
var _unsaved: Dictionary[String, bool] = {}


## Notes that a mesh needs UV2. Returns what prevents that, or nothing.
func request(instance: MeshInstance3D) -> String:
	var mesh := instance.mesh
	var source := _imported_source(instance)
	if source and mesh is ArrayMesh and not (mesh as ArrayMesh).surface_get_format(0) & Mesh.ARRAY_FORMAT_NORMAL:
		return "Godot unwraps only meshes with normals, so export %s with them" % source
	if source:
		return _request_import(source)
	if mesh is PrimitiveMesh:
		_primitives[instance.get_instance_id()] = true
	elif (mesh as ArrayMesh).get_blend_shape_count() > 0:
		return "its mesh has blend shapes"
	elif range(mesh.get_surface_count()).any(func(slot: int) -> bool:
			return (mesh as ArrayMesh).surface_get_primitive_type(slot) != Mesh.PRIMITIVE_TRIANGLES):
		return "its mesh has lines or points"
	return ""


func has_requests() -> bool:
	return not _imports.is_empty() or not _primitives.is_empty() or not _unsaved.is_empty()


## Rebuilds a mesh that comes from no import and is no primitive.
func rebuild(instance: MeshInstance3D, unwrap: Unwrap) -> void:
	var mesh := instance.mesh as ArrayMesh
	if mesh and not _imported_source(instance):
		# An instance that hears of fewer surfaces drops its materials for the others.
		mesh.set_block_signals(true)
		mesh.clear_surfaces()
		mesh.shadow_mesh = null
		StandIns.add_surfaces(mesh, unwrap.surfaces())
		mesh.set_block_signals(false)
		mesh.emit_changed()
		_note_change(instance)


## Carries out the requests, and saves what has changed. Returns the files that could not be written.
func flush() -> PackedStringArray:
	for id: int in _primitives:
		var instance := instance_from_id(id) as MeshInstance3D
		var mesh := instance.mesh as PrimitiveMesh if instance and instance.is_inside_tree() else null
		if mesh and not mesh.add_uv2:
			mesh.add_uv2 = true
			mesh.get_mesh_arrays()  # A primitive is rebuilt, and announces that, only when it is used.
			_note_change(instance)
	_primitives.clear()
	var failed := PackedStringArray()
	for file: String in _unsaved:
		if ResourceSaver.save(load(file), file) != OK:
			failed.append(file)
	_unsaved.clear()

	var files := EditorInterface.get_resource_filesystem()
	if _imports and not files.is_scanning():
		var sources := PackedStringArray()
		for source: String in _imports:
			(sources if _imports[source].save(source + ".import") == OK else failed).append(source)
		_imports.clear()
		files.reimport_files(sources)
	return failed


## The file that the editor makes a mesh from, or empty. A mesh that an import saved to a file of its own counts too.
static func _imported_source(instance: MeshInstance3D) -> String:
	var home := instance.mesh.resource_path.get_slice("::", 0)
	if home and FileAccess.file_exists(home + ".import"):
		return home
	var scene := instance.owner.scene_file_path if instance.owner else ""
	if home and FileAccess.file_exists(scene + ".import"):
		var options := FileAccess.get_file_as_string(scene + ".import")
		if '"%s"' % home in options:
			return scene
	return ""


func _request_import(source: String) -> String:
	var options := ConfigFile.new()
	options.load(source + ".import")
	var option: Array = IMPORT_OPTIONS.get(options.get_value("remap", "importer", ""), [])
	if not option or options.get_value("params", option[0], option[1]) != option[1]:
		return "the import options of %s make none" % source
	options.set_value("params", option[0], option[2])
	_imports[source] = options
	return ""


## A mesh that is Local to Scene is a copy with no file, which only the edited scene can keep.
func _note_change(instance: MeshInstance3D) -> void:
	var scene := EditorInterface.get_edited_scene_root()
	var home := instance.mesh.resource_path.get_slice("::", 0)
	if home and home != scene.scene_file_path:
		_unsaved[home] = true
		return
	if not home:
		StandIns.make_savable(instance, scene)
	EditorInterface.mark_scene_as_unsaved()
