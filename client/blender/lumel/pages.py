"""The light's pages as textures on the GPU. Blender's Python cannot update part of a texture, so changed
tiles are uploaded side by side and drawn into their pages."""
from typing import Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from .light import TILE, Light, TileKey
from .units import Array

TILES_A_FRAME = 256
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)], np.float32) * TILE


def texture_from(texels: Array) -> Any:
    """Of (rows, columns, RGBA) floats."""
    data = gpu.types.Buffer("FLOAT", texels.size, np.ascontiguousarray(texels, np.float32).ravel())
    return gpu.types.GPUTexture((texels.shape[1], texels.shape[0]), format="RGBA16F", data=data)


def _copy_shader() -> Any:
    between = gpu.types.GPUStageInterfaceInfo("lumel_copy")
    between.smooth("VEC2", "texel")
    info = gpu.types.GPUShaderCreateInfo()
    info.vertex_in(0, "VEC2", "target")
    info.vertex_in(1, "VEC2", "source")
    info.vertex_out(between)
    info.sampler(0, "FLOAT_2D", "tiles")
    info.fragment_out(0, "VEC4", "color")
    info.vertex_source("void main() { texel = source; gl_Position = vec4(2.0 * target - 1.0, 0.0, 1.0); }")
    info.fragment_source("void main() { color = texelFetch(tiles, ivec2(texel), 0); }")
    return gpu.shader.create_from_info(info)


class Pages:
    """Only for use while Blender draws. A texture's row 0 is its page's top."""

    def __init__(self) -> None:
        self.textures: list[Any] = []
        self._shader = _copy_shader()

    def update(self, light: Light) -> None:
        """Takes some of the light's changed tiles."""
        self.textures = [self._texture_for(number, light) for number in range(len(light.sizes))]
        keys = [light.changed_tiles.pop() for _ in range(min(TILES_A_FRAME, len(light.changed_tiles)))]
        for number, texture in enumerate(self.textures):
            if own := [key for key in keys if key[0] == number]:
                self._copy(own, light, texture)

    def _texture_for(self, number: int, light: Light) -> Any:
        size, kept = light.sizes[number], self.textures[number] if number < len(self.textures) else None
        if kept and (kept.width, kept.height) == size:
            return kept
        texture = gpu.types.GPUTexture(size, format="RGBA16F")
        texture.clear(format="FLOAT", value=(0, 0, 0, 1))
        light.changed_tiles.update(key for key in light.tiles if key[0] == number)
        return texture

    def _copy(self, keys: list[TileKey], light: Light, page: Any) -> None:
        column = texture_from(np.concatenate([light.tile(key) for key in keys]))
        sources = [SQUARE + (0, TILE * place) for place in range(len(keys))]
        targets = [(SQUARE + (TILE * x, TILE * y)) / (page.width, page.height) for _, x, y in keys]
        batch = batch_for_shader(self._shader, "TRIS", {"source": np.concatenate(sources, dtype=np.float32),
                                                        "target": np.concatenate(targets, dtype=np.float32)})
        target = gpu.types.GPUFrameBuffer(color_slots=page)
        with target.bind():
            self._shader.bind()
            self._shader.uniform_sampler("tiles", column)
            batch.draw(self._shader)
