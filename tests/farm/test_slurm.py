"""lumel farm submit, through a real Slurm."""
import json
import subprocess

import pytest

from cluster import local_cluster
from edits import move
from levels import FULL, QUICK, differences, yard
from programs import Lumel, eventually, json_lines

# Every way that a name might leave its quotes, or be expanded by Slurm.
AWKWARD = "-it's $(touch hit) `touch hit` \"a\" %a\\ é;\n#SBATCH --hold\n*"


@pytest.fixture(scope="module")
def cluster():
    with local_cluster() as running:
        yield running


@pytest.fixture
def lumel(cluster, tmp_path):
    client = Lumel(tmp_path)
    client.environment |= cluster.variables
    yield client
    cluster.cancel_all()


def test_a_submitted_bake_is_the_single_one_and_is_mended_by_submitting_again(lumel, cluster, single):
    submit = ("farm", "submit", single.parent / "hall.glb", "-o", "out", *FULL, "--shards", 4, "--wait",
              "--json")
    lumel.environment["LUMEL_URL"] = f"ipc://{lumel.folder}/the-submitters-own"
    done = lumel.run(*submit, "--partition", "night", "--gpus", 1, "--device", "auto", "--sbatch=--time=9")
    jobs, merged = map(json.loads, done.stdout.splitlines())
    assert jobs["shards"] == [0, 1, 2, 3] and merged["quality"] == "final"
    assert "shards: " in done.stderr and "running" in done.stderr
    assert differences(single, lumel.folder / "out") == []
    for job in (f"{jobs['array_job']}_0", jobs["merge_job"]):
        facts = cluster.run("scontrol", "show", "job", str(job))
        assert "Partition=night" in facts and "gpu:1" in facts and "TimeLimit=00:09:00" in facts

    work = lumel.folder / "out.shards"
    kept = [(work / f"shard-{index}").stat().st_ino for index in (0, 2)]
    (work / "shard-1/samples-0.bin").write_bytes(b"damaged")
    (work / "shard-3").rename(lumel.folder / "lost")
    (lumel.folder / "out/preview.png").unlink()
    assert json.loads(lumel.run(*submit).stdout.splitlines()[0])["shards"] == [1, 3]
    assert [(work / f"shard-{index}").stat().st_ino for index in (0, 2)] == kept
    assert differences(single, lumel.folder / "out") == []

    assert json.loads(lumel.run(*submit).stdout.splitlines()[0])["array_job"] is None
    assert "--array=0-3 " in lumel.run(*submit, "--seed", 1, "--dry-run").stdout


def test_paths_and_names_stay_text(lumel, cluster):
    lumel.folder /= AWKWARD
    lumel.folder.mkdir()
    yard().write(lumel.folder / f"{AWKWARD}.glb")
    (lumel.folder / f"{AWKWARD}.jsonl").write_text(json_lines([move("crate", (3, 0.6, 3))]))
    submit = ("farm", "submit", f"--output={AWKWARD}", f"--edits={AWKWARD}.jsonl", *QUICK, "--shards", 1)
    scene = ("--", f"{AWKWARD}.glb")
    assert "invalid partition" in lumel.refusal(*submit, f"--partition={AWKWARD}", *scene).lower()
    lumel.run(*submit, f"--sbatch=--comment={AWKWARD}", "--wait", *scene)
    assert lumel.sample(lumel.folder / AWKWARD, (3, 0, 3), (0, 1, 0))[0] < 1
    assert "Wrote" in (lumel.folder / f"{AWKWARD}.shards/bake-0.log").read_text()
    assert not list(lumel.folder.parent.rglob("hit"))


def test_a_dry_run_touches_nothing_and_its_script_works(lumel, cluster):
    scene = lumel.scene_path(yard())
    submit = ("farm", "submit", scene, "-o", "out", *QUICK, "--shards", 1, "--dry-run")
    script = lumel.run(*submit, "--gpus", "h100:1", "--cpus", 4).stdout
    assert all(word in script for word in ("--gres=gpu:h100:1", "--cpus-per-task=4", "--device=gpu"))
    assert list(lumel.folder.iterdir()) == [scene] and not cluster.run("squeue", "--noheader")
    (lumel.folder / "bake.sh").write_text(lumel.run(*submit).stdout)
    subprocess.run(["sh", "bake.sh"], cwd=lumel.folder, env=lumel.environment, check=True)
    eventually(lambda: not cluster.run("squeue", "--noheader"))
    assert lumel.sample("out", (3, 0, 3), (0, 1, 0))[0] > 3


def test_a_failed_shard_is_named_and_nothing_stays_queued(lumel, cluster):
    message = lumel.refusal("farm", "submit", lumel.scene_path(yard()), "-o", "out", "--shards", 2, "--wait",
                            "--device", 99)
    assert "without shards 0-1" in message and "out.shards/bake-0.log" in message
    assert "99" in (lumel.folder / "out.shards/bake-0.log").read_text()
    assert not cluster.run("squeue", "--noheader") and not (lumel.folder / "out").exists()


def test_nothing_is_submitted_twice_at_once(lumel, cluster):
    submit = ("farm", "submit", lumel.scene_path(yard()), "-o", "out", "--partition", "closed")
    (jobs,) = lumel.json(*submit)
    assert f"scancel --name={jobs['name']}" in lumel.refusal(*submit)
    assert len(cluster.run("squeue", "--noheader", "--array").splitlines()) == 8 + 1


def test_mistakes_are_found_before_anything_is_queued(lumel, cluster):
    submit = ("farm", "submit", lumel.scene_path(yard()), "-o", "out")
    assert "lumel farm submit" in lumel.refusal("farm", "yard.glb", "-o", "out", status=2)
    assert "name a file" in lumel.refusal(*submit, "--edits", "-", status=2)
    assert "one whole option" in lumel.refusal(*submit, "--sbatch", "night", status=2)
    assert "absent.glb" in lumel.refusal("farm", "submit", "absent.glb", "-o", "out")
    lumel.environment["PATH"] = str(lumel.folder)
    assert "submit from a machine of the cluster" in lumel.refusal(*submit)
    assert not cluster.run("squeue", "--noheader")
