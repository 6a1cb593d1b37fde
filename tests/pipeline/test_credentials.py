"""A password in a URL is never written or printed."""

from unittest.mock import patch
from urllib.parse import urlsplit

import fsspec
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.foundation.redaction import redact_text, redact_url
from depthparts.pipeline import locate
from fsspec.implementations.memory import MemoryFileSystem

from ..commands import TINY, refuse, succeed
from ..mocap.samples import bvh_text, wandering

CREDENTIALS = [
    "ann:SECRET",
    "ann@lab.org:SECRET",
    "ann:SECRET@SECRET",
    "ann@lab.org:SECRET:@SECRET!",
    ":SECRET",
    "ann:1234SECRET",
    "ann:SECRET SECRET",
]


class LoginFileSystem(MemoryFileSystem):
    """Parses credentials as fsspec's FTP client does, and quotes them in its errors."""

    protocol = "login"

    def __init__(self, password):
        super().__init__()
        if "WRONG" in password:
            raise PermissionError(f"530 password {password} is incorrect")

    @staticmethod
    def _get_kwargs_from_urls(url):
        return {"password": fsspec.utils.infer_storage_options(url)["password"]}

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(urlsplit(path).path)


fsspec.register_implementation("login", LoginFileSystem)


@pytest.mark.parametrize("credentials", [*CREDENTIALS, "ann:SECRET/SECRET", "ann:SECRET#?SECRET"])
@pytest.mark.parametrize(
    "template", ["ftp://{}host/a", "sftp://{}[::1]:22/a", "zip://walk.bvh::ftp://{}host:21/a.zip", "https://{}host"]
)
def test_credentials_are_removed_from_a_url(template, credentials):
    assert redact_url(template.format(f"{credentials}@")) == template.format("")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("ftp://ann:SECRET@host/home/ann@lab.org", "ftp://host/home/ann@lab.org"),
        ("https://TOKEN@host/a.bvh?signature=SECRET", "https://host/a.bvh"),
    ],
)
def test_only_the_credentials_are_removed(url, expected):
    assert redact_url(url) == expected


@pytest.mark.parametrize(
    "text", ["ftp://host:21/ann@lab.org", "sftp://ann@host/a", "abfs://data@account/a", "ftp://[::1]/a@b", "/a:b@c"]
)
def test_location_without_credentials_is_unchanged(text):
    assert redact_url(text) == redact_text(text) == text


def test_input_error_redacts_a_url_that_pathlib_has_normalised():
    assert str(InputError("ftp:/ann@lab.org:SECRET@host/a.bvh: no such file.")) == "ftp:/host/a.bvh: no such file."


@pytest.mark.parametrize("credentials", [*CREDENTIALS, "ann:SECRET/SECRET", "ann:SECRET@SECRET/SECRET"])
def test_failed_login_does_not_print_the_password(credentials):
    message = refuse("dataset", "info", f"login://{credentials.replace('SECRET', 'WRONG')}@host/data")
    assert message.startswith("error: login://host/data")
    assert "WRONG" not in message


@pytest.mark.parametrize("credentials", CREDENTIALS[1:3])
def test_run_neither_stores_nor_prints_the_password(tmp_path, credentials):
    url = f"login://{credentials}@host/{tmp_path.name}"
    locate(f"{url}/walk.bvh").write_bytes(bvh_text(wandering(30)).encode())
    result = succeed("run", "--out", tmp_path, "--mocap", url, "--until=poses", "--workers=0", *TINY)
    assert f'mocap = ["login://host/{tmp_path.name}"]' in (tmp_path / "recipe.toml").read_text()
    printed = result.out + result.err + succeed("recipe", f'--set=poses.mocap=["{url}"]').out
    printed += refuse("run", "--out", tmp_path, "--mocap", f"{url}/missing", "--until=poses", "--workers=0")
    assert "SECRET" not in printed
    assert not [path for path in tmp_path.iterdir() if b"SECRET" in path.read_bytes().replace(b"\0", b"")]


@pytest.mark.parametrize(
    "options",
    [
        ["--out=ftp://ann@lab.org:SECRET@host/run"],
        ["--out=s3://lab/run", "--mocap=sftp://ann:SECRET@SECRET@host/clips"],
        ["--out=s3://lab/run", "--set=colour.backgrounds=https://host/photos?sig=SECRET", "network"],
    ],
)
def test_batch_job_with_credentials_in_a_url_is_not_submitted(options):
    with patch("depthparts.pipeline.cluster.jobs._connect") as connect:
        message = refuse("submit", "--server=http://127.0.0.1:8265", *options)
    connect.assert_not_called()
    assert "give every node its own credentials" in message
    assert "SECRET" not in message


@pytest.mark.parametrize("setting", ["poses.mocap='{}'", "rooms.props=['{}']"])
def test_a_recipe_error_does_not_print_part_of_a_truncated_password(setting):
    error = refuse(
        "recipe", "demo", "--set", setting.format("ftp://a:SECRET-and-a-long-suffix@files.example/long/path/to/clips")
    )
    assert setting.partition("=")[0] in error
    assert "SECR" not in error


@pytest.mark.parametrize("url", ["login://ann:SECRET SECRET@host/a.png", "login://ann lee:SECRET@host/a?key=a SECRET"])
@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("INPUT", "predict model.npz frame.png {}"),
        ("--picture", "predict model.npz frame.png --picture={}"),
        ("--bvh", "predict model.npz frame.png --bvh {}"),
        ("--camera", "predict model.npz frame.png --camera {}"),
        ("PATH", "mocap inspect {}"),
        ("CLIP", "mocap convert {} --out clip.npz"),
        ("CLIP", "mocap preview {}"),
        ("RECIPE", "recipe {}"),
        ("RECIPE", "poses --out poses.npz --recipe {}"),
        ("camera.file", "recipe --set camera.file={}"),
    ],
)
def test_url_for_a_local_path_is_rejected_by_name_without_credentials(name, command, url):
    message = refuse(*(word.format(url) for word in command.split()))
    assert message == f"error: {name} must be a local path, not a URL (login://...).\n"


def test_usage_error_does_not_print_the_password_of_an_extra_argument():
    message = refuse("dataset", "info", "data", "login://ann:SECRET SECRET@host/data")
    assert "login://host/data" in message
    assert "SECRET" not in message
