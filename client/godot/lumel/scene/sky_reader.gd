@tool
extends RefCounted
## Reads the light that a LightmapGI's environment mode names. Procedural and panorama skies are evaluated without the
## renderer, so they bake the same with --headless. Any other sky is a shader, which only the renderer can run.

const Assets := preload("assets.gd")
const Entry := preload("entry.gd")
const SkyImage := preload("sky_image.gd")
const Units := preload("units.gd")

const RENDERED_SIZE := Vector2i(256, 128)

## Why the sky could not be read, or empty.
var problem := ""

var _assets: Assets
var _image: SkyImage
var _inputs := []  # All that the image was made from.


func _init(assets: Assets) -> void:
	_assets = assets


func read(entry: Entry, gi: LightmapGI, environment: Environment, suns: Array[Node], units: Units) -> void:
	problem = ""
	entry.items["environment/"] = {}
	match gi.environment_mode:
		LightmapGI.ENVIRONMENT_MODE_CUSTOM_COLOR:
			_set_color(entry, gi.environment_custom_color * gi.environment_custom_energy * units.radiance_scale())
		LightmapGI.ENVIRONMENT_MODE_CUSTOM_SKY when gi.environment_custom_sky:
			_set_sky(entry, gi, gi.environment_custom_sky, _new_image(gi, gi.environment_custom_energy, units), suns,
					units)
		LightmapGI.ENVIRONMENT_MODE_SCENE when environment:
			_read_environment(entry, gi, environment, suns, units)


func _read_environment(entry: Entry, gi: LightmapGI, environment: Environment, suns: Array[Node], units: Units) -> void:
	var energy := environment.background_energy_multiplier
	var ambient := environment.ambient_light_color.srgb_to_linear() * environment.ambient_light_energy
	var source := environment.ambient_light_source
	var uses_sky := source == Environment.AMBIENT_SOURCE_SKY or environment.background_mode == Environment.BG_SKY
	if source == Environment.AMBIENT_SOURCE_COLOR:
		_set_color(entry, ambient / PI)
	elif environment.sky and uses_sky:
		var image := _new_image(gi, energy * (environment.background_intensity if units.is_physical else 1.0), units)
		image.turn = Basis.from_euler(environment.sky_rotation).inverse() * image.turn
		image.ambient = ambient * (1 - environment.ambient_light_sky_contribution)
		# Godot draws the sky times its energy, and lights surfaces with what it drew times that energy again.
		image.share = environment.ambient_light_sky_contribution * energy
		_set_sky(entry, gi, environment.sky, image, suns, units)
	elif environment.background_mode == Environment.BG_COLOR:
		_set_color(entry, environment.background_color.srgb_to_linear() * energy / PI)
	elif environment.background_mode == Environment.BG_CLEAR_COLOR:
		var clear: Color = ProjectSettings.get_setting("rendering/environment/defaults/default_clear_color")
		_set_color(entry, clear.srgb_to_linear() * energy / PI)


static func _set_color(entry: Entry, radiance: Color) -> void:
	entry.items["environment/"] = {"color": radiance}


static func _new_image(gi: LightmapGI, energy: float, units: Units) -> SkyImage:
	var image := SkyImage.new()
	image.turn = Basis(gi.global_basis.get_rotation_quaternion())
	image.scale = energy * units.exposure
	return image


func _set_sky(entry: Entry, gi: LightmapGI, sky: Sky, image: SkyImage, suns: Array[Node], units: Units) -> void:
	var material := sky.sky_material
	if not material:
		return
	var inputs := [image.turn, image.ambient, image.share, image.scale, _stored_values(material)]
	if material is ProceduralSkyMaterial:
		image.take_gradient(material)
		image.panorama = _pixels((material as ProceduralSkyMaterial).sky_cover)
	elif material is PanoramaSkyMaterial:
		image.scale *= (material as PanoramaSkyMaterial).energy_multiplier
		image.panorama = _pixels((material as PanoramaSkyMaterial).panorama)
	elif DisplayServer.get_name() == "headless":
		problem = "Only the renderer can evaluate a %s. Run Godot without --headless." % material.get_class()
		return
	else:
		inputs.append_array([suns.map(_stored_values), suns.map(func(sun: Node3D) -> Basis: return sun.global_basis)])
	inputs.append(image.panorama)
	if inputs != _inputs:
		if material is not ProceduralSkyMaterial and material is not PanoramaSkyMaterial:
			_render(image, gi, material, suns, units)
		_inputs = inputs
		_image = image
	entry.sky = _image
	entry.items["environment/"] = {"image": "sky"}


func _pixels(texture: Texture2D) -> Image:
	return _assets.image(texture) if texture else null


static func _stored_values(object: Object) -> Array:
	var values := []
	for property: Dictionary in object.get_property_list():
		if property["usage"] & PROPERTY_USAGE_STORAGE:
			var value: Variant = object.get(property["name"])
			values.append([value, (value as Shader).code] if value is Shader else value)
	return values


## Has the renderer draw the sky in a world of its own. The result is exposed and scaled as the scene's sky is.
static func _render(image: SkyImage, parent: Node, material: Material, suns: Array[Node], units: Units) -> void:
	var sky := Sky.new()
	sky.sky_material = material
	sky.radiance_size = Sky.RADIANCE_SIZE_64
	sky.process_mode = Sky.PROCESS_MODE_INCREMENTAL
	var camera := Camera3D.new()
	camera.attributes = units.attributes
	camera.environment = Environment.new()
	camera.environment.background_mode = Environment.BG_SKY
	camera.environment.sky = sky
	camera.environment.background_energy_multiplier = image.scale / units.exposure
	if units.is_physical:
		camera.environment.background_intensity = 1
	var viewport := SubViewport.new()
	viewport.size = Vector2i(8, 8)
	viewport.own_world_3d = true
	viewport.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	viewport.add_child(camera)
	for sun: DirectionalLight3D in suns:
		var copy := DirectionalLight3D.new()
		copy.basis = sun.global_basis
		copy.light_color = sun.light_color
		copy.sky_mode = sun.sky_mode
		for parameter: Light3D.Param in [Light3D.PARAM_ENERGY, Light3D.PARAM_INTENSITY]:
			copy.set_param(parameter, sun.get_param(parameter))
		viewport.add_child(copy)
	parent.add_child(viewport, false, Node.INTERNAL_MODE_BACK)
	for node: Node3D in viewport.get_children():
		node.force_update_transform()
	RenderingServer.force_draw(false)
	image.panorama = RenderingServer.sky_bake_panorama(sky.get_rid(), 1, false, RENDERED_SIZE)
	viewport.free()
	if image.panorama:
		image.panorama.flip_x()
	# The Mobile renderer stores radiance at half its value.
	image.scale = 2 if RenderingServer.get_current_rendering_method() == "mobile" else 1
	image.is_srgb = false
