"""Who gets through the bridge of `lumel view`, and how the command starts and ends."""
import http.client
import shutil
import socket
import struct
import subprocess
import threading
from contextlib import ExitStack, closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import msgpack
import pytest
import websocket

from editor_page import Page, eventually, viewing
from programs import LUMEL, TIMEOUT, Lumel
from yard import SETTINGS, yard

SUBPROTOCOL = "rep.sp.nanomsg.org"
REQUEST_ID = struct.pack(">I", 0x80000001)
STATUS = msgpack.packb({"type": "status"})
DIAL_SCRIPT = """const [url, protocol, bytes, done] = arguments;
    const socket = new WebSocket(url, protocol);
    socket.onopen = () => socket.send(new Uint8Array(bytes));
    socket.onmessage = () => done('answered');
    socket.onclose = () => done('refused');"""


@pytest.fixture
def address(lumel):
    with lumel.open(yard(), **SETTINGS) as resident, viewing(lumel, resident.name) as view:
        yield urlsplit(view["url"])


def bridge_url(address, query=None):
    return f"ws://{address.netloc}/bridge?{address.fragment if query is None else query}"


def dial(address, query=None, **origin):
    return closing(websocket.create_connection(
        bridge_url(address, query), TIMEOUT, subprotocols=[SUBPROTOCOL], http_no_proxy=["127.0.0.1"],
        **origin or {"origin": f"http://{address.netloc}"}))


def ask(link, request=STATUS):
    """The reply, or None if the bridge hangs up."""
    try:
        link.send_binary(REQUEST_ID + request)
        frame = link.recv()
    except (ConnectionError, websocket.WebSocketConnectionClosedException):
        return None
    return msgpack.unpackb(frame[len(REQUEST_ID):]) if frame else None


def answer(address, query=None, **origin):
    with dial(address, query, **origin) as link:
        return ask(link)


def test_a_page_with_a_wrong_token_is_refused_and_told_so(chromium, address, tmp_path):
    page = Page(chromium, address._replace(fragment="token=" + "0" * 32).geturl(), tmp_path)
    page.wait_for_text("[role=alert]", "lumel view refused this page")
    assert page.texts(".line") == []
    chromium.get(address.geturl())
    page.wait_for_text(".line .name", "wall")
    page.close()


def test_another_site_is_refused_even_with_the_token(chromium, address, tmp_path):
    def outcome(url):
        chromium.get(url)
        return chromium.execute_async_script(DIAL_SCRIPT, bridge_url(address), SUBPROTOCOL,
                                             list(REQUEST_ID + STATUS))

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        try:
            assert outcome(f"http://127.0.0.1:{other.server_port}/") == "refused"
        finally:
            other.shutdown()
    assert outcome(f"http://{address.netloc}/") == "answered"


def test_only_the_exact_origin_and_token_get_through(address):
    assert "scenes" in answer(address)
    for query in ("", "token=", address.fragment[:-1], address.fragment + "0"):
        assert answer(address, query) is None
    for origin in ("null", f"http://{address.netloc}0", f"https://{address.netloc}"):
        assert answer(address, origin=origin) is None
    assert answer(address, suppress_origin=True) is None


def test_bad_requests_are_refused_and_the_bridge_goes_on(address):
    requests = [[1], *({"type": kind} for kind in ("view.export", "view.image", "view.profile", "view"))]
    with dial(address) as link:
        for request in [b"\xc1", *map(msgpack.packb, requests)]:
            assert ask(link, request)["error"]["message"]
        assert "scenes" in ask(link)


def test_a_seventeenth_page_waits_for_a_seat(address):
    with ExitStack() as stack:
        assert all(ask(stack.enter_context(dial(address))) for _ in range(16))
        assert answer(address) is None
    eventually(lambda: answer(address))


def test_it_serves_the_page_and_no_other_file(address):
    def status(path):
        with closing(http.client.HTTPConnection(address.netloc, timeout=TIMEOUT)) as link:
            link.request("GET", path)
            return link.getresponse().status

    assert address.hostname == "127.0.0.1"
    assert [status(path) for path in ("/", "/editor.js", "/editor.css")] == [200] * 3
    assert [status(path) for path in ("/licences.txt", "/../web/licences.txt")] == [404] * 2


def test_a_file_never_replaces_a_resident_scene_and_goes_at_the_end(lumel, tmp_path):
    path = yard().write(tmp_path / "court.glb")
    with viewing(lumel, path, **SETTINGS) as first, viewing(lumel, path, **SETTINGS) as second:
        assert (first["name"], second["name"]) == ("court", "court-2")
        assert urlsplit(first["url"]).fragment != urlsplit(second["url"]).fragment
        assert lumel.json("status", "court-2")[0]["objects"] == 2
    assert "court" not in lumel.run("status").stdout


def test_what_cannot_be_shown_is_explained(lumel, tmp_path):
    assert "no file absent, nor a resident scene" in lumel.refusal("view", "absent")
    assert "--density is only for a file" in lumel.refusal("view", "absent", "--density", 4)
    assert "no daemon answers" in Lumel(tmp_path).refusal("view", "absent", status=3)
    assert "no file absent.glb" in Lumel(tmp_path).refusal("view", "absent.glb")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in lumel.refusal("view", "absent", "--port", taken.getsockname()[1])
    alone = subprocess.run([shutil.copy(LUMEL, tmp_path), "view", "absent"], capture_output=True, text=True)
    assert alone.returncode == 1 and "make editor" in alone.stderr
