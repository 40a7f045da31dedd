@tool
extends Node
## A connected LightmapGI, on the main thread. It hands the link what has changed, shows the light, and bakes on
## request.

## `failure` is empty if the bake was saved.
signal baked(failure: String)

const Bake := preload("bake.gd")
const Description := preload("../scene/description.gd")
const Light := preload("../light/light.gd")
const Link := preload("../daemon/link.gd")
const Notices := preload("notices.gd")
const Preview := preload("preview.gd")
const Reader := preload("../scene/reader.gd")
const Settings := preload("settings.gd")

var gi: LightmapGI
var is_baking := false

var _reader: Reader
var _notices: Notices
var _link: Link
var _light: Light
var _preview: Preview
var _bake: Bake
var _published: Description
var _publish_at := 0  # The sweep that will have seen the meshes that just got UV2.
var _settled_at := 0  # The sweep that proves, by finding no change, that the description is whole.
var _file_problem := ""
var _is_busy := false  # The editor runs frames while it imports and saves.
var _is_ending := false


## `purpose` tells apart the sessions that may share a scene and a daemon.
func _init(lightmap: LightmapGI, purpose: String) -> void:
	gi = lightmap
	_reader = Reader.new(gi)
	_notices = Notices.new(_reader.assets)
	var scene := gi.owner if gi.owner else gi
	var place := [OS.get_unique_id(), ProjectSettings.globalize_path("res://"), scene.scene_file_path,
			scene.get_path_to(gi)]
	var title := "godot %s %s %s" % [purpose, scene.name.left(40), str(place).md5_text().left(8)]
	_link = Link.new(Settings.daemon_url(), Settings.daemon_program(), title)


## Those that the scene itself holds. One in an instanced scene is baked in that scene.
static func lightmaps_of(scene: Node) -> Array[Node]:
	var all := scene.find_children("*", "LightmapGI").filter(func(node: Node) -> bool: return node.owner == scene)
	if scene is LightmapGI:
		all.push_front(scene)
	return all


func _process(_delta: float) -> void:
	if _is_busy:
		return
	if not is_instance_valid(gi) or not gi.is_inside_tree():
		end()
	if _is_ending:
		if _link.has_ended():
			queue_free()
		return
	_is_busy = true
	_send_changes()
	_take_light()
	if is_baking:
		_advance_bake()
	_is_busy = false


func _exit_tree() -> void:
	end()
	_link.join()


## The session frees itself once its thread has ended.
func end() -> void:
	if is_baking:
		_end_bake("The bake was cancelled.")
	_is_ending = true
	_link.stop()
	_hide_preview()


func is_active() -> bool:
	return not _is_ending


## Saves the light as soon as it is final, and then emits `baked`.
func start_bake() -> void:
	is_baking = true
	_settled_at = _reader.sweeps + 2


func cancel_bake() -> void:
	_end_bake("The bake was cancelled.")


## The quality of the light that is shown, for the scene as it was last read.
func quality() -> String:
	if not _light or _light.description != _reader.description:
		return "none"
	if _light.missing_uv2 or _reader.nodes.uv2.has_requests():
		return "none"
	return "final" if _light.is_final else "none" if _light.quality == "none" else "preview"


func progress() -> float:
	return 0.0 if quality() == "none" else 1.0 if _light.quality == "final" else _light.fraction


## What keeps the light from being baked, or null.
func problem() -> Notices.Notice:
	for text: String in [_link.problem(), _file_problem, _reader.sky.problem]:
		if text:
			return Notices.Notice.new(text)
	if _light and _light.problem and _light.description == _reader.description:
		return _notices.translated(_light.problem, _light.description)
	return null


func warnings() -> Array[Notices.Notice]:
	return _notices.warnings(_reader.description, _light) if _reader.description else ([] as Array[Notices.Notice])


func _send_changes() -> void:
	if _reader.advance(EditorInterface.get_selection().get_selected_nodes()):
		_settled_at = _reader.sweeps + 2
	if _reader.nodes.uv2.has_requests():
		if _reader.is_between_sweeps():
			_flush_uv2()
	elif _published != _reader.description and _reader.sweeps >= _publish_at:
		_published = _reader.description
		_link.publish(_published)
	var camera := EditorInterface.get_editor_viewport_3d().get_camera_3d()
	if _preview and is_instance_valid(gi):
		var pose := _reader.nodes.from_world * camera.global_transform
		_link.aim({"position": pose.origin, "direction": -pose.basis.z, "field": deg_to_rad(camera.fov)})


func _flush_uv2() -> void:
	var failed := _reader.nodes.uv2.flush()
	if failed:
		_file_problem = "Cannot save UV2 to %s. Make it writable, and open the project again." % ", ".join(failed)
	_publish_at = _reader.sweeps + 1
	_settled_at = _reader.sweeps + 2


func _take_light() -> void:
	var light := _link.take_light()
	if _link.problem() or not is_instance_valid(gi) or (light and light.problem):
		_light = light if not _link.problem() else null
		_hide_preview()
	elif light:
		_light = light
		_give_uv2()
		if not _preview and DisplayServer.get_name() != "headless":
			_preview = Preview.new()
			gi.add_child(_preview, false, INTERNAL_MODE_BACK)
		if _preview:
			_preview.show_light(light)


func _give_uv2() -> void:
	for node: int in _light.missing_uv2:
		var instance := instance_from_id(node) as MeshInstance3D
		if instance and instance.mesh and _reader.assets.geometry(instance.mesh) == _light.missing_uv2[node].geometry:
			_reader.nodes.uv2.rebuild(instance, _light.missing_uv2[node])


func _hide_preview() -> void:
	if is_instance_valid(_preview):
		_preview.free()
	_preview = null


func _advance_bake() -> void:
	if not Bake.path_for(gi):
		_end_bake("Save the scene first, so that its light has a place beside it.")
	elif problem():
		_end_bake(problem().text)
	elif _bake:
		if _bake.is_drafted():
			_finish_bake()
	elif quality() == "final" and _reader.sweeps >= _settled_at:
		if _light.users:
			_bake = Bake.new(gi, _light)
		else:
			_end_bake("Nothing has a light map. Add meshes whose GI Mode is Static beside the LightmapGI.")


## If the scene has changed while the files were drafted, the bake starts over.
func _finish_bake() -> void:
	var bake := _bake
	_bake = null
	if bake.is_for(_reader.description):
		_hide_preview()
		_end_bake(bake.finish())
	else:
		bake.abandon()


func _end_bake(failure: String) -> void:
	if _bake:
		_bake.abandon()
	_bake = null
	is_baking = false
	baked.emit(failure)
