@tool
extends RefCounted
## The thread that talks to the daemon. It sends the newest description, so a drag builds no queue, and prepares the
## light for the main thread. No call from the main thread waits for the daemon.
##
## Godot draws the direct light on moving objects itself, and Lumel's probes would hold it a second time. So the probes
## are baked in a second scene, which has no light maps and only the bounce of each light.

const Atlas := preload("../light/atlas.gd")
const Connection := preload("connection.gd")
const Description := preload("../scene/description.gd")
const Light := preload("../light/light.gd")
const PrivateDaemon := preload("private_daemon.gd")
const Probes := preload("../light/probes.gd")
const Resident := preload("resident.gd")

const POLL_MSEC := 40
const RETRY_MSEC := 1000
const FAREWELL_MSEC := 1000
## The probes follow a description only once it has lasted this long, so that they do not slow a drag.
const REST_MSEC := 300

var _url: String
var _program: String
var _name: String
var _daemon := PrivateDaemon.new()
var _thread := Thread.new()
var _mutex := Mutex.new()
var _shared := {"is_stopping": false, "connection": null, "description": null, "camera": {}, "light": null,
		"problem": ""}


## With no `url`, the link uses the user's daemon if one runs, and else starts `program`.
func _init(url: String, program: String, name: String) -> void:
	_url = url
	_program = program
	_name = name
	_thread.start(_run)


func publish(description: Description) -> void:
	_store("description", description)


## The members of a `camera` request.
func aim(camera: Dictionary) -> void:
	_store("camera", camera)


## The newest light, or null if it has been taken.
func take_light() -> Light:
	var light: Light = _fetch("light")
	if light:
		_store("light", null)
	return light


## Why there is no connection, or empty.
func problem() -> String:
	return _fetch("problem")


func stop() -> void:
	_store("is_stopping", true)
	var connection: Connection = _fetch("connection")
	if connection:
		connection.patience_msec = FAREWELL_MSEC


func has_ended() -> bool:
	return not _thread.is_alive()


## Must be called once, after `stop`. It is instant if the link has ended.
func join() -> void:
	_thread.wait_to_finish()


func _store(member: String, value: Variant) -> void:
	_mutex.lock()
	_shared[member] = value
	_mutex.unlock()


func _fetch(member: String) -> Variant:
	_mutex.lock()
	var value: Variant = _shared[member]
	_mutex.unlock()
	return value


func _should_stop() -> bool:
	return _fetch("is_stopping")


func _run() -> void:
	if _url and not Connection.is_usable_url(_url):
		_store("problem", "Cannot connect to %s. Give ipc://PATH or tcp://HOST:PORT." % _url)
		return
	while not _should_stop():
		var connection := _connect()
		if connection:
			_store("problem", "")
			_serve(connection)
			_store("problem", "Cannot use the daemon: %s." % connection.failure)
		var deadline := Time.get_ticks_msec() + RETRY_MSEC
		while Time.get_ticks_msec() < deadline and not _should_stop():
			OS.delay_msec(POLL_MSEC)
	_daemon.stop()


func _connect() -> Connection:
	if _url or _daemon.is_running():
		return _dial(_url if _url else _daemon.url)
	var connection := Connection.new()
	_store("connection", connection)
	if connection.open(Connection.default_url()):
		return connection
	_daemon = PrivateDaemon.new()
	_daemon.start(_program, _should_stop)
	if _daemon.failure:
		_store("problem", _daemon.failure)
		return null
	return _dial(_daemon.url)


func _dial(url: String) -> Connection:
	var connection := Connection.new()
	_store("connection", connection)
	if connection.open(url):
		return connection
	_store("problem", "No daemon answers at %s: %s." % [url, connection.failure])
	return null


func _serve(connection: Connection) -> void:
	var surfaces := Resident.new(connection, _name)
	var volume := Resident.new(connection, _name + " probes")
	var atlas := Atlas.new()
	var probes := Probes.new()
	var sent: Description = null
	var probed: Description = null
	var sent_at := 0
	var camera := {}
	while not connection.failure and not _should_stop():
		var wanted: Description = _fetch("description")
		if wanted != sent:
			atlas.expect(wanted.placements())
			surfaces.become(wanted.items(sent))
			sent = wanted
			sent_at = Time.get_ticks_msec()
		elif probed != sent and Time.get_ticks_msec() - sent_at > REST_MSEC:
			volume.become(sent.probe_items())
			probed = sent
		if camera != _fetch("camera"):
			camera = _fetch("camera")
			surfaces.ask(camera.merged({"type": "camera"}))
		atlas.take(surfaces.poll(POLL_MSEC))
		probes.take(volume.poll(0))
		if sent and not connection.failure and not _fetch("light"):
			_store("light", _gather(sent, surfaces, volume if probed == sent else null, atlas, probes))
	surfaces.close()
	volume.close()


## `volume` is null while it lags behind the description.
static func _gather(sent: Description, surfaces: Resident, volume: Resident, atlas: Atlas, probes: Probes) -> Light:
	var light := Light.new()
	light.description = sent
	light.quality = surfaces.quality()
	light.fraction = surfaces.status["progress"]["fraction"]
	light.problem = surfaces.problem() if surfaces.problem() or not volume else volume.problem()
	light.is_final = light.quality == "final" and volume and volume.quality() == "final"
	atlas.fill(light)
	probes.fill(light)
	return light
