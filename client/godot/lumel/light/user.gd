@tool
extends RefCounted
## A user of the light map, as Godot calls it: one piece of an object, and the place of its light.

const Placement := preload("../scene/placement.gd")
const Unwrap := preload("unwrap.gd")

var placement: Placement
var unwrap: Unwrap
var piece: int
var page: int
## The piece's top left corner on its page, in texels.
var origin: Vector2


## What UV2 is scaled and moved by, for pages of a size.
func rectangle(page_size: Vector2) -> Rect2:
	var texels := unwrap.from_uv2 if placement.kind == Placement.Kind.MESH else Rect2(Vector2.ZERO, unwrap.sizes[piece])
	return Rect2((origin + texels.position) / page_size, texels.size / page_size)
