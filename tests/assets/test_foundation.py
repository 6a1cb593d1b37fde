import zipfile
from unittest.mock import patch

import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.foundation.files import open_archive, write_archive, write_whole
from depthparts.assets.foundation.hashing import mix
from depthparts.assets.makehuman import download
from depthparts.assets.rotations import compose, rotate, shortest_arc
from scipy.spatial.transform import Rotation


def test_the_hash_is_splitmix64():
    assert mix(np.uint64(0), np.arange(2)).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_quaternion_arithmetic_agrees_with_scipy():
    first, second = Rotation.random(2, rng=0)
    np.testing.assert_allclose(
        rotate(compose(first.as_quat(), second.as_quat()), (1, 2, 3)), (first * second).apply([1, 2, 3])
    )


@pytest.mark.parametrize("end", [(1, 0, 0), (-1, 0, 0), (0, 0.6, 0.8)])
def test_the_shortest_arc_arrives_even_between_parallel_directions(end):
    arc = shortest_arc(np.array([1.0, 0, 0]), np.array(end, float))
    np.testing.assert_allclose(arc[:, 0], end, atol=1e-7)
    assert Rotation.from_matrix(arc).magnitude() == pytest.approx(np.arccos(end[0]), abs=1e-6)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), patch("os.fsync", side_effect=KeyboardInterrupt):
        write_whole(path, b"new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("kind", "version", "message"), [("model", 2, "Upgrade"), ("poses", 1, "not a depthparts model")]
)
def test_an_archive_of_another_kind_or_a_later_version_is_refused(tmp_path, kind, version, message):
    write_archive(tmp_path / "a.npz", kind, version, {}, {})
    with pytest.raises(InputError, match=message), open_archive(tmp_path / "a.npz", "model", 1):
        pass


def test_a_wheel_with_another_hash_is_not_used(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / download.WHEEL, "w") as wheel:
        wheel.writestr("anny-0.6.2.dist-info/METADATA", "Metadata-Version: 2.1\nName: anny\nVersion: 0.6.2\n")
        wheel.writestr("anny-0.6.2.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    monkeypatch.setenv("DEPTHPARTS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(InputError, match="SHA-256"):
        download.fetch_body()
    (tmp_path / download.WHEEL).unlink()
    with pytest.raises(InputError, match="assets fetch"):
        download.fetch_body()
