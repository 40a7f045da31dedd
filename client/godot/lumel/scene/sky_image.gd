@tool
extends RefCounted
## A sky as Lumel's equirectangular image. The main thread gathers its source, and the link's thread paints it.

const Picture := preload("picture.gd")

const GRADIENT_WIDTH := 128
const LARGEST_WIDTH := 512
## A procedural sky's gradients have this exponent, divided by their curve.
const CURVE_EXPONENT := 0.6

## The turn from the baked scene's axes to the sky's own.
var turn := Basis()
## The sky's colour is `scale` times the sum of the gradient and the tinted panorama, and its radiance is `ambient` plus
## `share` times that.
var scale := 1.0
var ambient := Color.BLACK
var share := 1.0
## The Compatibility renderer works out a sky's colour in sRGB, and holds it between 0 and 1.
var is_srgb: bool = ProjectSettings.get_setting("rendering/renderer/rendering_method") == "gl_compatibility"
var panorama: Image
var panorama_tint := Color.WHITE

var _upper := []  # The colour at the pole, the one at the horizon, and the exponent.
var _lower := []
var _fields := {}


## Leaves out the discs of the suns, whose light is baked already. A cover shows only above the horizon.
func take_gradient(material: ProceduralSkyMaterial) -> void:
	var up := material.sky_energy_multiplier
	var down := material.ground_energy_multiplier
	_upper = [_color(material.sky_top_color * up), _color(material.sky_horizon_color * up),
			CURVE_EXPONENT / material.sky_curve]
	_lower = [_color(material.ground_bottom_color * down), _color(material.ground_horizon_color * down),
			CURVE_EXPONENT / material.ground_curve]
	panorama_tint = _color(material.sky_cover_modulate) * material.sky_cover_modulate.a * up
	scale *= material.energy_multiplier


## The fields of `image.set`.
func fields() -> Dictionary:
	if _fields:
		return _fields
	var source := Picture.shrunk(panorama, LARGEST_WIDTH) if panorama else null
	var width := maxi(source.get_width(), GRADIENT_WIDTH) if source else GRADIENT_WIDTH
	var image := Image.create_empty(width, width >> 1, false, Image.FORMAT_RGBF)
	for y: int in image.get_height():
		var polar := PI * (y + 0.5) / image.get_height()
		for x: int in width:
			var around := TAU * (x + 0.5) / width - PI
			var direction := turn * Vector3(sin(polar) * cos(around), cos(polar), sin(polar) * sin(around))
			var color := _color_towards(direction, source) * scale
			image.set_pixel(x, y, (ambient + (color.clamp().srgb_to_linear() if is_srgb else color) * share) / PI)
	_fields = Picture.linear_fields(image)
	return _fields


func _color(srgb: Color) -> Color:
	return srgb if is_srgb else srgb.srgb_to_linear()


func _color_towards(direction: Vector3, source: Image) -> Color:
	var color := Color.BLACK
	if _upper:
		var gradient := _upper if direction.y >= 0 else _lower
		color = (gradient[0] as Color).lerp(gradient[1], maxf(1 - absf(direction.y), 0) ** gradient[2])
	if source and (direction.y >= 0 or not _upper):
		var x := posmod(floori(atan2(direction.x, -direction.z) / TAU * source.get_width()), source.get_width())
		var y := mini(floori(acos(direction.y) / PI * source.get_height()), source.get_height() - 1)
		var pixel := source.get_pixel(x, y) if is_srgb else Picture.linear_pixel(source, x, y)
		color += pixel * panorama_tint * (pixel.a if _upper else 1.0)
	return color
