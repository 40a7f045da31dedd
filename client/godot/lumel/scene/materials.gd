@tool
extends RefCounted
## Godot's materials as the protocol's.

const Assets := preload("assets.gd")
const Entry := preload("entry.gd")
const Geometry := preload("geometry.gd")
const Picture := preload("picture.gd")
const Placement := preload("placement.gd")
const Units := preload("units.gd")

## The names under which shaders, those converted from a standard material among them, usually take their colour.
const SHADER_COLORS: Array[StringName] = [&"albedo", &"albedo_color"]
const SHADER_TEXTURES: Array[StringName] = [&"texture_albedo", &"albedo_texture"]

var _assets: Assets
var _units: Units
var _entry: Entry


## Materials, their images and their warnings go into `entry`.
func _init(assets: Assets, units: Units, entry: Entry) -> void:
	_assets = assets
	_units = units
	_entry = entry


## Gives the placement's next surface a material, which may be null.
func assign(placement: Placement, material: Material) -> void:
	var fields := {}
	var tint := Geometry.Tint.NONE
	if material is BaseMaterial3D:
		var standard := material as BaseMaterial3D
		fields = _standard(standard)
		if standard.cull_mode == BaseMaterial3D.CULL_FRONT:
			_entry.warnings.append("its Cull Mode hides the side that a light map lights; use Flip Faces instead")
		if standard.vertex_color_use_as_albedo:
			tint = Geometry.Tint.SRGB if standard.vertex_color_is_srgb else Geometry.Tint.LINEAR
	elif material is ShaderMaterial:
		fields = _guessed(material)
	if material:
		fields.merge(Units.custom_fields(material), true)
		_entry.items["material/" + _assets.id_of(material)] = fields
		placement.materials.append(_assets.id_of(material))
	else:
		placement.materials.append(null)
	placement.tints.append(tint)
	placement.is_opaque.append(fields.get("alpha_mode", "opaque") == "opaque" and not fields.get("transmission"))


func _standard(material: BaseMaterial3D) -> Dictionary:
	var diffuse_share := 1.0 if material.metallic_texture else 1 - material.metallic
	var fields := {
		"albedo": (material.albedo_color.srgb_to_linear() * diffuse_share).clamp(),
		"alpha": clampf(material.albedo_color.a, 0, 1),
		"double_sided": material.cull_mode != BaseMaterial3D.CULL_BACK,
	}
	_add_texture(fields, "albedo_texture", material.albedo_texture, material)
	if material.blend_mode == BaseMaterial3D.BLEND_MODE_ADD:
		fields.merge({"alpha_mode": "blend", "alpha": 0.0}, true)
	elif material.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_SCISSOR:
		fields.merge({"alpha_mode": "mask", "alpha_cutoff": material.alpha_scissor_threshold})
	elif material.transparency != BaseMaterial3D.TRANSPARENCY_DISABLED:
		fields["alpha_mode"] = "blend"
	if material.emission_enabled:
		_add_emission(fields, material)
	return fields


## Godot adds the emission's texture to its colour, or multiplies them. A missing texture counts as black.
func _add_emission(fields: Dictionary, material: BaseMaterial3D) -> void:
	var color := Color(material.emission.srgb_to_linear(), 1)
	var is_sum := material.emission_operator == BaseMaterial3D.EMISSION_OP_ADD
	var scale := _units.emission_scale(material)
	if _add_texture(fields, "emission_texture", material.emission_texture, material, color if is_sum else Color.BLACK):
		fields["emission"] = (Color.WHITE if is_sum else color) * scale
		if material.emission_on_uv2:
			fields["emission_texture"] = {"image": fields["emission_texture"]["image"], "uv_set": 1}
	elif is_sum:
		fields["emission"] = color * scale


## A triplanar texture follows no UVs, so it is sent as its mean colour.
func _add_texture(fields: Dictionary, field: String, texture: Texture2D, standard: BaseMaterial3D,
		addend := Color.BLACK) -> bool:
	if not texture:
		return false
	var picture := _assets.picture(texture, 1 if standard and standard.uv1_triplanar else Picture.LARGEST_SIDE, addend)
	if not picture:
		_entry.warnings.append("a texture of its material has no pixels that can be read, and is left out")
		return false
	_entry.pictures.append(picture)
	fields[field] = {"image": picture.id}
	if standard:
		var wrapping := "repeat" if standard.texture_repeat else "clamp"
		(fields[field] as Dictionary).merge({
			"scale": Vector2(standard.uv1_scale.x, standard.uv1_scale.y),
			"offset": Vector2(standard.uv1_offset.x, standard.uv1_offset.y),
			"wrap_s": wrapping,
			"wrap_t": wrapping,
		})
	return true


func _guessed(material: ShaderMaterial) -> Dictionary:
	var fields := {}
	for name: StringName in SHADER_TEXTURES:
		if _add_texture(fields, "albedo_texture", material.get_shader_parameter(name) as Texture2D, null):
			fields["albedo"] = Color.WHITE
	for name: StringName in SHADER_COLORS:
		if material.get_shader_parameter(name) is Color:
			fields["albedo"] = (material.get_shader_parameter(name) as Color).srgb_to_linear().clamp()
	if not fields and not material.has_meta(&"lumel_albedo"):
		_entry.warnings.append("its ShaderMaterial counts as grey; give the material the metadata lumel_albedo")
	return fields
