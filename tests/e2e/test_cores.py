"""The host's work is spread over the cores, and its result does not depend on how many there are."""
import os

import numpy as np
import pytest

from builder import Scene, sphere_mesh
from programs import Daemon, Lumel


def test_one_core_bakes_the_same_folder_as_all(lumel, tmp_path):
    scene = Scene().sky((1, 1, 1)).light("lamp", "point", (2, 1, 2))
    paint = scene.material(double_sided=True, texture=scene.texture([[(200, 50, 50), (50, 50, 200)]]))
    positions, indices, normals = sphere_mesh(0.4, 12, 24)
    places = np.random.default_rng(1).uniform(0, 4, (18, 3))
    bowls = np.concatenate([indices[:-150] + i * len(positions) for i in range(len(places))])
    points = np.concatenate([positions + place for place in places])
    scene.node("bowls", scene.mesh(points, bowls, np.tile(normals, (len(places), 1)), points[:, :2],
                                   material=paint))
    for i in range(4):
        scene.sphere(f"ball-{i}", (i, -1, 0), 0.2 + i / 20, paint)

    with Daemon("--no-state", under=["taskset", "-c", str(min(os.sched_getaffinity(0)))]) as narrow:
        (tmp_path / "narrow").mkdir()
        folders = [client.bake(scene, density=28, quality="preview").path
                   for client in (lumel, Lumel(tmp_path / "narrow", narrow.url))]
    for name in ("layout.bin", "lightmap-0.exr", "scene.glb", "preview.png"):
        assert (folders[0] / name).read_bytes() == (folders[1] / name).read_bytes(), name


def test_no_thread_leaves_the_cores_that_the_daemon_was_given(tmp_path):
    core = max(os.sched_getaffinity(0))
    with Daemon("--no-state", under=["taskset", "-c", str(core)]) as narrow:
        Lumel(tmp_path, narrow.url).bake(Scene().quad("floor", (0, 0, 0), (1, 1)).sky((1, 1, 1)), density=4)
        threads = os.listdir(f"/proc/{narrow.process.pid}/task")
        assert set().union(*(os.sched_getaffinity(int(thread)) for thread in threads)) == {core}


@pytest.mark.skipif(len(os.sched_getaffinity(0)) != os.cpu_count() or os.cpu_count() < 2,
                    reason="only a daemon with all of several cores pins its threads")
def test_pocl_has_a_thread_on_each_core(tmp_path):
    with Daemon("--no-state", "--device", "cpu") as wide:
        Lumel(tmp_path, wide.url).bake(Scene().quad("floor", (0, 0, 0), (1, 1)).sky((1, 1, 1)), density=4)
        masks = [os.sched_getaffinity(int(thread)) for thread in os.listdir(f"/proc/{wide.process.pid}/task")]
        assert {0} in masks and {1} in masks
