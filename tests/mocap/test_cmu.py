import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from depthparts.mocap import cmu

from ..commands import refuse, succeed

CLIP = b"1\nroot 0 0 0\n" * 3000


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, start = self.server, 0
        if self.headers["Range"] and self.headers["If-Range"] == server.tag:
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        server.starts.append(start)
        most = server.limits.pop(0) if server.limits else len(server.content)
        if most is None:
            self.send_error(404)
            return
        self.send_response(206 if start else 200)
        self.send_header("ETag", server.tag)
        self.send_header("Content-Length", str(len(server.content) - start))
        self.end_headers()
        self.wfile.write(server.content[start : start + most])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """`limits` has how many bytes each request gets before the connection breaks, or None for a 404."""
    (tmp_path / "cache").mkdir()
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content = zipped({"all_asfamc/subjects/13/13.asf": b"bones", "all_asfamc/subjects/13/13_01.amc": CLIP})
        server.tag, server.starts, server.limits = '"one"', [], []
        monkeypatch.setattr(cmu, "cache_folder", lambda _: tmp_path / "cache")
        monkeypatch.setenv("DEPTHPARTS_CMU_URL", f"http://127.0.0.1:{server.server_port}/allasfamc.zip")
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_broken_download_resumes_and_is_fetched_only_once(server, tmp_path):
    server.limits = [10_000, 5000, None]
    assert "404" in refuse("mocap", "fetch", "cmu")
    assert not (tmp_path / "cache/cmu").exists()
    for _ in range(2):
        result = succeed("mocap", "fetch", "cmu")
    assert server.starts == [0, 10_000, 15_000, 15_000]
    assert (result.out, "NSF EIA-0196217" in result.err) == (f"{tmp_path / 'cache/cmu'}\n", True)
    assert (tmp_path / "cache/cmu/13/13_01.amc").read_bytes() == CLIP


def test_an_archive_that_changed_meanwhile_is_fetched_whole(server, tmp_path):
    server.limits = [10_000, None]
    refuse("mocap", "fetch", "cmu")
    server.content, server.tag = zipped({"1/1.asf": b"new" * 9000}), '"two"'
    succeed("mocap", "fetch", "cmu")
    assert (tmp_path / "cache/cmu/1/1.asf").read_bytes() == b"new" * 9000


def test_nothing_lands_outside_the_folder(server, tmp_path):
    server.content = zipped(
        dict.fromkeys(["../../up.amc", f"{tmp_path}/root.amc", "..\\back.amc", "a/run.sh", "a/a.amc"], b"")
    )
    succeed("mocap", "fetch", "cmu")
    files = {
        str(path.relative_to(tmp_path / "cache")) for path in tmp_path.rglob("*.*") if path.suffix in (".amc", ".sh")
    }
    assert files == {"cmu/a/a.amc", f"cmu/{tmp_path.name}/root.amc"}


def test_a_page_in_place_of_the_archive_is_refused_and_not_kept(server):
    good, server.content = server.content, b"<html>Moved</html>"
    assert "not CMU's archive" in refuse("mocap", "fetch", "cmu")
    server.content = good
    succeed("mocap", "fetch", "cmu")


def test_its_credit_goes_into_the_poses(server, real_data, tmp_path):
    server.content = zipped(
        {f"subjects/09/{name}": (real_data / "rigs/twins" / name).read_bytes() for name in ("09.asf", "09_01.amc")}
    )
    succeed("poses", succeed("mocap", "fetch", "cmu").out.strip(), "--out", tmp_path / "poses.npz")
    assert json.loads(str(np.load(tmp_path / "poses.npz")["header"]))["credits"] == [f"Mocap: {cmu.CREDIT}"]
