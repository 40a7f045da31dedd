@tool
extends Node
## Runs the GDScript that a test sends, as the body of a method of studio.gd, and answers with its value as JSON.

var _peer := StreamPeerTCP.new()
var _is_busy := false


func _ready():
	if not Engine.is_editor_hint() or get_parent().is_class("EditorPlugin"):
		_peer.connect_to_host("127.0.0.1", OS.get_environment("REMOTE_PORT").to_int())


func _process(_delta):
	_peer.poll()
	if _is_busy or _peer.get_status() != StreamPeerSocket.STATUS_CONNECTED or not _peer.get_available_bytes():
		return
	_is_busy = true
	var script := GDScript.new()
	script.source_code = '@tool\nextends "res://remote/studio.gd"\nfunc run():\n' + _peer.get_utf8_string().indent("    ")
	var value = null
	if script.reload() == OK:
		var studio = script.new()
		add_child(studio)
		value = await studio.run()
		studio.queue_free()
	_peer.put_utf8_string(JSON.stringify(value))
	_is_busy = false
