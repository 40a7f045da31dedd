"""Baked coefficients, loaded into three.js's LightProbeGrid, against Lumel's own look-up."""
import json

import numpy as np
import pytest

from browser import call_three
from builder import Scene, unit
from programs import Lumel


@pytest.mark.parametrize("placement", ["corners", "centres"])
def test_three_shades_as_the_look_up_does(tmp_path, placement):
    middle, size = np.array([0.2, 1, -0.1]), np.array([3, 1.5, 2])
    scene = Scene().sky((0.1, 0.2, 0.4))
    scene.grid("grid", middle, size, (4, 2, 3), placement=placement, intensity=1.5)
    scene.quad("floor", (0, 0, 0), (6, 6), material=scene.material((0.2, 0.8, 0.2)))
    scene.light("red", "point", (-2, 2.5, 1), intensity=8, color=(1, 0.1, 0.1))
    scene.light("blue", "point", (2.5, 0.5, -2), intensity=8, color=(0.1, 0.1, 1))
    lumel = Lumel(tmp_path)
    bake = lumel.bake(scene, density=2)

    random = np.random.default_rng(1)
    places = [{"point": list(middle + size * random.uniform(-0.49, 0.49, 3)),
               "normal": list(unit(random.normal(size=3)))} for _ in range(60)]
    if placement == "centres":
        # three.js gives no light where the step along the normal leaves the box; Lumel clamps there.
        half_step = size / (4, 2, 3) / 2
        places = [place for place in places
                  if (np.abs(place["point"] + place["normal"] * half_step - middle) < size / 2).all()]
    assert len(places) >= 30
    (grid,) = json.loads((bake.path / "probes.json").read_text())["grids"]
    for place, theirs in zip(places, call_three(tmp_path, "shade", grid, places), strict=True):
        ours = lumel.sample(bake, place["point"], place["normal"], probes=True, look_up="plain")
        assert theirs == pytest.approx(ours, abs=0.005 * max(ours)), place
