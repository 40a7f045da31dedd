@tool
extends RefCounted
## The opaque surfaces of some placements, which tell how far a light shines in each direction.
##
## Small surfaces are merged into one tree of triangles. A large one has a tree of its own, which outlasts every move.

const Placement := preload("placement.gd")

const MOST_MERGED_CORNERS := 6000

var _trees: Array[TriangleMesh] = []
var _to_tree: Array[Transform3D] = []
var _from_tree: Array[Transform3D] = []


func _init(placements: Array) -> void:
	var merged := PackedVector3Array()
	for placement: Placement in placements:
		for slot: int in placement.is_opaque.size():
			if not placement.is_opaque[slot] or not placement.options.get("casts", true):
				continue
			if placement.geometry.faces(slot).size() > MOST_MERGED_CORNERS:
				_add(placement.geometry.tree(slot), placement.transform)
			else:
				merged.append_array(placement.transform * placement.geometry.faces(slot))
	var tree := TriangleMesh.new()
	if merged and tree.create_from_faces(merged):
		_add(tree, Transform3D())


## Where a segment first meets a surface, or else its end.
func stop(start: Vector3, end: Vector3) -> Vector3:
	for index: int in _trees.size():
		var hit := _trees[index].intersect_segment(_to_tree[index] * start, _to_tree[index] * end)
		if hit:
			end = _from_tree[index] * hit["position"]
	return end


func _add(tree: TriangleMesh, to_scene: Transform3D) -> void:
	_trees.append(tree)
	_to_tree.append(to_scene.affine_inverse())
	_from_tree.append(to_scene)
