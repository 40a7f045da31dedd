@tool
extends RefCounted
## Follows the nodes that a LightmapGI lights, which are its parent and all below that.
##
## Godot has no signal for most changes, so the reader sweeps the nodes again and again, a few milliseconds in each
## frame. The selected nodes are read in every frame, which makes a drag show at once in a scene of any size.

const Assets := preload("assets.gd")
const Description := preload("description.gd")
const Entry := preload("entry.gd")
const NodeReader := preload("node_reader.gd")
const SkyReader := preload("sky_reader.gd")
const Units := preload("units.gd")

const SLICE_USEC := 4000
const PAUSE_MSEC := 150
## Texels a metre at a Texel Scale of 1. UV2 is made for 5 by default, so at 10 its islands are far enough apart.
const DENSITY := 10.0
## Godot's bicubic filter reads two texels past the edge of a chart.
const PADDING := 4
const PROBE_COUNTS: Array[int] = [2, 4, 8, 16, 32]  # By LightmapGI.GenerateProbes.

## The latest description, which is null until the first sweep has ended.
var description: Description
## How many sweeps have ended.
var sweeps := 0
var assets := Assets.new()
var nodes := NodeReader.new(assets)
var sky := SkyReader.new(assets)

var _gi: LightmapGI
var _entries: Dictionary[int, Entry] = {}
var _unread: Array[Node] = []  # The rest of this sweep, with the next node last.
var _resume_at := 0
var _masked_sun := ""
var _has_changes := false


func _init(gi: LightmapGI) -> void:
	_gi = gi


## Does a moment's work. Returns true if there is a new description.
func advance(selection: Array[Node]) -> bool:
	var deadline := Time.get_ticks_usec() + SLICE_USEC
	if not _unread and Time.get_ticks_msec() >= _resume_at:
		_start_sweep()
	for selected: Node in selection if description else ([] as Array[Node]):
		if _root().is_ancestor_of(selected):
			for node: Node in [selected] + selected.find_children("*", "Node3D"):
				if Time.get_ticks_usec() < deadline:
					_read(node)
	deadline = Time.get_ticks_usec() + SLICE_USEC
	while _unread and Time.get_ticks_usec() < deadline:
		_read(_unread.pop_back())
		if not _unread:
			sweeps += 1
			_resume_at = Time.get_ticks_msec() + PAUSE_MSEC
	if not _has_changes or not sweeps:
		return false
	_has_changes = false
	_describe()
	return true


func is_between_sweeps() -> bool:
	return _unread.is_empty()


func _root() -> Node:
	return _gi.get_parent() if _gi.owner else _gi


func _start_sweep() -> void:
	assets.forget_freed()
	for instance: int in _entries.keys():
		var node := instance_from_id(instance) as Node
		if not node or not (node == _root() or _root().is_ancestor_of(node)):
			_store(instance, null)
	_read_surroundings()
	_unread.assign([_root()] + _root().find_children("*", "Node3D"))
	_unread.reverse()


## `node` may have been freed since the sweep began.
func _read(node: Variant) -> void:
	if is_instance_valid(node) and node is Node3D and node != _gi:
		var spatial: Node3D = node
		_store(spatial.get_instance_id(), nodes.read(spatial) if spatial.is_inside_tree() else null)


func _store(instance: int, entry: Entry) -> void:
	if not entry:
		_has_changes = _entries.erase(instance) or _has_changes
	elif instance not in _entries or _entries[instance].signature() != entry.signature():
		_entries[instance] = entry
		_has_changes = true


## The settings and the sky are the LightmapGI's own entry.
func _read_surroundings() -> void:
	var scene := _gi.owner if _gi.owner else _gi
	var world := _first(scene, "WorldEnvironment") as WorldEnvironment
	var camera := _first(scene, "Camera3D") as Camera3D
	var attributes := _gi.camera_attributes
	if not attributes and camera:
		attributes = camera.attributes
	if not attributes and world:
		attributes = world.camera_attributes
	nodes.units = Units.new(attributes)
	nodes.from_world = Transform3D(_gi.global_basis.get_rotation_quaternion(), _gi.global_position).inverse()

	var suns := scene.find_children("*", "DirectionalLight3D").filter(func(sun: Node3D) -> bool:
		return sun.is_visible_in_tree())
	var masked := suns.find_custom(func(sun: DirectionalLight3D) -> bool:
		return sun.light_bake_mode == Light3D.BAKE_DYNAMIC and NodeReader.is_baked(sun))
	var has_mask := masked >= 0 and _gi.shadowmask_mode != LightmapGIData.SHADOWMASK_MODE_NONE
	_masked_sun = assets.id_of(suns[masked]) if has_mask else ""

	var entry := Entry.new()
	entry.items["settings/"] = _settings()
	var environment := world.environment if world and world.environment else _gi.get_world_3d().fallback_environment
	sky.read(entry, _gi, environment, suns, nodes.units)
	_store(_gi.get_instance_id(), entry)
	if description and [description.probe_count, description.exposure, description.masked_sun] != [
			_probe_count(), nodes.units.exposure, _masked_sun]:
		_has_changes = true


static func _first(scene: Node, type: String) -> Node:
	var found := scene.find_children("*", type)
	return scene if scene.is_class(type) else found[0] if found else null


func _settings() -> Dictionary:
	var outputs := []
	if _gi.directional:
		outputs.append("directional")
	if _masked_sun:
		outputs.append("shadowmask")
	return Units.custom_fields(_gi).merged({
		"density": DENSITY * _gi.texel_scale,
		"padding": PADDING,
		"unwrap": "keep",
		"bounces": _gi.bounces,
		"albedo_boost": _gi.bounce_indirect_energy,
		"denoise": _gi.use_denoiser,
		"outputs": outputs,
	})


func _probe_count() -> int:
	return PROBE_COUNTS[_gi.generate_probes_subdiv]


func _describe() -> void:
	description = Description.new()
	description.entries = _entries.duplicate()
	description.probe_count = _probe_count()
	description.exposure = nodes.units.exposure
	description.masked_sun = _masked_sun
