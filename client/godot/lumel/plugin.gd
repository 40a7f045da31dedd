@tool
extends EditorPlugin
## Adds the Lumel dock to the editor, or bakes what the command line names.

const Command := preload("editor/command.gd")
const LumelPanel := preload("editor/panel.gd")
const Settings := preload("editor/settings.gd")
const StandInWatch := preload("editor/stand_in_watch.gd")

var _dock: EditorDock


func _enter_tree() -> void:
	Settings.register()
	_dock = EditorDock.new()
	_dock.title = "Lumel"
	_dock.name = "Lumel"
	_dock.icon_name = &"LightmapGI"
	_dock.default_slot = EditorDock.DOCK_SLOT_RIGHT_BL
	_dock.add_child(LumelPanel.new(self))
	add_dock(_dock)
	add_child(StandInWatch.new())
	if Command.is_requested():
		add_child(Command.new())


func _exit_tree() -> void:
	remove_dock(_dock)
	_dock.queue_free()
