"""liblumel's public calls, checked against the client that shares no code with it."""
import ctypes
import signal
import threading
import time
from ctypes import byref, c_double, c_float, c_size_t

import numpy as np
import pytest

from builder import sheet_mesh
from liblumel import INVALID, NOT_FOUND, UNREACHABLE, Editor, Error, Surface, call, transaction
from programs import TIMEOUT, Daemon
from wire import YARD, Connection, Remote, move


@pytest.fixture
def witness(daemon):
    with Connection(daemon.url) as link, Remote(link, "library") as scene:
        yield scene


@pytest.fixture
def editor(daemon, witness):
    with Editor(daemon.url, witness.name) as session:
        session.submit(*YARD)
        session.wait()
        yield session


def assert_same_pages(editor, witness):
    witness.wait()
    assert len(editor.textures) == len(witness.pages) and editor.textures[0].any()
    for number, texture in enumerate(editor.textures):
        whole = np.empty_like(texture)
        editor.call("read_page", number, 0, whole)
        assert np.array_equal(texture, witness.page(number)) and np.array_equal(texture, whole)


def test_a_frame_loop_keeps_its_textures_true(editor, witness):
    quad = {"op": "object.set", "mesh": "quad"}
    for edit in [move(1),
                 quad | {"id": "far", "translation": [90, 0, 0], "scale": [4, 4, 4]},
                 quad | {"id": "annex", "translation": [6, 0, 0], "group": "east"},
                 {"op": "object.remove", "id": "far"},
                 {"op": "light.set", "id": "lamp", "intensity": 4e6}]:
        editor.submit(edit)
        editor.run_until(editor.holds)
        assert_same_pages(editor, witness)
    assert not editor.failures and editor.textures[0].max() > 65504
    assert editor.call("take_changes").count == 0


def test_surfaces_and_probes_are_the_streams(editor, witness):
    witness.wait()
    assert editor.call("get_surface_count") == len(witness.objects)
    surface = Surface()
    for slot, entry in witness.objects.items():
        assert editor.call("get_surface", slot, byref(surface)) and surface.id.decode() == entry["id"]
        uvs = ctypes.string_at(surface.uvs, 6 * 4 * surface.triangle_count)
        assert uvs == witness.unwraps[entry["unwrap"]]["uvs"]
        piece = editor.call("get_piece", slot, 0)
        assert (piece.page, piece.x, piece.y, piece.width, piece.height) == witness.rectangle(entry["id"])
    assert not editor.call("get_surface", 99, byref(surface))

    counts, probes = np.zeros(3, np.uint32), witness.grid_probes().tobytes()
    assert ctypes.string_at(editor.call("get_probes", "air", counts), len(probes)) == probes
    assert list(counts) == [6, 2, 6] and not editor.call("get_probes", "absent", counts)


def test_the_setters_write_what_json_does(editor, witness):
    positions, indices = sheet_mesh((1, 1), 30)
    pixel = [255, 9, 9, 255]
    edits = transaction()
    for name, *arguments in [
            ("edit", "mesh.set", "sheet"),
            ("set_data", "positions", np.float32(positions), c_size_t(4 * positions.size)),
            ("set_data", "indices", np.uint32(indices), c_size_t(4 * indices.size)),
            ("edit", "image.set", "red"), ("set_data", "pixels", bytes(pixel), c_size_t(4)),
            ("set_number", "width", c_double(1)), ("set_number", "height", c_double(1)),
            ("edit", "material.set", "paint"),
            ("begin_record", "albedo_texture"), ("set_text", "image", "red"), ("end_record",),
            ("set_flag", "double_sided", True),
            ("edit", "object.set", "shelf"), ("set_text", "translation", None),
            ("set_texts", "materials", (ctypes.c_char_p * 2)(None, b"paint"), c_size_t(2)),
            ("edit", "environment.set", None), ("set_vector", "color", np.float32([1, 2, 3]), c_size_t(3))]:
        call(name, edits, *arguments)
    editor.call("submit", edits)
    editor.wait()
    before = witness.ask("fetch")
    editor.submit({"op": "mesh.set", "id": "sheet", "positions": positions.tolist(),
                   "indices": indices.tolist()},
                  {"op": "image.set", "id": "red", "width": 1, "height": 1, "pixels": pixel},
                  {"op": "material.set", "id": "paint", "albedo_texture": {"image": "red"},
                   "double_sided": True},
                  {"op": "object.set", "id": "shelf", "translation": None, "materials": [None, "paint"]},
                  {"op": "environment.set", "color": [1, 2, 3]})
    editor.wait()
    assert not editor.failures and len(before["blobs"]) == 2
    assert witness.ask("fetch") == before | {"version": 3}


def test_a_refusal_is_reported_once_and_the_rest_goes_on(editor, witness):
    editor.submit({"op": "light.set", "id": "lamp", "intensity": -1})
    editor.call("set_camera", np.zeros(3, np.float32), np.zeros(3, np.float32), c_float(1))
    editor.submit(move(1))
    editor.run_until(lambda: editor.holds() and len(editor.failures) >= 2)
    editor.wait()
    (first, edit), (second, camera) = editor.failures
    assert first == second == INVALID and "intensity must not be negative" in edit and "direction" in camera
    assert editor.call("get_progress").version == 2
    assert_same_pages(editor, witness)


def test_a_failed_bake_is_reported_once(editor):
    editor.submit({"op": "settings.set", "unwrap": "squares"})
    editor.run_until(lambda: editor.failures)
    editor.submit({"op": "settings.set", "unwrap": None})
    editor.run_until(editor.holds)
    (status, message), = editor.failures
    assert status == INVALID and "TEXCOORD_0" in message


def test_a_paused_session_takes_edits_and_bakes_them_later(editor):
    editor.call("set_paused", True)
    editor.submit(move(1))
    editor.run_until(lambda: (now := editor.call("get_progress")).paused and now.acknowledged == 2)
    assert not editor.holds()
    editor.call("set_paused", False)
    editor.run_until(editor.holds)


def test_closing_sends_what_is_queued(daemon, witness):
    with Editor(daemon.url, witness.name) as editor:
        for seed in range(50):
            editor.submit({"op": "settings.set", "seed": seed})
    assert witness.ask("status")["version"] == 50


def test_a_session_closes_in_the_middle_of_a_reply(daemon, witness):
    witness.edit(*YARD, {"op": "settings.set", "density": 60, "quality": "preview"})
    witness.wait("preview")
    closed = []

    def come_and_go():
        for turn in range(300):
            with Editor(daemon.url, witness.name) as session:
                session.call("update", None)
                time.sleep(turn % 15 / 10_000)
            closed.append(turn)

    visitor = threading.Thread(target=come_and_go, daemon=True)
    visitor.start()
    visitor.join(TIMEOUT)
    assert len(closed) == 300


def test_what_cannot_start_says_why(daemon, tmp_path):
    absent = Editor(daemon.url, "absent", create=False)
    assert absent.status == NOT_FOUND and b'"absent"' in absent.error.message and not absent.session
    alone = Editor(f"ipc://{tmp_path}/socket", "any")
    assert alone.status == UNREACHABLE and b"start lumeld" in alone.error.message
    edits, error = transaction(), Error()
    assert call("edit_json", edits, "{\n", byref(error)) == INVALID and b"line 2" in error.message
    call("transaction_destroy", edits)


def test_frames_go_on_while_the_daemon_is_frozen_and_after_it_restarts():
    with Daemon("--no-state") as first, Editor(first.url, "hall") as editor:
        editor.submit(*YARD)
        editor.wait()
        first.process.send_signal(signal.SIGSTOP)
        for step in range(20):
            editor.submit(move(step))
            editor.call("update", None)
        assert editor.call("get_progress").pending == 20
        first.process.kill()
        first.process.wait()
        editor.run_until(lambda: editor.failures)
        assert editor.failures[0][0] == UNREACHABLE

        with Daemon("--listen", first.url) as second, Connection(second.url) as link:
            editor.run_until(lambda: not editor.call("get_progress").pending)
            witness = Remote(link, "hall")
            witness.ask("edit", create=True, edits=YARD + [{"op": "settings.set", "density": 5}] * 2)
            witness.wait()
            editor.run_until(lambda: np.array_equal(editor.textures[:1], [witness.page()]))
