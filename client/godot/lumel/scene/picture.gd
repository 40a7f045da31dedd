@tool
extends RefCounted
## A texture's pixels. The main thread takes them from the renderer, and the link's thread converts them.

const LARGEST_SIDE := 512

var id: String

var _source: Image
var _side: int
var _addend: Color
var _fields := {}


## `addend` is a linear colour that is added to every pixel.
func _init(name: String, source: Image, side := LARGEST_SIDE, addend := Color.BLACK) -> void:
	id = name
	_source = source
	_side = side
	_addend = addend


## A copy that `get_pixel` can read, averaged down until no side exceeds `side`.
static func shrunk(source: Image, side: int) -> Image:
	var image := source.duplicate() as Image
	image.decompress()
	image.clear_mipmaps()
	image.convert(Image.FORMAT_RGBAF if is_linear(image) else Image.FORMAT_RGBA8)
	while maxi(image.get_width(), image.get_height()) > side:
		image.resize(maxi(image.get_width() >> 1, 1), maxi(image.get_height() >> 1, 1))
	return image


## Godot takes images of floats as linear, and those of bytes as sRGB.
static func is_linear(image: Image) -> bool:
	return image.get_format() >= Image.FORMAT_RF and image.get_format() <= Image.FORMAT_RGBE9995


static func linear_pixel(image: Image, x: int, y: int) -> Color:
	return image.get_pixel(x, y) if is_linear(image) else image.get_pixel(x, y).srgb_to_linear()


static func linear_fields(image: Image) -> Dictionary:
	image.convert(Image.FORMAT_RGBF)
	return {"width": image.get_width(), "height": image.get_height(), "format": "linear", "pixels": image.get_data()}


## The fields of `image.set`.
func fields() -> Dictionary:
	if _fields:
		return _fields
	var image := shrunk(_source, _side)
	_source = null
	if _addend == Color.BLACK and not is_linear(image):
		_fields = {"width": image.get_width(), "height": image.get_height(), "pixels": image.get_data()}
		return _fields
	var sum := Image.create_empty(image.get_width(), image.get_height(), false, Image.FORMAT_RGBF)
	for y: int in image.get_height():
		for x: int in image.get_width():
			sum.set_pixel(x, y, linear_pixel(image, x, y) + _addend)
	_fields = linear_fields(sum)
	return _fields
