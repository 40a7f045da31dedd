"""A short soak. Its figures for time and memory are left to `make soak`."""
from contextlib import closing

import pytest

from programs import eventually
from soak import Soak
from supervised import Supervised


@pytest.mark.threads
def test_a_crowd_of_clients_ends_with_the_right_light_and_leaves_nothing_behind(tmp_path):
    with Supervised(state=tmp_path) as daemon, closing(Soak(daemon, seed=1)) as soak:
        for _ in range(2):
            soak.round(150)
            status = soak.check()
        assert soak.vanished and [scene["version"] for scene in status["scenes"]] == [1 + 2 * 151]
        eventually(lambda: len(soak.scenes[0].link.ask("status")["clients"]) == len(soak.scenes))
