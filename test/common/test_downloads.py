import hashlib
import http.server
import io
import os
import subprocess
import sys
import threading
import zipfile

import cv2
import pytest

from hpe_ros.cli.main import main
from hpe_ros.common import downloads
from hpe_ros.common.downloads import WebArchive, Wheel
from hpe_ros.detect.catalogue import catalogue
from hpe_ros.errors import HpeError


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def hub(cache, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(server.claimed or len(server.body)))
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.body, server.claimed = [], b"", None
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("HPE_MODEL_HUB", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_the_default_model_is_downloaded_once_and_runs(hub, tmp_path, capsys):
    rtmo_stand_in = pytest.importorskip("support.rtmo_stand_in")
    hub.body = zipped({"20231211/rtmo-s/end2end.onnx": rtmo_stand_in.write(tmp_path / "m.onnx").read_bytes()})
    assert main(["models", "download"]) == main(["models", "build"]) == main(["models"]) == 0
    assert hub.requests == ["/rtmo-s_8xb32-600e_body7-640x640-dac2bf74_20231211.zip"]
    output = capsys.readouterr().out
    assert "Ready: rtmo-s on OpenVINO" in output
    assert "rtmo-s     cached" in output


def test_an_interrupted_download_leaves_nothing_and_the_next_works(hub, cache):
    whole, archive = zipped({"end2end.onnx": b"weights" * 999}), catalogue()["rtmo-t"].archive
    hub.body, hub.claimed = whole[:40], len(whole)
    with pytest.raises(HpeError, match="broke off"):
        archive.fetch(print)
    assert files_in(cache) == []
    hub.body = whole
    assert archive.fetch(print)[0].read_bytes() == b"weights" * 999


def test_an_unreachable_hub_is_one_message_with_every_way_out(hub, cache, capsys):
    hub.shutdown()
    hub.server_close()
    assert main(["models", "download", "rtmo-m"]) == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert all(part in message for part in ("rtmo-m.onnx", hub.url, str(cache), "blazepose"))


def test_an_archive_cannot_write_outside_the_cache(hub, tmp_path):
    hub.body = zipped({"../../escaped/end2end.onnx": b"weights", "../other.txt": b"x"})
    catalogue()["rtmo-s"].archive.fetch(print)
    assert files_in(tmp_path) == ["rtmo-s.onnx"]


def test_a_wrong_hash_a_web_page_and_a_zip_bomb_are_refused(hub, cache, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_DOWNLOAD_BYTES", 10**5)
    cases = [
        (zipped({"a": b"1"}), "0" * 64, "SHA-256"),
        (b"<html>", None, "not a zip"),
        (zipped({"a": bytes(10**6)}), None, "limit"),
    ]
    for hub.body, digest, cause in cases:
        with pytest.raises(HpeError, match=cause):
            WebArchive(hub.url, {"a": "a"}, digest).fetch(print)
    assert files_in(cache) == []


@pytest.fixture
def wheel_hash(tmp_path, cache, monkeypatch):
    """Gives pip a local index as its only one. It holds a wheel for x86-64 that needs a package which isn't there."""
    content = zipped(
        {
            "clip/data/a.bin": "footage",
            "clip-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: clip\nVersion: 1.0\nRequires-Dist: absent\n",
            "clip-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\n",
        }
    )
    name = "clip-1.0-cp311-cp311-manylinux_2_28_x86_64.whl"
    project = tmp_path / "index/clip"
    project.mkdir(parents=True)
    (project / name).write_bytes(content)
    (project / "index.html").write_text(f'<!DOCTYPE html><a href="{name}">{name}</a>')
    for variable in [variable for variable in os.environ if variable.startswith("PIP_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", project.parent.as_uri())
    return hashlib.sha256(content).hexdigest()


def test_a_wheel_comes_from_the_users_index_whatever_they_pin(wheel_hash, cache, tmp_path, monkeypatch, capfd):
    (tmp_path / "pins.txt").write_text("clip==2.0")
    monkeypatch.setenv("PIP_CONSTRAINT", str(tmp_path / "pins.txt"))
    (path,) = Wheel("clip==1.0", {"data/a.bin": "a.bin"}, wheel_hash).fetch(lambda _: None)
    assert path.read_text() == "footage"
    assert files_in(cache) == ["a.bin"]
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(("requirement", "cause"), [("clip==1.0", "SHA-256"), ("clip==3.0", "No matching")])
def test_a_changed_or_missing_wheel_is_refused(wheel_hash, cache, requirement, cause):
    with pytest.raises(HpeError, match=f"{cause}.*by hand"):
        Wheel(requirement, {"data/a.bin": "a.bin"}, wheel_hash[::-1]).fetch(print)
    assert files_in(cache) == []


WATCHED = """
import os, sys
def watch(event, details):
    if event.startswith(("socket.", "os.fork", "subprocess.", "pickle.")):
        print("forbidden:", event, details, flush=True)
        os._exit(9)
sys.addaudithook(watch)
from hpe_ros.cli.main import main
status = main(sys.argv[1:])
files = [f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd") if int(number) > 2]
sockets = [path for path in files if os.path.exists(path) and "socket" in os.readlink(path)]
sys.exit(status or len(sockets) or any("telemetry" in name for name in sys.modules))
"""


def test_a_run_with_a_cached_model_opens_no_connection(sample_images, tmp_path, monkeypatch):
    catalogue()["blazepose"].archive.fetch(print)
    cv2.imwrite(str(tmp_path / "a.jpg"), sample_images[45])
    monkeypatch.delenv("CI", raising=False)  # OpenVINO's telemetry keeps quiet when it is set
    command = [sys.executable, "-c", WATCHED, "run", "a.jpg", "--model", "blazepose", "--output", "a.jsonl"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert '"id":1' in (tmp_path / "a.jsonl").read_text()
