"""Custom properties named lumel_FIELD set that field, as they do when they become a glTF file's extras."""
from typing import Any

PREFIX = "lumel_"
FLAGS = {"lightmapped", "casts", "shadows"}  # older Blenders store these as numbers
NOT_FIELDS = {"lightmap", "id"}  # of a baked file


def custom_fields(*datablocks: Any) -> dict[str, Any]:
    fields = {}
    for datablock in datablocks:
        for key, value in datablock.original.items():
            name = key.removeprefix(PREFIX)
            if name == key or name in NOT_FIELDS:
                continue
            if hasattr(value, "to_list"):
                fields[name] = value.to_list()
            elif isinstance(value, (int, float, str)):
                fields[name] = bool(value) if name in FLAGS else value
    return fields
