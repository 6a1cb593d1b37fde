"""Local copies of files and directories at URLs."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from depthparts.pipeline import locate
from depthparts.pipeline.storage.copies import on_this_machine


@pytest.fixture
def server_url(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_file_at_a_url_with_a_query_is_downloaded_under_its_own_name(tmp_path, server_url):
    (tmp_path / "walk.bvh").write_text("HIERARCHY")
    with on_this_machine([f"{server_url}/walk.bvh?token=SECRET"]) as (copy,):
        assert (copy.name, copy.read_text()) == ("walk.bvh", "HIERARCHY")


def test_file_with_brackets_in_its_name_is_downloaded_alone_or_with_its_directory(tmp_path):
    directory = f"memory://{tmp_path.name}/clips"
    locate(f"{directory}/walk[1].bvh").write_bytes(b"HIERARCHY")
    with on_this_machine([f"{directory}/walk[1].bvh", directory]) as (file_copy, directory_copy):
        assert file_copy.read_text() == (directory_copy / "walk[1].bvh").read_text() == "HIERARCHY"
