@tool
extends RefCounted
## The triangles of a mesh as plain arrays, which any thread may read. A changed mesh gets a new Geometry.

const Self := preload("geometry.gd")

enum Tint { NONE, LINEAR, SRGB }
## The bits of a surface's format that describe its custom arrays and its weights, which the arrays alone do not tell.
const DESCRIBING_FLAGS := (0xfff << Mesh.ARRAY_FORMAT_CUSTOM_BASE) | Mesh.ARRAY_FLAG_USE_8_BONE_WEIGHTS


class Surface:
	## As from `Mesh.surface_get_arrays`, and always with indices.
	var arrays: Array
	var material: Material
	var name: String
	var flags: int

	func with_arrays(others: Array) -> Surface:
		var copy := Surface.new()
		copy.arrays = others
		copy.material = material
		copy.name = name
		copy.flags = flags
		return copy


var id: String
var bounds: AABB
var has_uv2 := false
## The number of each surface in the mesh, which may also have lines and points.
var slots: Array[int] = []

var _surfaces: Array[Surface] = []
var _parts := []  # A transform and a Geometry for each part that is still to be merged.
var _fields := {}  # By tints.
var _faces: Array[PackedVector3Array] = []
var _trees: Dictionary[int, TriangleMesh] = {}


static func of_mesh(name: String, mesh: Mesh) -> Self:
	var geometry := Self.new()
	geometry.id = name
	geometry.has_uv2 = true
	for slot: int in mesh.get_surface_count():
		var surface := Surface.new()
		if mesh is ArrayMesh:
			var source := mesh as ArrayMesh
			if source.surface_get_primitive_type(slot) != Mesh.PRIMITIVE_TRIANGLES:
				continue
			surface.name = source.surface_get_name(slot)
			surface.flags = source.surface_get_format(slot) & DESCRIBING_FLAGS
		elif mesh is PointMesh or mesh is not PrimitiveMesh:
			continue
		surface.arrays = mesh.surface_get_arrays(slot)
		surface.material = mesh.surface_get_material(slot)
		if not surface.arrays[Mesh.ARRAY_INDEX]:
			surface.arrays[Mesh.ARRAY_INDEX] = PackedInt32Array(range(len(surface.arrays[Mesh.ARRAY_VERTEX])))
		geometry.has_uv2 = geometry.has_uv2 and surface.arrays[Mesh.ARRAY_TEX_UV2] != null
		geometry._surfaces.append(surface)
		geometry.slots.append(slot)
	geometry.bounds = mesh.get_aabb()
	return geometry


## `parts` has a transform and a Geometry for each. They are merged on first use, one surface for each of `materials`.
static func of_parts(name: String, parts: Array) -> Self:
	var geometry := Self.new()
	geometry.id = name
	geometry._parts = parts
	geometry.bounds = parts[0][0] * (parts[0][1] as Self).bounds
	for part: Array in parts:
		var source: Self = part[1]
		geometry.bounds = geometry.bounds.merge(part[0] * source.bounds)
		for surface: Surface in source._surfaces:
			if geometry._slot_for(surface) < 0:
				geometry.slots.append(geometry.slots.size())
				geometry._surfaces.append(surface.with_arrays(surface.arrays.map(_emptied)))
	return geometry


func equals(other: Self) -> bool:
	var arrays_of := func(surface: Surface) -> Array: return surface.arrays
	return materials() == other.materials() and _surfaces.map(arrays_of) == other._surfaces.map(arrays_of)


func materials() -> Array[Material]:
	var list: Array[Material] = []
	for surface: Surface in _surfaces:
		list.append(surface.material)
	return list


func surfaces() -> Array[Surface]:
	for part: Array in _parts:
		for surface: Surface in (part[1] as Self)._surfaces:
			_append(_surfaces[_slot_for(surface)].arrays, surface.arrays, part[0])
	_parts = []
	return _surfaces


## The fields of `mesh.set`. `tints` says for each surface how its material uses vertex colours.
func fields(tints: Array[Tint]) -> Dictionary:
	if tints in _fields:
		return _fields[tints]
	var indices := PackedInt32Array()
	var parts := PackedInt32Array()
	var colors := PackedColorArray()
	var vertex_count := 0
	for slot: int in surfaces().size():
		var arrays := _surfaces[slot].arrays
		parts.append_array([indices.size(), len(arrays[Mesh.ARRAY_INDEX]), slot])
		indices.append_array(_counter_clockwise(arrays[Mesh.ARRAY_INDEX], vertex_count))
		vertex_count += len(arrays[Mesh.ARRAY_VERTEX])
		if tints.max() != Tint.NONE:
			colors.append_array(_linear_colors(arrays, tints[slot]))
	var made := {
		"positions": _joined(Mesh.ARRAY_VERTEX, 3),
		"normals": _joined(Mesh.ARRAY_NORMAL, 3),
		"uv0": _joined(Mesh.ARRAY_TEX_UV, 2),
		"indices": indices.to_byte_array(),
		"parts": parts.to_byte_array(),
	}
	if has_uv2:
		made["uv1"] = _joined(Mesh.ARRAY_TEX_UV2, 2)
	if colors:
		made["colors"] = colors.to_byte_array()
	_fields[tints] = made
	return made


## Three corners for each triangle of a surface.
func faces(slot: int) -> PackedVector3Array:
	if not _faces:
		for surface: Surface in surfaces():
			var positions: PackedVector3Array = surface.arrays[Mesh.ARRAY_VERTEX]
			var corners := PackedVector3Array()
			for index: int in surface.arrays[Mesh.ARRAY_INDEX]:
				corners.append(positions[index])
			_faces.append(corners)
	return _faces[slot]


## A surface's triangles, for casting rays.
func tree(slot: int) -> TriangleMesh:
	if slot not in _trees:
		_trees[slot] = TriangleMesh.new()
		_trees[slot].create_from_faces(faces(slot))
	return _trees[slot]


static func _counter_clockwise(clockwise: PackedInt32Array, offset: int) -> PackedInt32Array:
	var indices := clockwise.duplicate()
	for first: int in range(0, indices.size() - 2, 3):
		indices[first] = clockwise[first] + offset
		indices[first + 1] = clockwise[first + 2] + offset
		indices[first + 2] = clockwise[first + 1] + offset
	return indices


static func _linear_colors(arrays: Array, tint: Tint) -> PackedColorArray:
	var colors := PackedColorArray()
	colors.resize(len(arrays[Mesh.ARRAY_VERTEX]))
	colors.fill(Color.WHITE)
	if tint != Tint.NONE and arrays[Mesh.ARRAY_COLOR]:
		var given: PackedColorArray = arrays[Mesh.ARRAY_COLOR]
		for index: int in colors.size():
			colors[index] = given[index].srgb_to_linear() if tint == Tint.SRGB else given[index]
	return colors


## One attribute of all surfaces as floats, with zeros where a surface lacks it.
func _joined(attribute: Mesh.ArrayType, floats_a_vertex: int) -> PackedByteArray:
	var bytes := PackedByteArray()
	for surface: Surface in _surfaces:
		var own := PackedByteArray()
		if surface.arrays[attribute]:
			own = Callable.create(surface.arrays[attribute], &"to_byte_array").call()
		else:
			own.resize(4 * floats_a_vertex * len(surface.arrays[Mesh.ARRAY_VERTEX]))
		bytes.append_array(own)
	return bytes


## The surface that has the material and the attributes of another, or -1.
func _slot_for(other: Surface) -> int:
	var types := other.arrays.map(typeof)
	return _surfaces.find_custom(func(own: Surface) -> bool:
		return own.material == other.material and own.flags == other.flags and own.arrays.map(typeof) == types)


static func _emptied(array: Variant) -> Variant:
	return type_convert([], typeof(array))


static func _append(whole: Array, part: Array, transform: Transform3D) -> void:
	var moved := part.duplicate(true)
	var turn := Transform3D(transform.basis.orthonormalized())
	moved[Mesh.ARRAY_VERTEX] = transform * (part[Mesh.ARRAY_VERTEX] as PackedVector3Array)
	if part[Mesh.ARRAY_NORMAL]:
		moved[Mesh.ARRAY_NORMAL] = turn * (part[Mesh.ARRAY_NORMAL] as PackedVector3Array)
	if part[Mesh.ARRAY_TANGENT]:
		var tangents: PackedFloat32Array = moved[Mesh.ARRAY_TANGENT]
		for first: int in range(0, tangents.size(), 4):
			var tangent := turn * Vector3(tangents[first], tangents[first + 1], tangents[first + 2])
			for axis: int in 3:
				tangents[first + axis] = tangent[axis]
	var indices: PackedInt32Array = moved[Mesh.ARRAY_INDEX]
	var offset := len(whole[Mesh.ARRAY_VERTEX])
	for place: int in indices.size():
		indices[place] += offset
	for attribute: int in Mesh.ARRAY_MAX:
		if moved[attribute] != null:
			Callable.create(whole[attribute], &"append_array").call(moved[attribute])
