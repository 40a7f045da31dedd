@tool
extends RefCounted
## A scene in the daemon, kept equal to a set of items by sending only those that differ.
##
## Items are keyed "KIND/ID", or "KIND/" for a kind that has no ids. Each value holds the fields of a `set` edit.

const Connection := preload("connection.gd")
const Msgpack := preload("msgpack.gd")

## An item names only items of earlier kinds, so edits in this order can be cut into transactions anywhere.
const KINDS: Array[String] = ["settings", "image", "material", "mesh", "object", "light", "grid", "environment"]
const ENVELOPE_BYTES := 1024
const POLL_BYTES := 4 << 20

## Why the latest items were not accepted, or empty.
var refusal := ""
## The latest reply to a poll.
var status := {}

var _connection: Connection
var _name: String
var _held := {}
var _version := 0


## Starts empty, in place of a scene that an earlier session left under that name.
func _init(connection: Connection, name: String) -> void:
	_connection = connection
	_name = name
	if close():
		ask({"type": "open"})
	else:
		connection.failure = (
			'its scene "%s" has edits from another program that are in no file. Keep them with `lumel save`, '
			+ "or drop them with `lumel close`"
		) % name


## Returns false, and leaves the scene resident, if another program has made edits that would be lost.
func close() -> bool:
	if _connection.ask({"type": "status", "scene": _name}).get("unexported"):
		return false
	_connection.ask({"type": "close", "scene": _name})
	return true


func ask(request: Dictionary) -> Dictionary:
	var reply := _connection.ask(request.merged({"scene": _name}))
	if "error" in reply:
		refusal = reply["error"]["message"]
	return reply


func become(items: Dictionary) -> void:
	refusal = ""
	var room := _connection.message_limit - ENVELOPE_BYTES
	var batch := {}
	var size := 0
	for key: String in _keys_that_differ(items):
		var edit := Msgpack.pack(_edit(key, items))
		if edit.size() > room:
			refusal = "%s '%s' is larger than the daemon's limit of %s for a message; split it" % [
				key.get_slice("/", 0), key.get_slice("/", 1), String.humanize_size(_connection.message_limit)]
			return
		if size + edit.size() > room:
			if not _commit(batch, items):
				return
			batch = {}
			size = 0
		batch[key] = Msgpack.Packed.new(edit)
		size += edit.size()
	if batch:
		_commit(batch, items)


## What has changed since the last poll. A scene that someone else has closed ends the connection.
func poll(wait_msec: int) -> Dictionary:
	var request := {"type": "poll", "wait_ms": wait_msec, "budget": POLL_BYTES}
	if status:
		request["cursor"] = status["cursor"]
	var reply := ask(request)
	if "error" in reply:
		_connection.failure = refusal
		return {}
	status = reply
	return reply


## The quality of the light that has been polled for the latest items. It is final where the scene's settings stop it.
func quality() -> String:
	var held: Dictionary = status.get("held", {})
	if not held or held["version"] < _version or refusal:
		return "none"
	return "final" if held["quality"] == status["goal"] else held["quality"]


func problem() -> String:
	if refusal:
		return "The daemon refused the change: " + refusal
	if "failure" in status and status["progress"]["version"] >= _version:
		return "The scene cannot be baked: " + status["failure"]["message"]
	return ""


func _keys_that_differ(items: Dictionary) -> Array[String]:
	var changed := items.keys().filter(func(key: String) -> bool: return _held.get(key) != items[key])
	var removed := _held.keys().filter(func(key: String) -> bool: return key not in items)
	var sets: Array[String] = []
	var removals: Array[String] = []
	for kind: String in KINDS:
		var is_of_kind := func(key: String) -> bool: return key.begins_with(kind + "/")
		sets.append_array(changed.filter(is_of_kind))
		removals.append_array(removed.filter(is_of_kind))
	removals.reverse()
	return sets + removals


static func _edit(key: String, items: Dictionary) -> Dictionary:
	var kind := key.get_slice("/", 0)
	var id := key.get_slice("/", 1)
	if key not in items:
		return {"op": kind + ".remove", "id": id}
	var edit := {"op": kind + ".set", "replace": true}
	if id:
		edit["id"] = id
	return edit.merged(items[key])


func _commit(batch: Dictionary, items: Dictionary) -> bool:
	var reply := ask({"type": "edit", "edits": batch.values(), "from_file": true})
	if "error" in reply:
		return false
	_version = reply["version"]
	for key: String in batch:
		if key in items:
			_held[key] = items[key]
		else:
			_held.erase(key)
	return true
