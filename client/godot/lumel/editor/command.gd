@tool
extends Node
## Bakes the scenes that the command line names, and then ends the editor:
##
##     godot --headless --editor --path PROJECT -- --lumel-bake SCENE...

const Notices := preload("notices.gd")
const Session := preload("session.gd")

const OPTION := "--lumel-bake"
const FRAME_USEC := 5000

enum Status { BAKED, FAILED, MISUSED }


static func is_requested() -> bool:
	return OPTION in OS.get_cmdline_user_args()


func _ready() -> void:
	var arguments := OS.get_cmdline_user_args()
	var paths := arguments.slice(arguments.find(OPTION) + 1)
	await EditorInterface.get_resource_filesystem().sources_changed
	await get_tree().process_frame
	OS.low_processor_usage_mode_sleep_usec = FRAME_USEC
	var status := Status.BAKED
	if not paths:
		printerr("Lumel: name the scenes to bake, as in %s res://level.tscn" % OPTION)
		status = Status.MISUSED
	for path: String in paths:
		var failure := await _bake_scene(ProjectSettings.localize_path(path))
		if failure:
			printerr("Lumel: %s was not baked. %s" % [path, failure])
			status = Status.FAILED
	get_tree().quit(status)


## The scene is released on return. The editor would load it again over one that is still held.
static func _is_scene(path: String) -> bool:
	return ResourceLoader.exists(path) and load(path) is PackedScene


func _bake_scene(path: String) -> String:
	if not _is_scene(path):
		return "It is not a scene that Godot can load."
	if FileAccess.file_exists(path + ".import"):
		return "It is imported. Put it in a scene of your own, beside a LightmapGI."
	EditorInterface.open_scene_from_path(path)
	await get_tree().process_frame
	var scene := EditorInterface.get_edited_scene_root()
	if not scene or scene.scene_file_path != path:
		return "The editor cannot open it."
	if not Session.lightmaps_of(scene):
		return "It has no LightmapGI."
	for gi: LightmapGI in Session.lightmaps_of(scene):
		var failure := await _bake_lightmap(gi)
		if failure:
			return failure
	return ""


func _bake_lightmap(gi: LightmapGI) -> String:
	var session := Session.new(gi, "command")
	add_child(session)
	session.start_bake()
	var failure: String = await session.baked
	for warning: Notices.Notice in session.warnings():
		printerr("Lumel: warning: " + warning.text)
	if not failure:
		print("Lumel: saved " + gi.light_data.resource_path)
	session.end()
	await session.tree_exited
	await get_tree().process_frame
	return failure
