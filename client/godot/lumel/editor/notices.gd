@tool
extends RefCounted
## Warnings and problems in the editor's words, each with the node that it concerns.

const Assets := preload("../scene/assets.gd")
const Bake := preload("bake.gd")
const Description := preload("../scene/description.gd")
const Light := preload("../light/light.gd")
const Placement := preload("../scene/placement.gd")

## The daemon's warnings that hold these words do not apply in Godot, or are given here in another form. The protocol
## gives a warning only as text, so a test has the daemon say each of these, and of WORDS, and fails if one is reworded.
const IGNORED: Array[String] = [
	"no TEXCOORD_1 to keep", "TEXCOORD_1 is unusable", "is shut in by", "the shadow mask has four channels",
]
const WORDS: Dictionary[String, String] = {
	"TEXCOORD_1": "UV2",
	"density_scale": "Lightmap Texel Scale",
	"raise the density, or set unwrap to 'always'": "or raise its Lightmap Texel Scale",
	"raise page, or set unwrap to 'auto' to split the mesh": "split the mesh",
	"set lightmapped to false": "set its GI Mode to Dynamic",
	"set casts to false on it": "set its GI Mode to Dynamic",
	"make it not lightmapped and light it from probes": "set its GI Mode to Dynamic",
	"or raise page, or subdivide the mesh": "so lower its Lightmap Texel Scale, or split it",
}


class Notice:
	var text: String
	var node: int  # An instance id, or 0.

	func _init(message: String, subject := 0) -> void:
		var named := instance_from_id(subject) as Node
		var scene := EditorInterface.get_edited_scene_root()
		node = subject
		text = message
		if named and named.is_inside_tree() and scene:
			text = "%s: %s" % [str(named.name) if named == scene else str(scene.get_path_to(named)), message]


var _assets: Assets
var _quoted_id := RegEx.create_from_string(r"""(?:edit \d+: |mesh '[^']*' of )?(\w+) ['"](#\d+)[^'"]*['"]""")


func _init(assets: Assets) -> void:
	_assets = assets


## `light` may be null.
func warnings(description: Description, light: Light) -> Array[Notice]:
	var list: Array[Notice] = []
	for node: int in description.entries:
		for text: String in description.entries[node].warnings:
			list.append(Notice.new(text, node))
	if not light:
		return list
	for node: int in light.description.entries:
		var lamp := light.description.entries[node].lamp
		if lamp and lamp.is_shut_in:
			list.append(Notice.new("a mesh around it stops all its light; set that mesh's GI Mode to Dynamic", node))
	for node: int in light.unusable_uv2:
		list.append(Notice.new("its UV2 overlaps or lies outside 0 to 1, so it has no light map; unwrap it again",
				node))
	for text: String in light.warnings:
		if not IGNORED.any(func(words: String) -> bool: return words in text):
			list.append(translated(text, description))
	if light.description.masked_sun and light.quality != "none" and Bake.mask_channel(light) < 0:
		list.append(Notice.new("it has no shadow mask; remove its style, or connect again",
				_node_of(light.description.masked_sun, description)))
	return list


## One of the daemon's messages, which names items by their ids.
func translated(message: String, description: Description) -> Notice:
	for words: String in WORDS:
		message = message.replace(words, WORDS[words])
	var found := _quoted_id.search(message)
	if not found:
		return Notice.new(message)
	var subject := "it" if found.get_string(1) in ["object", "light"] else "its " + found.get_string(1)
	var text := message.replace(found.get_string() + ": ", "" if subject == "it" else subject + ": ")
	text = text.replace(found.get_string(), subject)
	for other: RegExMatch in _quoted_id.search_all(text):
		var named := _assets.object_of(other.get_string(2)) as Node
		if named:
			text = text.replace(other.get_string(), named.name)
	return Notice.new(text, _node_of(found.get_string(2), description))


## The node that has an id, or one that uses the material or the mesh that has it.
func _node_of(id: String, description: Description) -> int:
	if _assets.object_of(id) is Node:
		return _assets.object_of(id).get_instance_id()
	for placement: Placement in description.placements():
		if id in placement.materials or id == placement.geometry.id:
			return placement.node
	return 0
