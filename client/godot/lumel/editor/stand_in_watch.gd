@tool
extends Node
## Removes the stand-ins of a CSG tree that is edited after a bake, so that the designer sees the edit.

const StandIns := preload("stand_ins.gd")

const PERIOD := 0.25

var _checked: Dictionary[int, int] = {}  # For each CSG tree, the instance id of the mesh that was last compared.


func _ready() -> void:
	var timer := Timer.new()
	timer.timeout.connect(_check)
	add_child(timer)
	timer.start(PERIOD)


func _check() -> void:
	var scene := EditorInterface.get_edited_scene_root()
	for instance: Node in scene.find_children(StandIns.NAME + "*", "MeshInstance3D") if scene else []:
		var shape := instance.get_parent() as CSGShape3D
		if not shape or not StandIns.is_stand_in(instance) or instance.owner != scene:
			continue
		StandIns.dress(instance, shape)
		var mesh := shape.bake_static_mesh()
		if shape.is_root_shape() and (not mesh or _checked.get(shape.get_instance_id()) == mesh.get_instance_id()):
			continue
		_checked[shape.get_instance_id()] = mesh.get_instance_id() if mesh else 0
		if StandIns.is_outdated(shape):
			StandIns.remove(shape)
