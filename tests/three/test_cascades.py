"""The runtime's cascade fit against three.js's SunLightShadow."""
import json
import subprocess

import numpy as np
from pytest import approx

from browser import BUILD, call_three


def test_the_fit_agrees_but_for_the_near_plane_margin(tmp_path):
    printed = subprocess.check_output([BUILD / "tests/cascade_cases"], text=True)
    cases = [json.loads(line) for line in printed.splitlines()]
    assert len(cases) >= 100
    for case, fitted in zip(cases, call_three(tmp_path, "fitCascades", cases), strict=True):
        for ours, theirs in zip(case["cascades"], fitted, strict=True):
            for name in ("right", "up", "back", "radius", "near", "inset", "fade_begin", "end"):
                assert ours[name] == approx(theirs[name], rel=1e-6, abs=1e-6), (name, case)
            assert ours["begin"] == approx(max(theirs["begin"], case["view"]["near"]), rel=1e-6)

            # three.js stands half a near plane higher, and reaches a near plane past the lowest corner.
            near, rounding = case["sun"]["near"], 1e-6 * (ours["far"] + 100)
            raised = np.array(ours["position"]) + np.array(ours["back"]) * near / 2
            assert raised == approx(theirs["position"], abs=rounding), case
            assert ours["far"] + 1.5 * near == approx(theirs["far"], abs=rounding), case
