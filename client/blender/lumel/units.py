"""Between Blender's axes and radiometric units, and Lumel's."""
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LUMENS_PER_WATT = 683  # as in Blender's glTF exporter
# The irradiance under which a white surface shows as 1 in Blender. Cycles bakes diffuse light in this unit.
LUX_PER_UNIT = math.pi * LUMENS_PER_WATT

# From Blender's +Z up to Lumel's +Y up.
Y_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]], np.float64)


def y_up(vectors: Array) -> Array:
    return np.stack([vectors[..., 0], vectors[..., 2], -vectors[..., 1]], -1)


def flip_v(uvs: Array) -> Array:
    """Blender's textures start at the bottom, and Lumel's at the top."""
    return np.stack([uvs[..., 0], 1 - uvs[..., 1]], -1)
