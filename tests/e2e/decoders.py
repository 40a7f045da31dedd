"""Decodes converted pages without Lumel's code: with OpenImageIO, and by the KTX 2.0 and Vulkan formulas."""
import struct

import numpy as np
import OpenImageIO

from bake_folder import read_image

RGB9E5, BC6H = 123, 143


def read_png(path):
    """As stored, with no colour multiplied by alpha."""
    config = OpenImageIO.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    image = OpenImageIO.ImageInput.open(str(path), config)
    pixels = image.read_image("float")
    image.close()
    return pixels.astype(float)


def decode_bc6h(blocks, width, height, scratch):
    """OpenImageIO reads the blocks from a DDS file."""
    required, four_cc, texture, bc6h_unsigned, flat = 0x81007, 4, 0x1000, 95, 3
    scratch.write_bytes(struct.pack("<4s7I44x2I4s20xI16x5I", b"DDS ", 124, required, height, width,
                                    len(blocks), 0,
                                    1, 32, four_cc, b"DX10", texture, bc6h_unsigned, flat, 0, 1, 0) + blocks)
    return read_image(scratch)[..., :3]


def read_ktx2(path):
    """Each level, from the largest down."""
    data = path.read_bytes()
    magic, kind, _, width, height, *_, count, _ = struct.unpack_from("<12s9I", data)
    assert magic == b"\xabKTX 20\xbb\r\n\x1a\n" and kind in (RGB9E5, BC6H)
    levels = []
    for level in range(count):
        start, size = struct.unpack_from("<2Q", data, 80 + 24 * level)
        across, down, texels = max(width >> level, 1), max(height >> level, 1), data[start:start + size]
        if kind == BC6H:
            levels.append(decode_bc6h(texels, across, down, path.parent.with_suffix(".dds")))
        else:
            words = np.frombuffer(texels, "<u4").reshape(down, across, 1).astype(int)
            levels.append((words >> [0, 9, 18] & 511) * 2.0 ** ((words >> 27) - 24))
    return levels


def read_light(path):
    """The first level of a page of any format, before its scale."""
    if path.suffix == ".png":
        pixels = read_png(path)
        return (pixels[..., :3] * pixels[..., 3:]) ** 2
    return read_ktx2(path)[0] if path.suffix == ".ktx2" else read_image(path)


def from_srgb(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
