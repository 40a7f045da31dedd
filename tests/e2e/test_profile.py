"""The profile accounts for every ray, and its times add up."""
import json

from builder import Scene


def test_a_bakes_profile_accounts_for_its_rays_and_its_time(lumel):
    scene = Scene().box("room", (0, 0, 0), (2, 2, 2), inward=True).light("lamp", "point")
    output = lumel.run("bake", lumel.scene_path(scene), "-o", "out", "--density", 4, "--profile",
                       "--json").stdout
    profile, summary = map(json.loads, output.splitlines())
    kernels = {kernel["name"]: kernel for kernel in profile["kernels"]}
    assert sum(kernel["rays"] for kernel in kernels.values()) == summary["rays"]
    assert kernels["sample_bounce"]["rays"] > 0 and kernels["denoise_texels"]["rays"] == 0
    assert all(0 < kernel["seconds"] / kernel["launches"] <= kernel["longest_seconds"] * 1.001
               <= kernel["seconds"] * 1.002 for kernel in kernels.values())
    in_phases = sum(phase["kernel_seconds"] for phase in profile["phases"])
    assert abs(in_phases / sum(kernel["seconds"] for kernel in kernels.values()) - 1) < 0.001
    assert {"lay_out_atlas", "build_shapes", "trace_paths"} <= {phase["name"] for phase in profile["phases"]}
    assert abs(sum(step["seconds"] for step in profile["steps"]) / summary["seconds"] - 1) < 0.1
    assert in_phases < sum(phase["seconds"] for phase in profile["phases"]) < summary["seconds"]


def test_a_resident_scenes_profile_is_a_table(lumel):
    lumel.run("open", "profiled", lumel.scene_path(Scene().quad("floor", (0, 0, 0), (1, 1)).sky((1, 1, 1))))
    lumel.run("wait", "profiled")
    rows = [line.split() for line in lumel.run("status", "profiled", "--profile").stdout.splitlines()]
    lumel.run("close", "profiled")
    assert [len(row) for row in rows if row[:1] in (["sample_bounce"], ["trace_paths"])] == [6, 3]
