@tool
extends RefCounted
## A lumeld of the add-on's own. It ends when its standard input closes, so it never outlives the editor.

const PAUSE_MSEC := 10
const STOP_MSEC := 1000

var url := ""
var failure := ""

var _pipes := {}


## Blocks until the daemon listens, has failed, or `is_cancelled` returns true.
func start(program: String, is_cancelled: Callable) -> void:
	_pipes = OS.execute_with_pipe(program, ["--private", "--log-level", "error"], false)
	var output := ""
	while is_running() and not output.ends_with("\n") and not is_cancelled.call():
		output += _read("stdio")
		OS.delay_msec(PAUSE_MSEC)
	if output.begins_with("ready "):
		url = output.trim_prefix("ready ").strip_edges()
		return
	failure = (
		"No daemon is running, and %s did not start. Install Lumel, or set Lumel > Daemon Program or Daemon URL in "
		+ "the editor's settings. %s"
	) % [program, _read("stderr").strip_edges()]


func is_running() -> bool:
	return not _pipes.is_empty() and OS.is_process_running(_pipes["pid"])


func stop() -> void:
	if _pipes.is_empty():
		return
	(_pipes["stdio"] as FileAccess).close()
	var deadline := Time.get_ticks_msec() + STOP_MSEC
	while is_running() and Time.get_ticks_msec() < deadline:
		OS.delay_msec(PAUSE_MSEC)
	_pipes = {}


func _read(stream: String) -> String:
	return (_pipes[stream] as FileAccess).get_buffer(4096).get_string_from_utf8() if _pipes else ""
