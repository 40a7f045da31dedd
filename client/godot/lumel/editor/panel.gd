@tool
extends VBoxContainer
## The Lumel dock: its two buttons, the state of the light, and the warnings.

const Notices := preload("notices.gd")
const Session := preload("session.gd")

const REFRESH_SECONDS := 0.2
const STATES: Dictionary[String, String] = {"none": "Updating", "preview": "Preview", "final": "Final"}

var connect_button := Button.new()
var bake_button := Button.new()
var state := Label.new()
var warnings := Tree.new()

var _progress := ProgressBar.new()
var _host: Node
var _session: Session
var _message := ""  # The outcome of the latest action.
var _listed := []


## Sessions become children of `host`, since the dock leaves the tree whenever it is moved.
func _init(host: Node) -> void:
	_host = host
	var buttons := HBoxContainer.new()
	for button: Button in [connect_button, bake_button]:
		button.size_flags_horizontal = SIZE_EXPAND_FILL
		buttons.add_child(button)
	connect_button.tooltip_text = "Show the light of the scene's LightmapGI while you edit."
	bake_button.tooltip_text = "Wait for the final light, save it beside the scene, and save the scene."
	state.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	_progress.max_value = 1
	warnings.hide_root = true
	warnings.hide_folding = true
	warnings.scroll_horizontal_enabled = false
	warnings.size_flags_vertical = SIZE_EXPAND_FILL
	var timer := Timer.new()
	timer.wait_time = REFRESH_SECONDS
	timer.autostart = true
	for child: Node in [buttons, _progress, state, warnings, timer]:
		add_child(child)
	connect_button.pressed.connect(_on_connect)
	bake_button.pressed.connect(_on_bake)
	warnings.item_selected.connect(_on_warning_selected)
	timer.timeout.connect(_refresh)
	_refresh()


func _is_connected() -> bool:
	return is_instance_valid(_session) and _session.is_active()


## The selected LightmapGI, or else the scene's first.
static func _chosen_lightmap() -> LightmapGI:
	var scene := EditorInterface.get_edited_scene_root()
	var all := Session.lightmaps_of(scene) if scene else ([] as Array[Node])
	var selected := EditorInterface.get_selection().get_selected_nodes().filter(all.has)
	return selected[0] if selected else all[0] if all else null


func _on_connect() -> void:
	_message = ""
	if _is_connected():
		_session.end()
	elif _chosen_lightmap():
		_session = Session.new(_chosen_lightmap(), "editor")
		_session.baked.connect(_on_baked)
		_host.add_child(_session)
	else:
		_message = "Add a LightmapGI node to the scene. It lights its parent and all that is below that."
	_refresh()


func _on_bake() -> void:
	if not _is_connected():
		_on_connect()
	if _is_connected() and _session.is_baking:
		_session.cancel_bake()
	elif _is_connected():
		_message = ""
		_session.start_bake()
	_refresh()


func _on_baked(failure: String) -> void:
	_message = failure if failure else "Saved " + _session.gi.light_data.resource_path


func _on_warning_selected() -> void:
	var node := instance_from_id(warnings.get_selected().get_metadata(0)) as Node
	var scene := EditorInterface.get_edited_scene_root()
	if not node or not node.is_inside_tree():
		return
	while node != scene and node.owner != scene and not scene.is_editable_instance(node.owner):
		node = node.owner
	EditorInterface.get_selection().clear()
	EditorInterface.get_selection().add_node(node)


func _refresh() -> void:
	var is_live := _is_connected()
	var notices: Array[Notices.Notice] = []
	var text := "Disconnected"
	if is_live:
		notices = _session.warnings()
		text = ("Baking: " if _session.is_baking else "") + STATES[_session.quality()]
		if _session.problem():
			notices.push_front(_session.problem())
			text = "Stopped by the problem below"
	connect_button.text = "Disconnect" if is_live else "Connect"
	bake_button.text = "Cancel" if is_live and _session.is_baking else "Bake"
	_progress.value = _session.progress() if is_live else 0.0
	state.text = text + ("\n" + _message if _message else "")
	_list(notices)


func _list(notices: Array[Notices.Notice]) -> void:
	var texts := notices.map(func(notice: Notices.Notice) -> Array: return [notice.text, notice.node])
	if texts == _listed:
		return
	_listed = texts
	warnings.clear()
	var root := warnings.create_item()
	for notice: Notices.Notice in notices:
		var item := root.create_child()
		item.set_text(0, notice.text)
		item.set_autowrap_mode(0, TextServer.AUTOWRAP_WORD_SMART)
		item.set_icon(0, EditorInterface.get_editor_theme().get_icon(&"NodeWarning", &"EditorIcons"))
		item.set_metadata(0, notice.node)
