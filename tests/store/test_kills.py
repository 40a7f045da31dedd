"""The long run of random crashes."""
import os

from durable import survive_kills
from programs import Daemon

KILLS = 100
SEED = int(os.environ.get("LUMEL_SEED") or 0)


def test_no_acknowledged_edit_is_lost(tmp_path):
    with Daemon("--log-level", "warning") as witness:
        edits, unanswered = survive_kills(tmp_path, witness.url, KILLS, SEED)
    print(f"{KILLS} kills lost none of {edits} transactions; {unanswered} were stored but not yet answered")
    assert edits > KILLS
