"""The part of msgpack that the protocol uses, since Blender's Python has no msgpack library."""
import struct
from typing import Any

CONSTANTS = {0xc0: None, 0xc2: False, 0xc3: True}
NUMBERS = {0xca + place: struct.Struct(">" + code) for place, code in enumerate("fdBHIQbhiq")}
BYTE, SHORT, LONG = (struct.Struct(">" + code) for code in "BHI")
# Tags that are followed by a length.
SIZED = {0xc4: (bytes, BYTE), 0xc5: (bytes, SHORT), 0xc6: (bytes, LONG),
         0xd9: (str, BYTE), 0xda: (str, SHORT), 0xdb: (str, LONG),
         0xdc: (list, SHORT), 0xdd: (list, LONG), 0xde: (dict, SHORT), 0xdf: (dict, LONG)}
TAGS = {kind: bytes([tag]) for tag, (kind, length) in SIZED.items() if length is LONG}


class Packed(bytes):
    """A value that is msgpack already."""


def pack(value: Any) -> Packed:
    """Always in the widest form, which every reader accepts."""
    parts: list[bytes] = []
    _append(value, parts)
    return Packed(b"".join(parts))


def _append(value: Any, parts: list[bytes]) -> None:
    if isinstance(value, Packed):
        parts.append(value)
    elif value is None or isinstance(value, bool):
        parts.append({None: b"\xc0", False: b"\xc2", True: b"\xc3"}[value])
    elif isinstance(value, int):
        parts.append(struct.pack(">Bq", 0xd3, value))
    elif isinstance(value, float):
        parts.append(struct.pack(">Bd", 0xcb, value))
    elif isinstance(value, str):
        text = value.encode(errors="replace")
        parts += TAGS[str], LONG.pack(len(text)), text
    elif isinstance(value, bytes):
        parts += TAGS[bytes], LONG.pack(len(value)), value
    elif isinstance(value, dict):
        parts += TAGS[dict], LONG.pack(len(value))
        for key, member in value.items():
            _append(key, parts)
            _append(member, parts)
    else:
        parts += TAGS[list], LONG.pack(len(value))
        for element in value:
            _append(element, parts)


def unpack(data: bytes) -> Any:
    """Raises ValueError unless the data is exactly one value."""
    try:
        value, end = _take(data, 0)
    except (IndexError, KeyError, TypeError, RecursionError, struct.error) as error:
        raise ValueError("not msgpack") from error
    if end != len(data):
        raise ValueError("not one msgpack value")
    return value


def _take(data: bytes, place: int) -> tuple[Any, int]:
    """The value that starts at `place`, and where it ends."""
    tag, place = data[place], place + 1
    if tag < 0x80 or tag >= 0xe0:
        return (tag if tag < 0x80 else tag - 0x100), place
    if tag in CONSTANTS:
        return CONSTANTS[tag], place
    if tag in NUMBERS:
        return NUMBERS[tag].unpack_from(data, place)[0], place + NUMBERS[tag].size
    kind: type
    if tag < 0xc0:
        kind, length = (dict, tag & 15) if tag < 0x90 else (list, tag & 15) if tag < 0xa0 else (str, tag & 31)
    else:
        kind, field = SIZED[tag]
        length, place = field.unpack_from(data, place)[0], place + field.size
    if kind in (bytes, str):
        content = data[place:place + length]
        return (content.decode(errors="replace") if kind is str else content), place + length
    elements = []
    for _ in range(2 * length if kind is dict else length):
        element, place = _take(data, place)
        elements.append(element)
    return (dict(zip(elements[::2], elements[1::2])) if kind is dict else elements), place
