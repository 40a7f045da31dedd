@tool
extends RefCounted
## The opaque surfaces within a light's range, which tell how far it shines in each direction.
##
## Small surfaces are merged into one tree of triangles. A large one has a tree of its own, which outlasts every move.

const Placement := preload("placement.gd")

const MOST_MERGED_CORNERS := 6000
const NEAREST := 0.001

var _reach: float
var _trees: Array[TriangleMesh] = []
var _to_tree: Array[Transform3D] = []  # From the light's frame.
var _from_tree: Array[Transform3D] = []


func _init(placements: Array[Placement], light: Transform3D, reach: float) -> void:
	_reach = reach
	var box := AABB(light.origin, Vector3.ZERO).grow(reach)
	var merged := PackedVector3Array()
	for placement: Placement in placements:
		if not box.intersects(placement.bounds()) or not placement.options.get("casts", true):
			continue
		var to_light := light.inverse() * placement.transform
		for slot: int in placement.is_opaque.size():
			if not placement.is_opaque[slot]:
				continue
			if placement.geometry.faces(slot).size() > MOST_MERGED_CORNERS:
				_add(placement.geometry.tree(slot), to_light)
			else:
				merged.append_array(to_light * placement.geometry.faces(slot))
	var tree := TriangleMesh.new()
	if merged and tree.create_from_faces(merged):
		_add(tree, Transform3D())


## `direction` is a unit vector in the light's frame. The result is the light's range if nothing is nearer.
func distance_along(direction: Vector3) -> float:
	var distance := _reach
	for index: int in _trees.size():
		var hit := _trees[index].intersect_segment(
				_to_tree[index] * (direction * NEAREST), _to_tree[index] * (direction * distance))
		if hit:
			distance = (_from_tree[index] * (hit["position"] as Vector3)).length()
	return distance


func _add(tree: TriangleMesh, to_light: Transform3D) -> void:
	_trees.append(tree)
	_to_tree.append(to_light.affine_inverse())
	_from_tree.append(to_light)
