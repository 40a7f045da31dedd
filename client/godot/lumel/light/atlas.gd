@tool
extends RefCounted
## Takes in the layout and the tiles of polls, and keeps the pages and their users.

const Light := preload("light.gd")
const Placement := preload("../scene/placement.gd")
const Unwrap := preload("unwrap.gd")
const User := preload("user.gd")

const LARGEST_HALF := 65504.0

var _placements: Dictionary[String, Placement] = {}  # Those that were sent and may still be in a layout, by id.
var _latest: Dictionary[String, bool] = {}  # The ids of those that were sent last.
var _objects: Dictionary[int, Dictionary] = {}  # The layout's objects, by slot.
var _unwraps := {}  # The layout's unwraps, by key.
var _joined: Dictionary[Array, Unwrap] = {}  # By key and Geometry.
var _users: Array[User] = []
var _missing_uv2: Dictionary[int, Unwrap] = {}
var _unusable_uv2: Dictionary[int, Unwrap] = {}
var _tiles: Dictionary[Vector3i, Dictionary] = {}
var _pages: Array[Image] = []
var _stale: Dictionary[Vector3i, bool] = {}  # The tiles that the pages do not show yet.
var _news := {"warnings": [], "styles": [], "shadow_channels": []}


## Must hear of the placements before they are sent.
func expect(placements: Array[Placement]) -> void:
	_latest.clear()
	for placement: Placement in placements:
		_placements[placement.id] = placement
		_latest[placement.id] = true


func take(reply: Dictionary) -> void:
	if reply.get("reset"):
		_objects.clear()
		_tiles.clear()
		_pages.clear()
	if "layout" in reply:
		_take_layout(reply["layout"])
	for tile: Dictionary in reply.get("tiles", []):
		_take_tile(tile)
	for member: String in _news:
		_news[member] = reply.get(member, _news[member])
	if "held" in reply and reply["held"]["version"] == reply["version"] and _placements.size() > _latest.size():
		_forget_placements()


func fill(light: Light) -> void:
	var copied: Dictionary[int, bool] = {}
	for key: Vector3i in _stale:
		if key.z < _pages.size():
			if key.z not in copied:
				_pages[key.z] = _pages[key.z].duplicate()
				copied[key.z] = true
			Light.paste(_sum_of_styles(_tiles[key]), key, _pages[key.z])
	_stale.clear()
	light.pages = _pages.duplicate()
	light.tiles = _tiles.duplicate()
	light.users = _users
	light.missing_uv2 = _missing_uv2
	light.unusable_uv2 = _unusable_uv2
	for member: String in _news:
		light.set(member, _news[member])


func _forget_placements() -> void:
	var kept := _latest.duplicate()
	for object: Dictionary in _objects.values():
		kept[object["id"]] = true
	for id: String in _placements.keys():
		if id not in kept:
			_placements.erase(id)


func _take_layout(layout: Dictionary) -> void:
	for unwrap: Dictionary in layout["unwraps"]:
		_unwraps[unwrap["key"]] = unwrap
	for object: Dictionary in layout["objects"]:
		_objects[object["slot"]] = object
	for slot: int in _objects.keys():
		if slot >= layout["slots"] or "id" not in _objects[slot]:
			_objects.erase(slot)
	_resize(layout["pages"])
	_list_users()


func _resize(pages: Array) -> void:
	var size := Vector2i.ONE
	for page: Dictionary in pages:
		size = size.max(Vector2i(page["width"], page["height"]))
	if _pages.size() == pages.size() and (not pages or _pages[0].get_size() == size):
		return
	_pages.clear()
	for page: int in pages.size():
		_pages.append(Image.create_empty(size.x, size.y, false, Image.FORMAT_RGBAH))
	for key: Vector3i in _tiles:
		_stale[key] = true


func _list_users() -> void:
	var unwraps := {}
	var joined: Dictionary[Array, Unwrap] = {}
	_users = []
	_missing_uv2 = {}
	_unusable_uv2 = {}
	for object: Dictionary in _objects.values():
		if object.get("unwrap") == null:
			continue
		unwraps[object["unwrap"]] = _unwraps[object["unwrap"]]
		var placement: Placement = _placements.get(object["id"])
		if placement and object["places"] and "page" in object["places"][0]:
			var key := [object["unwrap"], placement.geometry]
			joined[key] = _joined[key] if key in _joined else Unwrap.new(unwraps[key[0]], placement.geometry)
			_joined[key] = joined[key]
			_add_users(placement, joined[key], object["places"])
	_unwraps = unwraps
	_joined = joined


## Meshes are rebuilt here, so that the main thread finds them ready.
func _add_users(placement: Placement, unwrap: Unwrap, places: Array) -> void:
	if placement.kind == Placement.Kind.MESH and not unwrap.keeps_uv2:
		if placement.geometry.has_uv2:
			_unusable_uv2[placement.node] = unwrap
		else:
			_missing_uv2[placement.node] = unwrap
			unwrap.surfaces()
		return
	for piece: int in places.size():
		if "page" not in places[piece]:
			continue
		var user := User.new()
		user.placement = placement
		user.unwrap = unwrap
		user.piece = piece
		user.page = places[piece]["page"]
		user.origin = Vector2(places[piece]["x"], places[piece]["y"])
		_users.append(user)
		if placement.kind != Placement.Kind.MESH:
			unwrap.surfaces(piece)


func _take_tile(tile: Dictionary) -> void:
	var key := Vector3i(tile["x"], tile["y"], tile["page"])
	var layers := (_tiles.get(key, {}) as Dictionary).duplicate()
	layers.erase(tile["layer"])
	if tile.get("halves"):
		var image := Image.create_from_data(Light.TILE, Light.TILE, false, Image.FORMAT_RGBAH, tile["halves"])
		layers[tile["layer"]] = image if tile["scale"] == 1 else _scaled(image, tile["scale"])
	_tiles[key] = layers
	if tile["layer"] < Light.DIRECTIONAL_LAYER:
		_stale[key] = true


static func _scaled(tile: Image, scale: float) -> Image:
	var colors := Light.colors_of(tile)
	for texel: int in colors.size():
		colors[texel] = (colors[texel] * scale).clamp(Color.BLACK, Color(LARGEST_HALF, LARGEST_HALF, LARGEST_HALF))
	return Light.tile_of(colors)


static func _sum_of_styles(layers: Dictionary) -> Image:
	var styles := layers.keys().filter(func(layer: int) -> bool: return layer < Light.DIRECTIONAL_LAYER)
	if styles.size() == 1:
		return layers[styles[0]]
	var sum := PackedColorArray()
	sum.resize(Light.TILE * Light.TILE)
	styles.sort()
	for style: int in styles:
		var colors := Light.colors_of(layers[style])
		for texel: int in sum.size():
			sum[texel] += colors[texel]
	return Light.tile_of(sum)
