@tool
extends RefCounted
## A box of points in the form that Godot looks probes up in: tetrahedra, and a BSP tree that finds the one around a
## point.
##
## The tree first halves the box down to one cell. A cell has six tetrahedra, one for each order of a point's three
## coordinates within it, and each runs from the cell's low corner to its high one along the axes in that order.

const NODE_BYTES := 24  # A plane of four floats, and the numbers of the children over and under it.

var points := PackedVector3Array()
var tetrahedra := PackedInt32Array()

var _coordinates: Array[PackedFloat32Array]
var _nodes := PackedByteArray()


## `coordinates` has those of the points along each axis, rising. Points are numbered x fastest, then y, then z.
func _init(coordinates: Array[PackedFloat32Array]) -> void:
	_coordinates = coordinates
	for z: float in coordinates[2]:
		for y: float in coordinates[1]:
			for x: float in coordinates[0]:
				points.append(Vector3(x, y, z))
	_split_box(Vector3i.ZERO, Vector3i(len(coordinates[0]), len(coordinates[1]), len(coordinates[2])) - Vector3i.ONE)


func tree() -> PackedInt32Array:
	return _nodes.to_int32_array()


func _index(at: Vector3i) -> int:
	return at.x + len(_coordinates[0]) * (at.y + len(_coordinates[1]) * at.z)


## Godot requires a node to come before its children.
func _add_node(plane: Plane) -> int:
	var start := _nodes.size()
	_nodes.append_array(PackedFloat32Array([plane.x, plane.y, plane.z, plane.d, 0, 0]).to_byte_array())
	@warning_ignore("integer_division")
	return start / NODE_BYTES


func _set_children(node: int, over: int, under: int) -> int:
	_nodes.encode_s32((node + 1) * NODE_BYTES - 8, over)
	_nodes.encode_s32((node + 1) * NODE_BYTES - 4, under)
	return node


func _split_box(low: Vector3i, high: Vector3i) -> int:
	if high - low == Vector3i.ONE:
		return _split_cell(low, [0], 1, 0)
	var axis := (high - low).max_axis_index()
	var middle := (low[axis] + high[axis]) >> 1
	var normal := Vector3.ZERO
	var upper_low := low
	var lower_high := high
	normal[axis] = 1
	upper_low[axis] = middle
	lower_high[axis] = middle
	var node := _add_node(Plane(normal, _coordinates[axis][middle]))
	return _set_children(node, _split_box(upper_low, high), _split_box(low, lower_high))


## An insertion sort of the axes, with a node for each comparison. `axis` is known to come after the first `place` of
## `order`.
func _split_cell(cell: Vector3i, order: Array[int], axis: int, place: int) -> int:
	if axis == 3:
		return _add_tetrahedron(cell, order)
	var inserted := order.duplicate()
	inserted.insert(place, axis)
	if place == order.size():
		return _split_cell(cell, inserted, axis + 1, 0)
	var corner := points[_index(cell)]
	var size := points[_index(cell + Vector3i.ONE)] - corner
	var normal := Vector3.ZERO
	normal[axis] = 1 / size[axis]
	normal[order[place]] = -1 / size[order[place]]
	var node := _add_node(Plane(normal.normalized(), corner))
	return _set_children(node, _split_cell(cell, inserted, axis + 1, 0), _split_cell(cell, order, axis, place + 1))


## A leaf is the negative of its tetrahedron's number, counted from 1.
func _add_tetrahedron(corner: Vector3i, order: Array[int]) -> int:
	tetrahedra.append(_index(corner))
	for axis: int in order:
		corner[axis] += 1
		tetrahedra.append(_index(corner))
	return -(tetrahedra.size() >> 2)
