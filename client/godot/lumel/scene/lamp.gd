@tool
extends RefCounted
## An omni or spot light, as a Lumel light with a profile.
##
## Godot's light falls off as (1 - (d / range)⁴)² / d^attenuation, and Lumel's as (1 - (d / range)⁴) / d². A ray's
## direct light lands only on the first opaque surface, so the profile holds, for each direction, the ratio of the two
## at the distance of that surface. It also holds a spot's cone.

const Occluders := preload("occluders.gd")
const Placement := preload("placement.gd")
const Self := preload("lamp.gd")

## Rows from the axis to the edge of the beam. Direct light needs many, and a bounce few.
const DIRECT_ROWS := 72
const BOUNCE_ROWS := 24
const MOST_ROWS := 1440
## In metres. A ray starts this far from the light, and counts as meeting a box that it ends this near.
const MARGIN := 0.001
const NO_HIT := -1.0
## In metres. Surfaces this near on every side are a bulb or a housing, and no room.
const HOUSING_RADIUS := 0.5

var id: String
var transform: Transform3D
var reach: float
var attenuation: float
var cone := PI
var cone_attenuation := 0.0
## The fields of `light.set` that do not depend on what is around the light.
var options := {}
## Whether a small mesh around the light stops all of it. It is known once `fields` has been called.
var is_shut_in := false

var _profile := {}
var _ray_ends := PackedVector3Array()  # Of the rays that the profile was measured with.


func signature() -> Array:
	return [id, transform, reach, attenuation, cone, cone_attenuation, options]


## `earlier` is this light's last state, or null, and `changed` has the bounds of all that has changed since.
## `shared` holds Occluders by their placements, for the lights that reach the same ones.
func fields(placements: Array[Placement], earlier: Self, changed: Array,
		shared: Dictionary[Array, Occluders]) -> Dictionary:
	if earlier and earlier._beam_inputs() == _beam_inputs() and not changed.any(earlier._shines_into):
		_profile = earlier._profile
		_ray_ends = earlier._ray_ends
		is_shut_in = earlier.is_shut_in
	else:
		var box := _box()
		var near := placements.filter(func(placement: Placement) -> bool: return box.intersects(placement.bounds()))
		if near not in shared:
			shared[near] = Occluders.new(near)
		_ray_ends = PackedVector3Array()
		_profile = _make_profile(shared[near])
		is_shut_in = _has_housing(shared[near])
	return options.merged({
		"type": "ies",
		"position": transform.origin,
		"rotation": transform.basis.get_rotation_quaternion(),
		"range": reach,
		"profile": _profile,
	})


func _box() -> AABB:
	return AABB(transform.origin, Vector3.ZERO).grow(reach)


func _shines_into(bounds: AABB) -> bool:
	var box := bounds.grow(MARGIN)
	if box.intersects(_box()):
		for end: Vector3 in _ray_ends:
			if box.intersects_segment(transform.origin, end) != null:
				return true
	return false


func _beam_inputs() -> Array:
	return [transform, reach, attenuation, cone, cone_attenuation, options["mode"]]


func _make_profile(occluders: Occluders) -> Dictionary:
	var beam_rows := DIRECT_ROWS if options["mode"] == "baked" else BOUNCE_ROWS
	var columns := 2 * beam_rows
	var steps := mini(ceili(beam_rows * PI / cone), MOST_ROWS)
	var lit_rows := mini(ceili(steps * cone / PI), steps) + 1
	var ratios := PackedFloat32Array()
	for row: int in lit_rows:
		var polar := PI * row / steps
		for column: int in columns:
			var around := TAU * column / columns
			var direction := Vector3(sin(polar) * cos(around), sin(polar) * sin(around), -cos(polar))
			ratios.append(_ratio_along(occluders, direction))

	var candela := PackedFloat32Array()
	candela.resize((steps + 1) * columns)
	for row: int in lit_rows:
		var beam := _beam(PI * row / steps)
		for column: int in columns:
			candela[row * columns + column] = beam * _filled(ratios, columns, row, column)
	return {"rows": steps + 1, "columns": columns, "candela": candela.to_byte_array()}


## A spot may stand close to the wall that it lights, so one more ray looks behind it.
func _has_housing(occluders: Occluders) -> bool:
	var radius := minf(HOUSING_RADIUS, reach - MARGIN)
	for end: Vector3 in _ray_ends:
		if transform.origin.distance_to(end) >= radius:
			return false
	_ratio_along(occluders, Vector3.BACK)
	return transform.origin.distance_to(_ray_ends[-1]) < radius


func _ratio_along(occluders: Occluders, direction: Vector3) -> float:
	var end := transform * (direction * reach)
	_ray_ends.append(occluders.stop(transform * (direction * MARGIN), end))
	return NO_HIT if _ray_ends[-1] == end else _ratio_at(transform.origin.distance_to(_ray_ends[-1]))


func _ratio_at(distance: float) -> float:
	return distance ** (2 - attenuation) * maxf(1 - (distance / reach) ** 4, 0)


## A direction that meets nothing continues its neighbours, so that the outline of a surface is lit like the rest.
func _filled(ratios: PackedFloat32Array, columns: int, row: int, column: int) -> float:
	if ratios[row * columns + column] != NO_HIT:
		return ratios[row * columns + column]
	var sum := 0.0
	var count := 0
	for near_row: int in range(maxi(row - 1, 0), row + 2):
		for near_column: int in range(column - 1, column + 2):
			var index := near_row * columns + posmod(near_column, columns)
			if index < ratios.size() and ratios[index] != NO_HIT:
				sum += ratios[index]
				count += 1
	return sum / count if count else _ratio_at(reach / 2)


func _beam(polar: float) -> float:
	if cone_attenuation <= 0:
		return 1
	return 1 - minf((1 - cos(polar)) / (1 - cos(cone)), 1) ** (1 / cone_attenuation)
