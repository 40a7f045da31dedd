@tool
extends RefCounted
## The add-on's part of the editor's settings. They belong to the machine, and not to the project.

const URL := "lumel/daemon_url"
const PROGRAM := "lumel/daemon_program"
const DEFAULTS: Dictionary[String, String] = {URL: "", PROGRAM: "lumeld"}


static func register() -> void:
	var settings := EditorInterface.get_editor_settings()
	for name: String in DEFAULTS:
		if not settings.has_setting(name):
			settings.set_setting(name, DEFAULTS[name])
		settings.set_initial_value(name, DEFAULTS[name], false)
	settings.add_property_info({"name": PROGRAM, "type": TYPE_STRING, "hint": PROPERTY_HINT_GLOBAL_FILE})


## Empty if the user has named none.
static func daemon_url() -> String:
	var url: String = EditorInterface.get_editor_settings().get_setting(URL)
	return url.strip_edges() if url else OS.get_environment("LUMEL_URL")


static func daemon_program() -> String:
	return EditorInterface.get_editor_settings().get_setting(PROGRAM)
