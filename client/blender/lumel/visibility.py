"""What Cycles would leave out of a render, and what its ray visibility switches become in Lumel."""
from collections.abc import Iterator
from typing import Any, NamedTuple

# An emitter that casts no shadow stops this share of the light, and glows as much brighter as it is thinner.
VEIL_ALPHA = 0.02


class Rays(NamedTuple):
    """Whether bounced light and shadow rays meet an object."""
    diffuse: bool
    shadow: bool


def rays_of(instance: Any) -> Rays:
    """An instance is seen only by the rays that see its instancer too."""
    items = [instance.object, instance.parent] if instance.is_instance else [instance.object]
    return Rays(all(item.visible_diffuse for item in items), all(item.visible_shadow for item in items))


def stand_in(fields: dict[str, Any], rays: Rays) -> tuple[str, dict[str, Any]]:
    """A suffix for its id, and the material that acts as `fields` would on an object with that visibility.
    Lumel's rays are all alike, so the direct light is matched and the object's own bounce is lost."""
    if rays.diffuse == rays.shadow:
        return "", fields
    if rays.shadow:
        is_clear = fields.get("transmission", 0) > 0  # Its albedo tints the shadow.
        black = [0, 0, 0]
        return " (shadow only)", fields | {"emission": black} | ({} if is_clear else {"albedo": black})
    alpha = fields.get("alpha", 1) * VEIL_ALPHA
    return " (no shadow)", fields | {"alpha_mode": "blend", "alpha": alpha,
                                     "emission": [value / VEIL_ALPHA for value in fields["emission"]]}


def _members(collection: Any, is_rendered: bool) -> Iterator[tuple[Any, bool]]:
    """Each object, once for each way that leads to it, with whether that way is rendered."""
    is_rendered = is_rendered and not collection.hide_render
    for item in collection.objects:
        yield item, is_rendered and not item.hide_render
        if item.instance_type == "COLLECTION" and item.instance_collection:
            yield from _members(item.instance_collection, is_rendered and not item.hide_render)
    for child in collection.children:
        yield from _members(child, is_rendered)


def unrendered_members(collection: Any) -> set[str]:
    """The names of the objects that an instance of the collection shows in the viewport alone."""
    members = [(item.name_full, is_rendered) for item, is_rendered in _members(collection, True)]
    return {name for name, _ in members} - {name for name, is_rendered in members if is_rendered}


def rendered_objects(layer: Any) -> set[str]:
    """The names of the objects that a layer collection renders. One rendered collection is enough."""
    if layer.collection.hide_render:
        return set()
    items = [] if layer.exclude else layer.collection.objects
    own = {item.name_full for item in items if not item.hide_render}
    return own.union(*map(rendered_objects, layer.children))
