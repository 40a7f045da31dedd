"""Calls a function of page.js, or of another module, in headless Chromium."""
import json
import os
import queue
import shutil
import signal
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("LUMEL_BUILD", HERE.parents[1] / "build")).resolve()
LOADER = HERE.parents[1] / "client/three"
TIMEOUT_SECONDS = 120
# Import maps: the least for WebGLRenderer, the names as a bundler resolves them, and WebGPU's build alone.
WEBGL_IMPORTS = {"three": "./three/build/three.module.js", "three/addons/": "./three/examples/jsm/"}
BUNDLER_IMPORTS = WEBGL_IMPORTS | {"three/webgpu": "./three/build/three.webgpu.js"}
NODE_IMPORTS = BUNDLER_IMPORTS | {"three": "./three/build/three.webgpu.js",
                                  "three/tsl": "./three/build/three.tsl.js"}
FLAGS = ["--headless", "--no-first-run", "--disable-background-networking", "--disable-component-update",
         "--disable-sync", "--disable-quic", "--disable-dev-shm-usage", "--disable-gpu-watchdog",
         "--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--enable-unsafe-swiftshader",
         "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        self.server.replies.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


def chromium_command():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert chromium, "chromium is not on PATH; install it or set CHROMIUM"
    return [chromium, *FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])]


def make_site(folder, job, links, imports):
    folder.mkdir()
    for source in (HERE / job["module"], LOADER / "lumel.js", BUILD / "node/node_modules/three"):
        (folder / source.name).symlink_to(source)
    for name, target in links.items():
        (folder / name).symlink_to(target)
    page = (HERE / "index.html").read_text().replace("@IMPORTS@", json.dumps({"imports": imports}))
    (folder / "index.html").write_text(page)
    (folder / "job.json").write_text(json.dumps(job))
    return folder


def call_three(scratch, name, *args, module="page.js", links=None, imports=NODE_IMPORTS):
    """`links` are more files or folders to serve, by name."""
    site = make_site(scratch / "site", {"module": module, "name": name, "args": args}, links or {}, imports)
    command = [*chromium_command(), f"--user-data-dir={scratch / 'profile'}"]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        server.replies = queue.Queue()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        with subprocess.Popen([*command, url], start_new_session=True) as browser:
            try:
                reply = server.replies.get(timeout=TIMEOUT_SECONDS)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                server.shutdown()
    assert "error" not in reply, reply["error"]
    return reply["answer"]
