@tool
extends RefCounted
## One object of the baked scene: a mesh instance, a CSG tree, or an octant of a GridMap. It never changes once made.

const Geometry := preload("geometry.gd")

## A mesh instance is lit through its own UV2. For the other kinds the add-on builds a mesh with the daemon's UVs.
enum Kind { MESH, CSG, OCTANT }

## It differs for each node and each Geometry, so that an unwrap from the daemon is never applied to another mesh.
var id: String
var kind: Kind
var node: int  # An instance id.
var geometry: Geometry
var transform: Transform3D
## These three have an element for each surface.
var materials := []
var tints: Array[Geometry.Tint] = []
var is_opaque: Array[bool] = []
## The other fields of `object.set`.
var options := {}

var _fields := {}


func signature() -> Array:
	return [id, transform, materials, tints, is_opaque, options]


func bounds() -> AABB:
	return transform * geometry.bounds


func mesh_id() -> String:
	return geometry.id if tints.max() == Geometry.Tint.NONE else "%s-%s" % [geometry.id, "".join(tints)]


func fields() -> Dictionary:
	if _fields:
		return _fields
	var basis := transform.basis
	var matrix := []
	for column: Vector3 in [basis.x, basis.y, basis.z, transform.origin]:
		matrix.append_array([column.x, column.y, column.z, 0.0])
	matrix[-1] = 1.0
	_fields = options.merged({"mesh": mesh_id(), "materials": materials, "matrix": matrix})
	return _fields
