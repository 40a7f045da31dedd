"""The section on what styles cost: to bake, to store and to composite."""
import json
import struct
from pathlib import Path

from context import Bench
from programs import last_json, run
from report import at_most
from scenes import settings_of
from speed import count_tiles

GLB_HEADER = struct.Struct("<4sIII4s")  # with that of the first chunk


def give_each_lamp_a_style(glb: Path, path: Path) -> Path:
    data = glb.read_bytes()
    magic, version, _, size, kind = GLB_HEADER.unpack_from(data)
    document, rest = json.loads(data[GLB_HEADER.size:][:size]), data[GLB_HEADER.size + size:]
    for node in document["nodes"]:
        if "KHR_lights_punctual" in node.get("extensions", {}):
            node.setdefault("extras", {})["lumel_style"] = node["name"]
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    path.write_bytes(GLB_HEADER.pack(magic, version, GLB_HEADER.size + len(text + rest), len(text), kind) +
                     text + rest)
    return path


def size_of(bake: Path, *patterns: str) -> int:
    return sum(file.stat().st_size for pattern in patterns for file in bake.glob(pattern))


def report_compositing(bench: Bench, bake: Path) -> None:
    result = last_json(run(bench.build / "bench/composite", bake))
    for key, name, target in (("all", "every style changes", at_most(3)),
                              ("one", "one room changes", at_most(3)),
                              ("all_portably", "every style, in plain C", None)):
        frame = result[key]
        bench.report.figure(f"compositing to memcpy: {name}", frame["seconds"] / frame["memcpy_seconds"], "x",
                            target, f"{frame['seconds'] * 1e3:.3g} ms; reads {frame['bytes'] / 1e6:.3g} MB, "
                            f"{frame['tiles']:,} tiles change")
    bench.report.figure("compositing: nothing changes", result["none"]["seconds"] * 1e3, " ms")


def styles(bench: Bench) -> None:
    """level-8 with a switchable style for each room, against its static bake"""
    static, styled = bench.out / "level-8.static", bench.out / "level-8.styled"
    scene = give_each_lamp_a_style(bench.scene("level-8"), bench.out / "level-8-styled.glb")
    before = bench.client.bake(bench.scene("level-8"), static, *settings_of("level-8"))
    after = bench.client.bake(scene, styled, *settings_of("level-8"))
    bench.report.figure("64 styles to static: time", after / before, "x", at_most(3),
                        f"{after:.3g} s to {before:.3g} s")
    for name, patterns in (("the folder", ["*"]), ("its light alone", ["lightmap-*", "styles*"])):
        small, large = size_of(static, *patterns), size_of(styled, *patterns)
        bench.report.figure(f"64 styles to static: storage of {name}", large / small, "x", at_most(4),
                            f"{large / 1e6:.3g} MB to {small / 1e6:.3g} MB")
    kept = json.loads((styled / "bake.json").read_text())["statistics"]["styled_tiles"]
    bench.report.figure("64 styles: styled layers a tile", kept / count_tiles(styled), "")
    report_compositing(bench, styled)
