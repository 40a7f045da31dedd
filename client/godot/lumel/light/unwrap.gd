@tool
extends RefCounted
## One of the daemon's unwraps, joined to the Geometry that it was made for.

const Geometry := preload("../scene/geometry.gd")

## How far a corner may lie from where UV2 puts it, in texels, in an unwrap that kept UV2.
const TOLERANCE := 0.05

var geometry: Geometry
## The size of each piece, in texels.
var sizes: Array[Vector2] = []
## For each triangle, its piece.
var pieces: PackedInt32Array
## For each corner, in Godot's order, its place in texels from the top left of its piece.
var corners: PackedVector2Array
## Whether the corners are the mesh's own UV2, scaled by the size of `from_uv2` and moved by its position.
var keeps_uv2 := false
var from_uv2: Rect2

var _rebuilt: Dictionary[int, Array] = {}


func _init(message: Dictionary, unwrapped: Geometry) -> void:
	geometry = unwrapped
	for piece: Dictionary in message["pieces"]:
		sizes.append(Vector2(piece["width"], piece["height"]))
	pieces = (message["triangle_pieces"] as PackedByteArray).to_int32_array()
	corners = (message["uvs"] as PackedByteArray).to_vector2_array()
	for first: int in range(0, corners.size(), 3):
		var second := corners[first + 1]
		corners[first + 1] = corners[first + 2]
		corners[first + 2] = second
	if geometry.has_uv2 and sizes.size() == 1:
		_fit_uv2()


## The surfaces of one piece, with a UV2 that spans it. With no piece named, all of them lie side by side.
func surfaces(piece := -1) -> Array:
	if piece in _rebuilt:
		return _rebuilt[piece]
	var starts: Array[Vector2] = []
	var extent := Vector2.ZERO
	for number: int in sizes.size():
		starts.append(Vector2(extent.x, 0))
		if piece in [number, -1]:
			extent = Vector2(extent.x + sizes[number].x, maxf(extent.y, sizes[number].y))
	var made := []
	var first_corner := 0
	for surface: Geometry.Surface in geometry.surfaces():
		var arrays := _with_uv2(surface.arrays, first_corner, piece, starts, extent)
		if arrays:
			made.append(surface.with_arrays(arrays))
		first_corner += len(surface.arrays[Mesh.ARRAY_INDEX])
	_rebuilt[piece] = made
	return made


func _fit_uv2() -> void:
	var given := PackedVector2Array()
	for surface: Geometry.Surface in geometry.surfaces():
		var uvs: PackedVector2Array = surface.arrays[Mesh.ARRAY_TEX_UV2]
		for index: int in surface.arrays[Mesh.ARRAY_INDEX]:
			given.append(uvs[index])
	var source := _bounds(given)
	var target := _bounds(corners)
	var scale := target.size / source.size
	from_uv2 = Rect2(target.position - source.position * scale, scale)
	for corner: int in given.size():
		if not (given[corner] * scale + from_uv2.position).distance_to(corners[corner]) <= TOLERANCE:
			return
	keeps_uv2 = true


static func _bounds(points: PackedVector2Array) -> Rect2:
	var low := Vector2.INF
	var high := -Vector2.INF
	for point: Vector2 in points:
		low = low.min(point)
		high = high.max(point)
	return Rect2(low, high - low)


## Splits vertices along the edges of the charts. Empty if the surface has no triangle in the piece.
func _with_uv2(source: Array, first_corner: int, piece: int, starts: Array[Vector2], extent: Vector2) -> Array:
	var old_indices: PackedInt32Array = source[Mesh.ARRAY_INDEX]
	var numbers: Dictionary[Vector3, int] = {}  # A new vertex, by its UV2 and its old vertex.
	var origins := PackedInt32Array()
	var uvs := PackedVector2Array()
	var indices := PackedInt32Array()
	for place: int in old_indices.size():
		@warning_ignore("integer_division")
		var own := pieces[(first_corner + place) / 3]
		if piece >= 0 and own != piece:
			continue
		var uv := (corners[first_corner + place] + starts[own]) / extent
		var key := Vector3(uv.x, uv.y, old_indices[place])
		if key not in numbers:
			numbers[key] = origins.size()
			origins.append(old_indices[place])
			uvs.append(uv)
		indices.append(numbers[key])
	if not indices:
		return []
	var arrays := []
	for values: Variant in source.slice(0, Mesh.ARRAY_INDEX):
		arrays.append(_gathered(values, len(source[Mesh.ARRAY_VERTEX]), origins) if values else null)
	arrays[Mesh.ARRAY_TEX_UV2] = uvs
	return arrays + [indices]


static func _gathered(values: Variant, vertex_count: int, origins: PackedInt32Array) -> Variant:
	@warning_ignore("integer_division")
	var stride := len(values) / vertex_count
	var gathered := []
	for origin: int in origins:
		for part: int in stride:
			gathered.append(values[origin * stride + part])
	return type_convert(gathered, typeof(values))
