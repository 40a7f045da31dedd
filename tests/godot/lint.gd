extends SceneTree
## Compiles every script of the project with all of Godot's warnings as errors, but for those named below.

## Replies and snapshots are Variants, which are passed on and cast, and most of Godot's calls return something.
const ALLOWED: Array[String] = [
	"unsafe_call_argument", "unsafe_cast", "return_value_discarded", "inferred_declaration", "missing_await",
]
## The tests need no types.
const ALLOWED_IN_TESTS: Array[String] = ["untyped_declaration", "unsafe_property_access", "unsafe_method_access"]
const PREFIX := "debug/gdscript/warnings/"
const AS_ERROR := 2


func _initialize() -> void:
	var failures := await _check("res://addons", ALLOWED) + await _check("res://tests", ALLOWED + ALLOWED_IN_TESTS)
	quit(1 if failures else 0)


func _check(folder: String, allowed: Array) -> int:
	ProjectSettings.set_setting(PREFIX + "directory_rules", {})
	for setting: Dictionary in ProjectSettings.get_property_list():
		var name: String = setting["name"]
		if name.begins_with(PREFIX) and setting["type"] == TYPE_INT:
			ProjectSettings.set_setting(name, 0 if name.trim_prefix(PREFIX) in allowed else AS_ERROR)
	await process_frame
	return _compile(folder)


func _compile(folder: String) -> int:
	var failures := 0
	for name: String in DirAccess.get_directories_at(folder):
		failures += _compile(folder.path_join(name))
	for name: String in DirAccess.get_files_at(folder):
		var script := load(folder.path_join(name)) as GDScript if name.ends_with(".gd") else null
		if name.ends_with(".gd") and not (script and script.can_instantiate()):
			printerr("%s does not pass" % folder.path_join(name))
			failures += 1
	return failures
