@tool
extends RefCounted
## The shading normal at each texel of a page, drawn from the users' triangles. A texel outside every triangle takes the
## normal of the nearest one, as its light does.

const Geometry := preload("../scene/geometry.gd")
const User := preload("user.gd")

## A texel belongs to a triangle that passes this near its middle, and padding spreads this many steps from there.
const REACH := 1.0
const PADDING_STEPS := 4

var normals := PackedVector3Array()

var _size: Vector2i
var _distances := PackedFloat32Array()  # From each texel's middle to the triangle that gave its normal.


func _init(size: Vector2i) -> void:
	_size = size
	normals.resize(size.x * size.y)
	_distances.resize(size.x * size.y)
	_distances.fill(REACH)


func draw(user: User, transform: Transform3D) -> void:
	var to_scene := Transform3D(transform.basis.inverse().transposed())
	var to_page := Transform2D(0, user.origin)
	var corner := 0
	for surface: Geometry.Surface in user.unwrap.geometry.surfaces():
		var indices: PackedInt32Array = surface.arrays[Mesh.ARRAY_INDEX]
		var given: Variant = surface.arrays[Mesh.ARRAY_NORMAL]
		var turned := to_scene * (given as PackedVector3Array) if given else PackedVector3Array()
		for first: int in range(0, indices.size(), 3) if turned else []:
			@warning_ignore("integer_division")
			if user.unwrap.pieces[(corner + first) / 3] == user.piece:
				var places := to_page * user.unwrap.corners.slice(corner + first, corner + first + 3)
				_draw_triangle(places, Basis(turned[indices[first]].normalized(),
						turned[indices[first + 1]].normalized(), turned[indices[first + 2]].normalized()))
		corner += indices.size()


## Call it once, when all users are drawn.
func pad() -> void:
	var front := PackedInt32Array()
	for texel: int in normals.size():
		if normals[texel]:
			front.append(texel)
	var offsets := PackedInt32Array([-1, 1, -_size.x, _size.x])
	for step: int in PADDING_STEPS:
		var reached := PackedInt32Array()
		for texel: int in front:
			for offset: int in offsets:
				var neighbour := texel + offset
				if neighbour >= 0 and neighbour < normals.size() and not normals[neighbour]:
					normals[neighbour] = normals[texel]
					reached.append(neighbour)
		front = reached


## The columns of `corner_normals` are the normals at the three places.
func _draw_triangle(places: PackedVector2Array, corner_normals: Basis) -> void:
	var a := places[0]
	var b := places[1]
	var c := places[2]
	var twice_area := (b - a).cross(c - a)
	if is_zero_approx(twice_area):
		return
	var heights := absf(twice_area) * Vector3(b.distance_to(c), c.distance_to(a), a.distance_to(b)).inverse()
	var weights_a_column := Vector3(b.y - c.y, c.y - a.y, a.y - b.y) / twice_area
	var box := Rect2i(Rect2(a, Vector2.ZERO).expand(b).expand(c).grow_individual(0.5, 0.5, 1.5, 1.5))
	box = box.intersection(Rect2i(Vector2i.ZERO, _size))
	for y: int in range(box.position.y, box.end.y):
		var start := Vector2(box.position.x + 0.5, y + 0.5)
		var weights := Vector3((b - start).cross(c - start), (c - start).cross(a - start), (a - start).cross(b - start))
		weights /= twice_area
		for texel: int in range(y * _size.x + box.position.x, y * _size.x + box.end.x):
			var depths := weights * heights
			var distance := -depths[depths.min_axis_index()]
			if distance < _distances[texel]:
				_distances[texel] = distance
				normals[texel] = (corner_normals * weights.maxf(0)).normalized()
			weights += weights_a_column
