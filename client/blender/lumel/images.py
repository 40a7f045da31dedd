"""Blender's images as the protocol's."""
import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import bpy
import numpy as np

from .units import Array

Result = TypeVar("Result")

# Larger images are averaged down: a light map shows no more, and each must fit one message.
TEXTURE_SIDE, SKY_SIDE = 1024, 2048
MISSING_IMAGE = {"width": 1, "height": 1, "pixels": bytes([203, 203, 203, 255])}  # 0.6, as in a glTF file


def in_background(work: Callable[..., Result], *arguments: Any) -> "Future[Result]":
    worker = ThreadPoolExecutor(1)
    outcome = worker.submit(work, *arguments)
    worker.shutdown(wait=False)
    return outcome


def find_image(name: str) -> Any:
    """By its full name. Only names are kept, since an undo frees all that Python refers to."""
    return next((image for image in bpy.data.images if image.name_full == name), None)


def _shrunk(pixels: Array, side: int) -> Array:
    step = math.ceil(max(pixels.shape) / side)
    for axis in (1, 0) if step > 1 else ():
        size = pixels.shape[axis]
        edges = np.linspace(0, size, math.ceil(size / step) + 1).astype(int)
        counts = np.diff(edges).astype(np.float32).reshape((-1, 1, 1) if axis == 0 else (-1, 1))
        pixels = np.add.reduceat(pixels, edges[:-1], axis) / counts
    return pixels


def _convert(pixels: Array, side: int, is_srgb: bool) -> dict[str, Any]:
    pixels = np.nan_to_num(_shrunk(pixels, side)[::-1], posinf=0).clip(0)
    fields = {"width": pixels.shape[1], "height": pixels.shape[0]}
    color = pixels[..., :3]
    if color.max() > 1:
        return fields | {"format": "linear", "pixels": color.astype("<f4").tobytes()}
    if not is_srgb:
        color[:] = np.where(color < 0.0031308, 12.92 * color, 1.055 * color ** (1 / 2.4) - 0.055)
    return fields | {"pixels": np.rint(255 * pixels.clip(0, 1)).astype(np.uint8).tobytes()}


def read_image(image: Any, side: int) -> "Future[dict[str, Any]] | None":
    """Copies the pixels, and converts them on another thread. None if there are none, as for a lost file."""
    width, height = image.size if image else (0, 0)
    if width * height == 0 or image.channels != 4:
        return None
    pixels = np.empty((height, width, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    is_srgb = not image.is_float and image.colorspace_settings.name == "sRGB"  # bytes come as they are stored
    return in_background(_convert, pixels, side, is_srgb)
