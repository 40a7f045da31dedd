@tool
extends RefCounted
## One connection to the daemon, in nng's framing over a plain socket. Its calls block, so it belongs on a thread.

const Msgpack := preload("msgpack.gd")

const PROTOCOL := 1
const REQ_GREETING: PackedByteArray = [0, 0x53, 0x50, 0, 0, 0x30, 0, 0]
const REP_GREETING: PackedByteArray = [0, 0x53, 0x50, 0, 0, 0x31, 0, 0]
const REQUEST_NUMBER := 1 << 31  # Only one request is out at a time.
const LENGTH_BYTES := 8
const NUMBER_BYTES := 4
const CHUNK_BYTES := 1 << 18
const GREETING_MSEC := 5_000
const REPLY_MSEC := 120_000

## Why the connection is of no more use, or empty while it works.
var failure := ""
var message_limit := 0
## How long the daemon may stay silent. Another thread may lower it to end a wait.
var patience_msec := GREETING_MSEC

var _peer: StreamPeerSocket
var _is_ipc := false


static func default_url() -> String:
	if OS.get_environment("XDG_RUNTIME_DIR"):
		return "ipc://" + OS.get_environment("XDG_RUNTIME_DIR").path_join("lumel.sock")
	return "ipc://" + OS.get_environment("HOME").path_join(".lumel.sock")


static func is_usable_url(url: String) -> bool:
	var port := url.get_slice(":", url.get_slice_count(":") - 1)
	return url.begins_with("ipc://") or (url.begins_with("tcp://") and port.to_int() in range(1, 1 << 16))


func open(url: String) -> bool:
	_dial(url)
	_send(REQ_GREETING)
	if _receive(REP_GREETING.size()) != REP_GREETING:
		_fail("something else listens there")
	var reply := ask({"type": "hello", "protocol": PROTOCOL})
	if "error" in reply:
		_fail(reply["error"]["message"])
	else:
		message_limit = reply["limits"]["message_bytes"]
		if patience_msec == GREETING_MSEC:
			patience_msec = REPLY_MSEC
	return not failure


## The reply, which holds `error` if the daemon refused or the connection failed.
func ask(request: Dictionary) -> Dictionary:
	var body := Msgpack.pack(request)
	var header := StreamPeerBuffer.new()
	header.big_endian = true
	if _is_ipc:
		header.put_u8(1)
	header.put_u64(body.size() + NUMBER_BYTES)
	header.put_u32(REQUEST_NUMBER)
	_send(header.data_array + body)

	header.data_array = _receive(int(_is_ipc) + LENGTH_BYTES + NUMBER_BYTES).slice(int(_is_ipc))
	if not failure:
		body = _receive(header.get_u64() - NUMBER_BYTES)
	if failure:
		return {"error": {"code": "io", "message": failure}}
	return Msgpack.unpack(body)


func _dial(url: String) -> void:
	var address := url.substr("ipc://".length())
	var error: Error
	_is_ipc = url.begins_with("ipc://")
	if _is_ipc:
		var local := StreamPeerUDS.new()
		_peer = local
		# Godot prints an error for each connection that fails, so a missing socket is not tried.
		error = local.connect_to_host(address) if DirAccess.open("res://").file_exists(address) else ERR_FILE_NOT_FOUND
	else:
		var remote := StreamPeerTCP.new()
		var parts := address.rsplit(":", true, 1)
		_peer = remote
		error = remote.connect_to_host(parts[0].trim_prefix("[").trim_suffix("]"), parts[1].to_int())
	var since := Time.get_ticks_msec()
	while error == OK and _peer.get_status() == StreamPeerSocket.STATUS_CONNECTING and not failure:
		_pause(since)
		error = _peer.poll()
	if error != OK or _peer.get_status() != StreamPeerSocket.STATUS_CONNECTED:
		_fail("nothing listens there")
	elif not _is_ipc:
		(_peer as StreamPeerTCP).set_no_delay(true)


func _send(bytes: PackedByteArray) -> void:
	var sent := 0
	var since := Time.get_ticks_msec()
	while sent < bytes.size() and not failure:
		var result := _peer.put_partial_data(bytes.slice(sent, sent + CHUNK_BYTES))
		if result[0] != OK:
			_fail("the connection was closed")
		elif result[1] == 0:
			_pause(since)
		else:
			sent += result[1]
			since = Time.get_ticks_msec()


func _receive(size: int) -> PackedByteArray:
	var bytes := PackedByteArray()
	var since := Time.get_ticks_msec()
	while bytes.size() < size and not failure:
		var result := _peer.get_partial_data(mini(size - bytes.size(), CHUNK_BYTES))
		if result[0] != OK:
			_fail("the connection was closed")
		elif len(result[1]) == 0:
			_pause(since)
		else:
			bytes.append_array(result[1])
			since = Time.get_ticks_msec()
	return bytes


func _pause(since: int) -> void:
	if Time.get_ticks_msec() - since > patience_msec:
		_fail("it does not reply")
	OS.delay_msec(1)


func _fail(cause: String) -> void:
	if not failure:
		failure = cause
