@tool
extends RefCounted
## Writes the files of a bake: the same kinds as Godot's own baker writes, and one more if there are styles.
##
## Each file is first written under a hidden name. Only when all are whole do they replace those of the earlier bake.

const BakedPage := preload("../light/baked_page.gd")
const Light := preload("../light/light.gd")

const IMPORTER := "2d_array_texture"
const LARGEST_IMAGE_SIDE := 16384
const VRAM_UNCOMPRESSED := 3

## Why a file could not be written, or empty.
var failure := ""
var light_maps: Array[String] = []
var shadow_masks: Array[String] = []

var _path: String
var _drafts: Dictionary[String, String] = {}  # By the path that each will have.
var _slices: Dictionary[String, Vector2i] = {}  # The columns and rows of layers in each image.


## `path` is that of the LightmapGIData.
func _init(path: String) -> void:
	_path = path


## This is the slow part, and may run on any thread.
func draft_images(light: Light, is_directional: bool, mask_channel: int) -> void:
	var pages: Array[BakedPage] = []
	var styled_tiles := {}
	for page: int in light.pages.size():
		pages.append(BakedPage.new(light, page, is_directional, mask_channel))
		styled_tiles.merge(pages[-1].styled_tiles)
	@warning_ignore("integer_division")
	var pages_a_file := LARGEST_IMAGE_SIDE / light.page_size().y
	for first: int in range(0, pages.size(), pages_a_file):
		var stem := _path.get_basename() + ("_%d" % light_maps.size() if first else "")
		var part := pages.slice(first, first + pages_a_file)
		light_maps.append(_draft_image(stem + ".exr", part.map(func(page: BakedPage) -> Array: return page.layers)))
		if mask_channel >= 0:
			var masks := part.map(func(page: BakedPage) -> Array: return [page.shadow_mask])
			shadow_masks.append(_draft_image(stem + "_shadow.png", masks))
	if styled_tiles or light.styled_probes:
		var styles := Resource.new()
		styles.set_meta(&"tiles", styled_tiles)
		styles.set_meta(&"probes", light.styled_probes)
		_draft_resource(_styles_path(), styles)


## Godot keeps a LightmapGIData's probes in the renderer, and with --headless there is none. A MissingResource that
## names that class is saved as one, whatever the renderer. The textures are placeholders, of which only the path is
## saved.
func draft_data(properties: Dictionary) -> void:
	var data := MissingResource.new()
	data.original_class = "LightmapGIData"
	data.recording_properties = true
	data.set(&"lightmap_textures", light_maps.map(_placeholder))
	if shadow_masks:
		data.set(&"shadowmask_textures", shadow_masks.map(_placeholder))
	for property: String in properties:
		data.set(property, properties[property])
	data.recording_properties = false
	_draft_resource(_path, data)


## Puts the drafts in their places and imports them or, after a failure, deletes them.
func finish() -> void:
	var uid := ResourceLoader.get_resource_uid(_path) if FileAccess.file_exists(_path) else ResourceUID.INVALID_ID
	for path: String in _drafts:
		if not failure and FileAccess.file_exists(path) and not _is_from_bake(path):
			failure = "%s is not from a bake, so it is not replaced. Rename it or the scene." % path
	if not failure:
		for path: String in _slices:
			_check(_write_import_options(path), path + ".import")
	for path: String in _drafts:
		if failure:
			DirAccess.remove_absolute(_drafts[path])
		else:
			_check(DirAccess.rename_absolute(_drafts[path], path), path)
	if failure:
		return
	if _styles_path() not in _drafts and _is_from_bake(_styles_path()):
		DirAccess.remove_absolute(_styles_path())
	ResourceSaver.set_uid(_path, uid if uid != ResourceUID.INVALID_ID else ResourceUID.create_id())
	var files := EditorInterface.get_resource_filesystem()
	for path: String in _drafts.merged({_styles_path(): ""}):
		files.update_file(path)
	files.reimport_files(light_maps + shadow_masks)


func _styles_path() -> String:
	return _path.get_basename() + "_styles.res"


## A file of the user's, such as a panorama, may have the scene's name too.
func _is_from_bake(path: String) -> bool:
	if path == _styles_path():
		var styles := load(path) if FileAccess.file_exists(path) else null
		return styles != null and styles.has_meta(&"tiles") and styles.has_meta(&"probes")
	return path == _path or _import_options(path).get_value("remap", "importer", "") == IMPORTER


static func _import_options(path: String) -> ConfigFile:
	var options := ConfigFile.new()
	if FileAccess.file_exists(path + ".import"):
		options.load(path + ".import")
	return options


static func _placeholder(path: String) -> Resource:
	var texture := CompressedTexture2DArray.new()
	texture.set_path_cache(path)
	return texture


func _draft_path(path: String, extension: String) -> String:
	_drafts[path] = path.get_base_dir().path_join(".%s.draft.%s" % [path.get_file(), extension])
	return _drafts[path]


func _draft_resource(path: String, resource: Resource) -> void:
	_check(ResourceSaver.save(resource, _draft_path(path, "res")), path)


## `rows` has the layers of each page, which are laid side by side.
func _draft_image(path: String, rows: Array) -> String:
	var size := (rows[0][0] as Image).get_size()
	_slices[path] = Vector2i(len(rows[0]), rows.size())
	var sheet := Image.create_empty(size.x * _slices[path].x, size.y * rows.size(), false, Image.FORMAT_RGBAH)
	for row: int in rows.size():
		for column: int in _slices[path].x:
			sheet.blit_rect(rows[row][column], Rect2i(Vector2i.ZERO, size), Vector2i(column, row) * size)
	var is_mask := path.ends_with(".png")
	sheet.convert(Image.FORMAT_RGB8 if is_mask else Image.FORMAT_RGBH)
	var bytes := sheet.save_png_to_buffer() if is_mask else sheet.save_exr_to_buffer()
	var file := FileAccess.open(_draft_path(path, path.get_extension()), FileAccess.WRITE)
	if file:
		file.store_buffer(bytes)
		file.close()
		_check(OK if bytes and FileAccess.get_size(_drafts[path]) == bytes.size() else ERR_FILE_CANT_WRITE, path)
	else:
		_check(FileAccess.get_open_error(), path)
	return path


## A compression that the user has chosen is kept.
func _write_import_options(path: String) -> Error:
	var options := _import_options(path)
	if options.get_value("remap", "importer", "") != IMPORTER:
		options.clear()
		options.set_value("remap", "importer", IMPORTER)
		options.set_value("remap", "type", "CompressedTexture2DArray")
		options.set_value("params", "compress/mode", VRAM_UNCOMPRESSED)
		options.set_value("params", "compress/channel_pack", 1)
	options.set_value("params", "mipmaps/generate", false)
	options.set_value("params", "slices/horizontal", _slices[path].x)
	options.set_value("params", "slices/vertical", _slices[path].y)
	return options.save(path + ".import")


func _check(error: Error, path: String) -> void:
	if error != OK and not failure:
		failure = "Cannot write %s: %s." % [path, error_string(error).to_lower()]
