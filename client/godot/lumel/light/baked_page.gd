@tool
extends RefCounted
## One page of final light in the layers that Godot stores. Making it is slow, so it belongs on a thread.
##
## Godot shades a directional map as L0 × (1 + 4 v · n), and stores each of v's y, z and x as a layer of (v + 1) / 2.
## With Lumel's mean direction d and the surface's own normal N, v = d / 4 and L0 = light / (1 + d · N) leave a surface
## with no normal map exactly as it was baked.

const Light := preload("light.gd")
const NormalMap := preload("normal_map.gd")
const Placement := preload("../scene/placement.gd")
const User := preload("user.gd")

const LAYER_AXES: Array[int] = [Vector3.AXIS_Y, Vector3.AXIS_Z, Vector3.AXIS_X]
const TEXELS := Light.TILE * Light.TILE

## One image, or four for a directional map.
var layers: Array[Image] = []
var shadow_mask: Image
## For each tile that has a style, by (x, y, page), an Image for each style's name.
var styled_tiles := {}

var _light: Light
var _page: int
var _size: Vector2i
var _normals: PackedVector3Array


## `mask_channel` is negative for no shadow mask.
func _init(light: Light, page: int, is_directional: bool, mask_channel: int) -> void:
	_light = light
	_page = page
	_size = light.page_size()
	layers.append(light.pages[page].duplicate())
	if is_directional:
		_draw_normals()
		for axis: int in LAYER_AXES:
			layers.append(Image.create_empty(_size.x, _size.y, false, Image.FORMAT_RGBAH))
			layers[-1].fill(Color(0.5, 0.5, 0.5))
	if mask_channel >= 0:
		shadow_mask = Image.create_empty(_size.x, _size.y, false, Image.FORMAT_RGBAH)
	for key: Vector3i in light.tiles:
		if key.z == page and key.x * Light.TILE < _size.x and key.y * Light.TILE < _size.y:
			_take_tile(key, light.tiles[key], mask_channel)


func _draw_normals() -> void:
	var map := NormalMap.new(_size)
	var transforms: Dictionary[String, Transform3D] = {}
	for placement: Placement in _light.description.placements():
		transforms[placement.id] = placement.transform
	for user: User in _light.users:
		if user.page == _page:
			map.draw(user, transforms[user.placement.id])
	map.pad()
	_normals = map.normals


func _take_tile(key: Vector3i, tile: Dictionary, mask_channel: int) -> void:
	var factors := PackedFloat32Array()
	if _normals and Light.DIRECTIONAL_LAYER in tile:
		factors = _take_directions(key, Light.colors_of(tile[Light.DIRECTIONAL_LAYER]))
		var area := Rect2i(Vector2i(key.x, key.y) * Light.TILE, Vector2i.ONE * Light.TILE)
		Light.paste(_scaled(layers[0].get_region(area), factors), key, layers[0])
	if shadow_mask and Light.SHADOWMASK_LAYER in tile:
		Light.paste(_grey(Light.colors_of(tile[Light.SHADOWMASK_LAYER]), mask_channel, 1, 0), key, shadow_mask)
	var styles := tile.keys().filter(func(layer: int) -> bool: return layer < Light.DIRECTIONAL_LAYER)
	if styles and styles != [0]:
		styled_tiles[key] = {}
		for style: int in styles:
			styled_tiles[key][_light.styles[style]] = _scaled(tile[style], factors) if factors else tile[style]


## Fills the three layers of v, and returns the factor from the light to L0 at each texel.
func _take_directions(key: Vector3i, directions: PackedColorArray) -> PackedFloat32Array:
	for layer: int in LAYER_AXES.size():
		Light.paste(_grey(directions, LAYER_AXES[layer], 1.0 / 8, 0.5), key, layers[1 + layer])
	var factors := PackedFloat32Array()
	factors.resize(TEXELS)
	for y: int in mini(Light.TILE, _size.y - key.y * Light.TILE):
		var row := (key.y * Light.TILE + y) * _size.x + key.x * Light.TILE
		for x: int in mini(Light.TILE, _size.x - key.x * Light.TILE):
			var direction := directions[y * Light.TILE + x]
			var facing := Vector3(direction.r, direction.g, direction.b).dot(_normals[row + x])
			factors[y * Light.TILE + x] = 1 / (1 + maxf(facing, 0))
	return factors


static func _grey(colors: PackedColorArray, channel: int, scale: float, offset: float) -> Image:
	var greys := colors.duplicate()
	for texel: int in TEXELS:
		var value: float = colors[texel][channel] * scale + offset
		greys[texel] = Color(value, value, value)
	return Light.tile_of(greys)


static func _scaled(tile: Image, factors: PackedFloat32Array) -> Image:
	var colors := Light.colors_of(tile)
	for texel: int in TEXELS:
		colors[texel] *= factors[texel]
	return Light.tile_of(colors)
