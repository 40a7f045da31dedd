"""Seeded property tests of the add-on's msgpack and of its probes' tetrahedra."""
import base64
import random

import msgpack
import numpy as np
import pytest

from godot import Project


@pytest.fixture(scope="module")
def godot(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("parts")).game(display=False) as running:
        yield running


def random_value(chance, depth):
    size = chance.choice([0, 1, 15, 16, 31, 32, 255, 256, 70_000])
    makers = [lambda: None, lambda: chance.random() < 0.5, lambda: chance.randrange(-1000, 1000) / 8,
              lambda: chance.choice([-1, 1]) * chance.getrandbits(chance.randrange(1, 63)),
              lambda: chance.randbytes(size), lambda: "".join(chance.choices("aé光", k=size))]
    if depth:
        makers += [lambda: [random_value(chance, depth - 1) for _ in range(min(size, 17))],
                   lambda: {str(key): random_value(chance, depth - 1) for key in range(min(size, 17))}]
    return chance.choice(makers)()


@pytest.mark.parametrize("single", [False, True])
def test_msgpack_survives_a_round_trip(godot, single):
    chance = random.Random(7)
    values = [random_value(chance, 1) for _ in range(150)]
    packed = base64.b64encode(msgpack.packb(values, use_single_float=single)).decode()
    returned = godot.run(f"""
        var codec = load("res://addons/lumel/daemon/msgpack.gd")
        return Marshalls.raw_to_base64(codec.pack(codec.unpack(Marshalls.base64_to_raw("{packed}"))))
    """)
    assert msgpack.unpackb(base64.b64decode(returned)) == values


@pytest.mark.parametrize("counts", [(2, 2, 2), (5, 3, 4)])
def test_the_tree_finds_the_tetrahedron_around_each_point(godot, counts):
    chance = np.random.default_rng(3)
    axes = [np.cumsum(chance.uniform(0.2, 3, count)) - 4 for count in counts]
    points, tetrahedra, tree = godot.run(f"""
        var axes: Array[PackedFloat32Array] = {[axis.tolist() for axis in axes]}
        var lattice = load("res://addons/lumel/light/lattice.gd").new(axes)
        var floats = lattice.points.to_byte_array().to_float32_array()
        return [Array(floats), Array(lattice.tetrahedra), Array(lattice.tree())]
    """)
    corners = np.reshape(points, (-1, 3))[np.reshape(tetrahedra, (-1, 4)).astype(int)]
    nodes = np.array(tree, np.int32).reshape(-1, 6)
    for point in chance.uniform([axis[0] for axis in axes], [axis[-1] for axis in axes], (300, 3)):
        node = 0
        while node >= 0:
            plane = nodes[node, :4].view(np.float32)
            child = nodes[node, 4 if plane[:3] @ point > plane[3] else 5]
            assert child < 0 or child > node
            node = child
        weights = np.linalg.solve(np.vstack([corners[-node - 1].T, np.ones(4)]), [*point, 1])
        assert weights.min() > -1e-4
