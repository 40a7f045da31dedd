@tool
extends RefCounted
## The part of msgpack that the protocol uses. Colours and vectors are written as arrays of numbers.

const NIL := 0xc0
const FALSE := 0xc2
const TRUE := 0xc3
const BIN_32 := 0xc6
const FLOAT_64 := 0xcb
const INT_64 := 0xd3
const STRING_32 := 0xdb
const ARRAY_32 := 0xdd
const MAP_32 := 0xdf


## A value that is msgpack already.
class Packed:
	var bytes: PackedByteArray

	func _init(packed: PackedByteArray) -> void:
		bytes = packed


static func pack(value: Variant) -> PackedByteArray:
	var out := StreamPeerBuffer.new()
	out.big_endian = true
	_write(out, value)
	return out.data_array


static func unpack(bytes: PackedByteArray) -> Variant:
	var source := StreamPeerBuffer.new()
	source.big_endian = true
	source.data_array = bytes
	return _read(source)


static func _write(out: StreamPeerBuffer, value: Variant) -> void:
	match typeof(value):
		TYPE_NIL:
			out.put_u8(NIL)
		TYPE_BOOL:
			out.put_u8(TRUE if value else FALSE)
		TYPE_INT:
			out.put_u8(INT_64)
			out.put_64(value)
		TYPE_FLOAT:
			out.put_u8(FLOAT_64)
			out.put_double(value)
		TYPE_COLOR:
			_write(out, [value[0], value[1], value[2]])
		TYPE_VECTOR2:
			_write(out, [value[0], value[1]])
		TYPE_VECTOR3, TYPE_VECTOR3I:
			_write(out, [value[0], value[1], value[2]])
		TYPE_QUATERNION:
			_write(out, [value[0], value[1], value[2], value[3]])
		TYPE_PACKED_BYTE_ARRAY:
			_write_bytes(out, BIN_32, value)
		TYPE_ARRAY:
			out.put_u8(ARRAY_32)
			out.put_u32(len(value))
			for element: Variant in value:
				_write(out, element)
		TYPE_DICTIONARY:
			out.put_u8(MAP_32)
			out.put_u32(len(value))
			for key: Variant in value:
				_write(out, key)
				_write(out, value[key])
		_ when value is Packed:
			out.put_data((value as Packed).bytes)
		_:
			_write_bytes(out, STRING_32, str(value).to_utf8_buffer())


static func _write_bytes(out: StreamPeerBuffer, tag: int, bytes: PackedByteArray) -> void:
	out.put_u8(tag)
	out.put_u32(bytes.size())
	out.put_data(bytes)


static func _read(source: StreamPeerBuffer) -> Variant:
	var tag := source.get_u8()
	if tag < 0x80:
		return tag
	if tag < 0x90:
		return _read_map(source, tag - 0x80)
	if tag < 0xa0:
		return _read_array(source, tag - 0x90)
	if tag < NIL:
		return source.get_utf8_string(tag - 0xa0)
	if tag >= 0xe0:
		return tag - 0x100
	match tag:
		FALSE, TRUE:
			return tag == TRUE
		0xc4, 0xc5, BIN_32:
			return source.get_data(_read_unsigned(source, tag - 0xc4))[1]
		0xca:
			return source.get_float()
		FLOAT_64:
			return source.get_double()
		0xcc, 0xcd, 0xce, 0xcf:
			return _read_unsigned(source, tag - 0xcc)
		0xd0:
			return source.get_8()
		0xd1:
			return source.get_16()
		0xd2:
			return source.get_32()
		INT_64:
			return source.get_64()
		0xd9, 0xda, STRING_32:
			return source.get_utf8_string(_read_unsigned(source, tag - 0xd9))
		0xdc, ARRAY_32:
			return _read_array(source, _read_unsigned(source, tag - 0xdb))
		0xde, MAP_32:
			return _read_map(source, _read_unsigned(source, tag - 0xdd))
	return null


## The number takes 2 to the power of `order` bytes.
static func _read_unsigned(source: StreamPeerBuffer, order: int) -> int:
	match order:
		0:
			return source.get_u8()
		1:
			return source.get_u16()
		2:
			return source.get_u32()
	return source.get_u64()


static func _read_array(source: StreamPeerBuffer, count: int) -> Array:
	var array := []
	for index: int in mini(count, source.get_available_bytes()):
		array.append(_read(source))
	return array


static func _read_map(source: StreamPeerBuffer, count: int) -> Dictionary:
	var map := {}
	for index: int in mini(count, source.get_available_bytes()):
		var key: Variant = _read(source)
		map[key] = _read(source)
	return map
