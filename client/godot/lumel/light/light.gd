@tool
extends RefCounted
## The light at one moment, as the link's thread hands it over. Its members never change, and those that are as they
## were in the moment before are the same objects.

const Description := preload("../scene/description.gd")
const Unwrap := preload("unwrap.gd")
const User := preload("user.gd")

const TILE := 32
const DIRECTIONAL_LAYER := 4096
const SHADOWMASK_LAYER := 4098

## The latest description that was sent, and how good the light is for it.
var description: Description
var quality: String
var fraction: float
## Whether both the light maps and the probes are final.
var is_final: bool
var problem: String
var warnings: Array

## With every style on. They all have one size, since they are the layers of one texture.
var pages: Array[Image]
var users: Array[User]
## The unwraps of mesh instances that have no UV2, and of those whose UV2 is unusable, by the instance id of the node.
var missing_uv2: Dictionary[int, Unwrap]
var unusable_uv2: Dictionary[int, Unwrap]
## For each tile, by (x, y, page), an Image for each layer.
var tiles: Dictionary[Vector3i, Dictionary]
var styles: Array
var shadow_channels: Array

## The value of LightmapGIData's `probe_data`, with every style on, and without `interior` and `baked_exposure`.
var probe_data: Dictionary
## The part of its `sh` that each style gives, by the style's name.
var styled_probes: Dictionary[String, PackedColorArray]


static func colors_of(tile: Image) -> PackedColorArray:
	var copy := tile.duplicate() as Image
	copy.convert(Image.FORMAT_RGBAF)
	return copy.get_data().to_color_array()


static func tile_of(colors: PackedColorArray) -> Image:
	var tile := Image.create_from_data(TILE, TILE, false, Image.FORMAT_RGBAF, colors.to_byte_array())
	tile.convert(Image.FORMAT_RGBAH)
	return tile


static func paste(tile: Image, key: Vector3i, page: Image) -> void:
	page.blit_rect(tile, Rect2i(0, 0, TILE, TILE), Vector2i(key.x, key.y) * TILE)


func page_size() -> Vector2i:
	return pages[0].get_size()


## The users of each node that is still in the scene, by its instance id. Only the main thread may call this.
func users_by_node() -> Dictionary[int, Array]:
	var by_node: Dictionary[int, Array] = {}
	for user: User in users:
		var node := instance_from_id(user.placement.node) as Node
		if node and node.is_inside_tree():
			(by_node.get_or_add(user.placement.node, []) as Array).append(user)
	return by_node


func probes_for(gi: LightmapGI) -> Dictionary:
	return probe_data.merged({"interior": gi.interior, "baked_exposure": description.exposure})
