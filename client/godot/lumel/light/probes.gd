@tool
extends RefCounted
## Takes in the probes of polls, and gives them to Godot, whose nine coefficients have Lumel's order and basis.
##
## The probes stand in the middle of their cells, since ones on the scene's bounds would be outside its walls. Godot has
## no light outside the outermost points, so each outer probe is repeated on the bounds.

const Description := preload("../scene/description.gd")
const Lattice := preload("lattice.gd")
const Light := preload("light.gd")

const COEFFICIENTS := 9
const PROBE_FLOATS := 3 * COEFFICIENTS + 1
const BLOCK_PROBES := 64

var _grid := {}
var _styles := []
var _blocks: Dictionary[int, Dictionary] = {}  # For each style, the floats of each block by its first probe.
var _shape := {}
var _sources := PackedInt32Array()  # For each point, its probe.
var _data := {}
var _styled: Dictionary[String, PackedColorArray] = {}
var _has_news := false


func take(reply: Dictionary) -> void:
	if reply.get("reset"):
		_blocks.clear()
	if "grids" in reply:
		var grids := (reply["grids"] as Array).filter(func(grid: Variant) -> bool: return grid != null)
		_take_grid(grids[0] if grids else {})
	_styles = reply.get("styles", _styles)
	for block: Dictionary in reply.get("probes", []) + reply.get("styled_probes", []):
		var own: Dictionary = _blocks.get_or_add(block.get("style", 0), {})
		own[block["start"]] = (block.get("data", PackedByteArray()) as PackedByteArray).to_float32_array()
		_has_news = true
	if _has_news and reply.get("held", {"quality": "none"})["quality"] != "none":
		_has_news = false
		_make_data()


## Godot draws a light map only while the bounds of its probes are in view, so until there are any, one dark probe
## stands in.
func fill(light: Light) -> void:
	if "bounds" not in _data and light.users:
		var bounds := light.description.probe_bounds()
		var dark := PackedColorArray()
		dark.resize(COEFFICIENTS)
		_data = {"bounds": bounds, "points": [bounds.get_center()], "tetrahedra": [], "bsp": [], "sh": dark}
	light.probe_data = _data
	light.styled_probes = _styled


func _take_grid(grid: Dictionary) -> void:
	if grid == _grid:
		return
	_grid = grid
	_has_news = true
	_sources.clear()
	if not grid:
		_shape = {}
		return
	var counts := Vector3i(_vector(grid["counts"]))
	var size := _vector(grid.get("size", [1, 1, 1]))
	var box := AABB(_vector(grid.get("position", [0, 0, 0])) - size / 2, size)
	var bounds := AABB(box.position, size + Vector3.UP * Description.HEADROOM)
	var coordinates: Array[PackedFloat32Array] = []
	for axis: int in 3:
		var middles := range(counts[axis]).map(func(cell: int) -> float:
			return box.position[axis] + size[axis] * (cell + 0.5) / counts[axis])
		coordinates.append(PackedFloat32Array([bounds.position[axis]] + middles + [bounds.end[axis]]))
	var lattice := Lattice.new(coordinates)
	_shape = {"bounds": bounds, "points": lattice.points, "tetrahedra": lattice.tetrahedra, "bsp": lattice.tree()}
	for z: int in range(-1, counts.z + 1):
		for y: int in range(-1, counts.y + 1):
			for x: int in range(-1, counts.x + 1):
				var probe := Vector3i(x, y, z).clamp(Vector3i.ZERO, counts - Vector3i.ONE)
				_sources.append(probe.x + counts.x * (probe.y + counts.y * probe.z))


static func _vector(numbers: Array) -> Vector3:
	return Vector3(numbers[0], numbers[1], numbers[2])


func _make_data() -> void:
	var sum := _coefficients(_blocks.get(0, {}))
	_styled = {}
	for style: int in range(1, _styles.size()):
		if style in _blocks:
			var own := _coefficients(_blocks[style])
			_styled[_styles[style]] = own
			for index: int in sum.size():
				sum[index] += own[index]
	_data = _shape.merged({"sh": sum})


func _coefficients(blocks: Dictionary) -> PackedColorArray:
	var colors := PackedColorArray()
	colors.resize(_sources.size() * COEFFICIENTS)
	for point: int in _sources.size():
		var place := _sources[point] % BLOCK_PROBES
		var floats: PackedFloat32Array = blocks.get(_sources[point] - place, PackedFloat32Array())
		for coefficient: int in COEFFICIENTS if floats else 0:
			var first := place * PROBE_FLOATS + 3 * coefficient
			colors[point * COEFFICIENTS + coefficient] = Color(floats[first], floats[first + 1], floats[first + 2])
	return colors
