@tool
extends RefCounted
## All that one node adds to the baked scene. It never changes once it has been published.

const Lamp := preload("lamp.gd")
const Picture := preload("picture.gd")
const Placement := preload("placement.gd")
const SkyImage := preload("sky_image.gd")

## Items that need no more work, keyed as in resident.gd.
var items := {}
var pictures: Array[Picture] = []
var placements: Array[Placement] = []
var lamp: Lamp
var sky: SkyImage
## The positions that the probes must reach.
var probe_points: Array[Vector3] = []
var warnings: Array[String] = []


## It is equal for two entries exactly if they describe the same.
func signature() -> Array:
	var placed := placements.map(func(placement: Placement) -> Array: return placement.signature())
	return [items, pictures, placed, lamp.signature() if lamp else [], sky, probe_points, warnings]
