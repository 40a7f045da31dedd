extends Node
## Flickers, dims and switches the styles of a Lumel bake in a running game. Add it as a child of the LightmapGI, and
## call `set_level`. Without it, every style is on. It needs nothing else of the add-on, so it may be copied anywhere.

const TILE := 32
const STEPS_A_SECOND := 10.0
const STATIC := "static"
const COPIED: Array[StringName] = [
	&"shadowmask_textures", &"uses_spherical_harmonics", &"_uses_packed_directional", &"user_data", &"probe_data",
]

## The levels that a style runs through, ten a second. A level given to `set_level` multiplies them.
@export var loops: Dictionary[String, PackedFloat32Array] = {
	"flicker": PackedFloat32Array([1, 1, 0, 1, 0, 0, 0.5, 0, 1, 1]),
	"pulse": PackedFloat32Array([1, 0.96, 0.92, 0.88, 0.84, 0.88, 0.92, 0.96]),
	"strobe": PackedFloat32Array([0, 1, 0, 1]),
}

var _levels: Dictionary[String, float] = {}
var _shown: Dictionary[String, float] = {}  # The level that the light has now, for each style of the bake.
var _tiles: Dictionary[Vector3i, Dictionary] = {}  # For each (x, y, page), the colours of each style.
var _probes := {}  # The part of the probes that each style gives.
var _baked_probes := {}
var _energies: Dictionary[Light3D, float] = {}
var _layers: Array[Image] = []
var _layers_a_page := 1
var _texture := Texture2DArray.new()
var _seconds := 0.0
var _task := -1
var _changed_layers: Dictionary[int, bool] = {}
var _mixed_probes := PackedColorArray()

@onready var _gi := get_parent() as LightmapGI


func _ready() -> void:
	var path := _gi.light_data.resource_path.get_basename() + "_styles.res" if _gi and _gi.light_data else ""
	set_process(DisplayServer.get_name() != "headless" and ResourceLoader.exists(path))
	if not is_processing():
		return
	_read_styles(load(path))
	for texture: TextureLayered in _gi.light_data.lightmap_textures:
		for layer: int in texture.get_layers():
			_layers.append(texture.get_layer_data(layer))
			_layers[-1].decompress()
			_layers[-1].convert(Image.FORMAT_RGBAH)
	_texture.create_from_images(_layers)
	var data := LightmapGIData.new()  # The loaded one is shared with other instances of the scene.
	data.lightmap_textures = [_texture]
	for property: StringName in COPIED:
		if _gi.light_data.get(property):
			data.set(property, _gi.light_data.get(property))
	_gi.light_data = data
	_layers_a_page = 4 if data.is_using_spherical_harmonics() else 1
	_baked_probes = data.get(&"probe_data")
	for light: Light3D in _gi.get_parent().find_children("*", "Light3D"):
		if light.has_meta(&"lumel_style"):
			_energies[light] = light.light_energy


func _process(delta: float) -> void:
	_seconds += delta
	if _task >= 0:
		if not WorkerThreadPool.is_task_completed(_task):
			return
		_show()
	var changed := _shown.keys().filter(func(style: String) -> bool: return _shown[style] != _level_now(style))
	for style: String in changed:
		_shown[style] = _level_now(style)
	if changed:
		_task = WorkerThreadPool.add_task(_mix.bind(changed))


func _exit_tree() -> void:
	if _task >= 0:
		_show()


## 0 is off, and 1 is the light as it was baked.
func set_level(style: String, level: float) -> void:
	_levels[style] = level


func _level_now(style: String) -> float:
	var loop: PackedFloat32Array = loops.get(style, PackedFloat32Array([1]))
	var step := _seconds * STEPS_A_SECOND
	var looped := lerpf(loop[int(step) % loop.size()], loop[int(step + 1) % loop.size()], fmod(step, 1))
	return _levels.get(style, 1.0) * looped


func _read_styles(styles: Resource) -> void:
	var tiles: Dictionary = styles.get_meta(&"tiles")
	for key: Vector3i in tiles:
		_tiles[key] = {}
		for style: String in tiles[key]:
			var image := (tiles[key][style] as Image).duplicate() as Image
			image.convert(Image.FORMAT_RGBAF)
			_tiles[key][style] = image.get_data().to_color_array()
			_shown[style] = 1
	_probes = styles.get_meta(&"probes")
	for style: String in _probes:
		_shown[style] = 1
	_shown.erase(STATIC)


## Runs on a thread, and touches only the tiles that hold one of the changed styles.
func _mix(changed: Array) -> void:
	for key: Vector3i in _tiles:
		if not changed.any(func(style: String) -> bool: return style in _tiles[key]):
			continue
		var sum := PackedColorArray()
		sum.resize(TILE * TILE)
		for style: String in _tiles[key]:
			_add(sum, _tiles[key][style], _shown.get(style, 1.0))
		var tile := Image.create_from_data(TILE, TILE, false, Image.FORMAT_RGBAF, sum.to_byte_array())
		tile.convert(Image.FORMAT_RGBAH)
		_layers[key.z * _layers_a_page].blit_rect(tile, Rect2i(0, 0, TILE, TILE), Vector2i(key.x, key.y) * TILE)
		_changed_layers[key.z * _layers_a_page] = true
	_mixed_probes = (_baked_probes["sh"] as PackedColorArray).duplicate()
	for style: String in _probes:
		if _shown[style] != 1:
			_add(_mixed_probes, _probes[style], _shown[style] - 1)


static func _add(sum: PackedColorArray, colors: PackedColorArray, level: float) -> void:
	for index: int in sum.size():
		sum[index] += colors[index] * level


func _show() -> void:
	WorkerThreadPool.wait_for_task_completion(_task)
	_task = -1
	for layer: int in _changed_layers:
		_texture.update_layer(_layers[layer], layer)
	_changed_layers.clear()
	_gi.light_data.set(&"probe_data", _baked_probes.merged({"sh": _mixed_probes}, true))
	# Godot looks up the probes of an object that stands still only when a light map comes into view.
	RenderingServer.instance_set_visible(_gi.get_instance(), false)
	RenderingServer.instance_set_visible(_gi.get_instance(), _gi.is_visible_in_tree())
	for light: Variant in _energies.keys():
		if is_instance_valid(light):
			var lamp: Light3D = light
			lamp.light_energy = _energies[lamp] * _shown.get(str(lamp.get_meta(&"lumel_style")), 1.0)
