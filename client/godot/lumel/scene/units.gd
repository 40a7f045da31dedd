@tool
extends RefCounted
## Godot's brightnesses as Lumel's.
##
## Godot shades a surface as albedo × texel, where Lumel's texel is irradiance, to be multiplied by albedo / π. Every
## source is therefore sent times exposure / π, and the daemon's texels and probes are Godot's as they arrive.

const METADATA_PREFIX := "lumel_"
## The product of squared aperture, shutter speed and 100 / ISO gives the brightest luminance when multiplied by this.
const SATURATION := 1.2
## The exposure of CameraAttributesPractical is its sensitivity over this.
const PRACTICAL_SATURATION := 3072007.0

var is_physical: bool = ProjectSettings.get_setting("rendering/lights_and_shadows/use_physical_light_units")
var attributes: CameraAttributes
var exposure := 1.0


func _init(camera_attributes: CameraAttributes) -> void:
	attributes = camera_attributes
	if not attributes:
		return
	exposure = attributes.exposure_multiplier
	if is_physical and attributes is CameraAttributesPhysical:
		var camera := attributes as CameraAttributesPhysical
		var stops := camera.exposure_aperture ** 2 * camera.exposure_shutter_speed * 100 / camera.exposure_sensitivity
		exposure /= SATURATION * stops
	elif is_physical:
		exposure *= attributes.exposure_sensitivity / PRACTICAL_SATURATION


## The protocol's fields that are given as metadata, such as `style` from `lumel_style`.
static func custom_fields(object: Object) -> Dictionary:
	var fields := {}
	for name: StringName in object.get_meta_list():
		if name.begins_with(METADATA_PREFIX):
			fields[name.trim_prefix(METADATA_PREFIX)] = object.get_meta(name)
	return fields


## The factor from a radiance in Godot to the one that is sent.
func radiance_scale() -> float:
	return exposure / PI


func light_color(light: Light3D) -> Color:
	var color := light.light_color.srgb_to_linear()
	return color * light.get_correlated_color().srgb_to_linear() if is_physical else color


## Without physical units, a light of energy 1 gives a surface that faces it an irradiance of π.
func light_intensity(light: Light3D) -> float:
	var intensity := PI
	if is_physical:
		intensity = light.get_param(Light3D.PARAM_INTENSITY)
		if light is not DirectionalLight3D:
			intensity /= PI if light is SpotLight3D else 4 * PI
	return maxf(light.light_energy, 0) * intensity * radiance_scale()


func emission_scale(material: BaseMaterial3D) -> float:
	var nits := material.emission_intensity if is_physical else 1.0
	return material.emission_energy_multiplier * nits * radiance_scale()
