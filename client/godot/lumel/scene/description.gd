@tool
extends RefCounted
## The scene at one moment. The main thread makes it, and the link's thread turns it into the protocol's items.

const Entry := preload("entry.gd")
const Occluders := preload("occluders.gd")
const Picture := preload("picture.gd")
const Placement := preload("placement.gd")
const Self := preload("description.gd")

## Probes reach this far above the geometry, in metres, for what walks and jumps on top of it.
const HEADROOM := 2.0

## By the instance id of each node.
var entries: Dictionary[int, Entry]
## Probes along the longest side of the scene.
var probe_count: int
var exposure: float
## The id of the light that has the shadow mask, or empty.
var masked_sun: String

var _items := {}


func placements() -> Array[Placement]:
	var all: Array[Placement] = []
	for entry: Entry in entries.values():
		all.append_array(entry.placements)
	return all


## `earlier` is the description that was turned into items before this one, or null.
func items(earlier: Self) -> Dictionary:
	var all := placements()
	for entry: Entry in entries.values():
		_items.merge(entry.items, true)
		for picture: Picture in entry.pictures:
			_items["image/" + picture.id] = picture.fields()
		if entry.sky:
			_items["image/sky"] = entry.sky.fields()
	for placement: Placement in all:
		_items["mesh/" + placement.mesh_id()] = placement.geometry.fields(placement.tints)
		_items["object/" + placement.id] = placement.fields()
	var changed := _bounds_not_in(earlier) + (earlier._bounds_not_in(self) if earlier else [])
	var occluders: Dictionary[Array, Occluders] = {}
	for node: int in entries:
		var lamp := entries[node].lamp
		if lamp:
			var before: Entry = earlier.entries.get(node) if earlier else null
			_items["light/" + lamp.id] = lamp.fields(all, before.lamp if before else null, changed, occluders)
	return _items


## The items of the scene that bakes the probes. Call `items` first.
func probe_items() -> Dictionary:
	var bounds := probe_bounds()
	if not bounds.has_volume():
		return {}
	var probed := _items.duplicate()
	for placement: Placement in placements():
		probed["object/" + placement.id] = placement.fields().merged({"lightmapped": false}, true)
	probed["settings/"] = (_items["settings/"] as Dictionary).merged({"indirect_only": true, "outputs": []}, true)
	var counts := Vector3i((bounds.size / bounds.get_longest_axis_size() * probe_count).round()).maxi(2)
	probed["grid/probes"] = {"position": bounds.get_center(), "size": bounds.size, "counts": counts,
			"placement": "centres"}
	return probed


func probe_bounds() -> AABB:
	var all := placements()
	if not all:
		return AABB()
	var bounds := all[0].bounds()
	for entry: Entry in entries.values():
		for placement: Placement in entry.placements:
			bounds = bounds.merge(placement.bounds())
		for point: Vector3 in entry.probe_points:
			bounds = bounds.expand(point)
	bounds.size.y = maxf(bounds.size.y, HEADROOM)
	var missing := (Vector3(HEADROOM, 0, HEADROOM) - bounds.size).maxf(0)
	return AABB(bounds.position - missing / 2, bounds.size + missing)


## The bounds of the placements that another description lacks.
func _bounds_not_in(other: Self) -> Array:
	var bounds := []
	for node: int in entries:
		if not other or other.entries.get(node) != entries[node]:
			for placement: Placement in entries[node].placements:
				bounds.append(placement.bounds())
	return bounds
