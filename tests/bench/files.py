"""The sections on other people's files, and on the size of a level."""
import json
import math
import os
import subprocess
import time
from pathlib import Path

from context import LARGE_LEVEL, SMALL_LEVEL, Bench
from programs import Json, ProgramFailed, last_json, run
from report import at_least, at_most
from scenes import settings_of

SUFFIXES = (".glb", ".gltf", ".obj", ".fbx", ".dae", ".ply", ".stl")
TEST_MODELS = Path("/usr/share/assimp/models")
MODEL_FOLDERS = ("glTF2", "OBJ", "FBX", "Collada", "PLY", "STL", "invalid")
# What Lumel refuses: damaged files, a required extension that it does not know, and UTF-16 text.
REFUSED = ("invalid", "IncorrectVertexArrays", "IndexOutOfRange", "MissingBin", "RecursiveNodes",
           "SchemaFailures", "wrongTypes", "issue_3269", "BoxWithInfinites-glTF-Binary", "TestNoRootNode",
           "transparentTest.fbx", "issue623.ply", "pond.0.ply",
           "BoxTextured-glTF-techniqueWebGL", "cube_UTF16LE.dae", "box_UTF16BE.obj")
INSIDE_OUT = ("animation_with_skeleton.fbx",)  # and closed, so no light reaches its front
QUICK = ("--sky", "1,1,1", "--quality", "preview", "--page", 256, "--max-pages", 16, "--preview-size",
         "160x90")
NEARLY_LINEAR = 1.5  # times the growth of the level itself
KIBIBYTES_A_MEGABYTE = 1e6 / 1024


def scene_files(*folders: Path) -> list[Path]:
    return sorted(path for folder in folders for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)


def validator_errors(bench: Bench, paths: list[Path]) -> Json:
    return last_json(run("env", f"NODE_PATH={bench.build.resolve()}/node/node_modules", "node",
                         Path(__file__).with_name("validate.js"), *paths))


def fault_of(bench: Bench, folder: Path) -> str:
    """What is wrong with a bake under an even sky, if anything."""
    manifest = json.loads((folder / "bake.json").read_text())
    if not manifest["pages"]:
        return "" if any("no light map" in text for text in manifest["warnings"]) else "no page, no warning"
    sums = [float(bench.checker.read_page(folder / page["lightmap"]).sum()) for page in manifest["pages"]]
    if not math.isfinite(sum(sums)):
        return "not finite"
    return "" if sum(sums) > 0 or folder.name.endswith(INSIDE_OUT) else "black"


def survey(bench: Bench, name: str, scenes: list[Path]) -> None:
    if bench.is_offline:
        bench.report.skip(name, "it needs the files, and npm")
        return
    results, faults, refused = {}, [], 0
    for number, scene in enumerate(scenes):
        folder = bench.out / name / f"{number}-{scene.name}"
        try:
            bench.client.bake(scene, folder, *QUICK)
            results[scene] = folder / "scene.glb"
            fault = fault_of(bench, folder)
        except ProgramFailed as failure:
            is_expected = set(scene.parts) & set(REFUSED) and "ended with 1: " in str(failure)
            refused += bool(is_expected)
            fault = "" if is_expected else str(failure).partition("ended with ")[2]
        faults += [f"{scene}: {fault}"] if fault else []

    sources = [scene for scene in results if scene.suffix.lower() in (".glb", ".gltf")]
    errors = validator_errors(bench, sources + list(results.values()))
    invalid = [f"{scene}: {', '.join(new)}" for scene, result in results.items()
               if (new := set(errors[str(result)]) - set(errors.get(str(scene), [])))]
    bench.report.figure(f"{name}: files baked", len(results), "", at_least(1), f"{refused} refused")
    bench.report.figure(f"{name}: sound files without finite light", len(faults), "", at_most(0))
    bench.report.figure(f"{name}: scene.glb with new validator errors", len(invalid), "", at_most(0))
    for line in faults + invalid:
        print(f"    {line}")


def corpus(bench: Bench) -> None:
    """the public scene files bake, and come back as valid glTF"""
    survey(bench, "corpus", scene_files(bench.shared / "corpus"))


def models(bench: Bench) -> None:
    """likewise the models of Debian's assimp-testmodels"""
    survey(bench, "models", scene_files(*(TEST_MODELS / folder for folder in MODEL_FOLDERS)))


def finish(process: "subprocess.Popen[str]") -> tuple[float, float]:
    """Waits for a process, and yields its processor seconds and its peak megabytes."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise ProgramFailed(f"{process.args!r} ended with {process.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / KIBIBYTES_A_MEGABYTE


def cost_of(bench: Bench, scene: Path) -> dict[str, float]:
    """Of a whole bake, with a daemon of its own."""
    programs = bench.build / "bin"
    daemon = [str(programs / "lumeld"), "--private", "--device", "gpu" if bench.on_gpu else "cpu"]
    with subprocess.Popen(daemon, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdin and server.stdout
        url = server.stdout.readline().split()[-1]
        words = [programs / "lumel", "bake", scene, "-o", bench.out / f"{scene.stem}.growth", "--connect",
                 url,
                 *settings_of("level-8"), "--quality", "preview"]
        start = time.perf_counter()
        with subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                              text=True) as client:
            client_seconds, client_memory = finish(client)
        seconds = time.perf_counter() - start
        server.stdin.close()
        daemon_seconds, daemon_memory = finish(server)
    return {"time": seconds, "processor time": client_seconds + daemon_seconds,
            "daemon's memory": daemon_memory, "client's memory": client_memory}


def growth(bench: Bench) -> None:
    """time and memory from level-8 to a level ten times its size, for a whole bake of the preview"""
    small, large = (cost_of(bench, bench.scene(f"level-{side}")) for side in (SMALL_LEVEL, LARGE_LEVEL))
    rooms = (LARGE_LEVEL / SMALL_LEVEL) ** 2
    for name in small:
        bench.report.figure(f"{rooms:.1f} times the rooms: {name}", large[name] / small[name], "x",
                            at_most(NEARLY_LINEAR * rooms),
                            f"{small[name]:.1f} to {large[name]:.1f} {'MB' if 'memory' in name else 's'}")
