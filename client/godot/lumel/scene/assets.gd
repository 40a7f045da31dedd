@tool
extends RefCounted
## Reads each mesh and texture once, and again after it has changed. Gives nodes and resources their ids.

const Geometry := preload("geometry.gd")
const Picture := preload("picture.gd")

var _count := 0
var _ids: Dictionary[int, String] = {}
var _made: Dictionary[int, Dictionary] = {}  # What was made from each resource, by purpose.


## Ids count up in the order of first use, so the same scene is always sent in the same way.
func new_id() -> String:
	_count += 1
	return "#%d" % _count


func id_of(object: Object) -> String:
	if object.get_instance_id() not in _ids:
		_ids[object.get_instance_id()] = new_id()
	return _ids[object.get_instance_id()]


## The node or resource that has an id, or null.
func object_of(id: String) -> Object:
	var instance: Variant = _ids.find_key(id)
	return instance_from_id(instance) if instance != null else null


func geometry(mesh: Mesh) -> Geometry:
	return _cached(mesh, "geometry", func() -> Geometry: return Geometry.of_mesh(new_id(), mesh))


## Null if the texture has no pixels to read.
func image(texture: Texture2D) -> Image:
	return _cached(texture, "image", texture.get_image)


## Null if the texture has no pixels to read.
func picture(texture: Texture2D, side: int, addend: Color) -> Picture:
	return _cached(texture, [side, addend], func() -> Picture:
		var pixels := texture.get_image()
		return Picture.new(new_id(), pixels, side, addend) if pixels and not pixels.is_empty() else null)


func forget_freed() -> void:
	for instance: int in _made.keys():
		if not is_instance_id_valid(instance):
			_made.erase(instance)


func _cached(resource: Resource, purpose: Variant, make: Callable) -> Variant:
	var instance := resource.get_instance_id()
	if instance not in _made:
		_made[instance] = {}
		resource.changed.connect(_forget.bind(instance))
	if purpose not in _made[instance]:
		var made: Variant = make.call()
		_made[instance][purpose] = made
	return _made[instance][purpose]


func _forget(instance: int) -> void:
	_made[instance] = {}
