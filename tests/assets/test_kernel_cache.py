"""Kernels in other processes, with `NUMBA_DISABLE_JIT`, and with a cache that is corrupt or read-only."""

import errno
import os
import sys
from unittest.mock import patch

import numba
import numpy as np
import pytest
from depthparts.assets.foundation.jit import kernel

from ..commands import FIXTURES, spawn

PREDICT_IN_POOLS = """
import multiprocessing, sys
from depthparts.infer import PoseEstimator
from depthparts.pipeline import Dataset

def predict_head(estimator):
    frame = Dataset(sys.argv[2])[2]
    return estimator.predict(frame.depth, frame.intrinsics)[0].joints["head"].position

if __name__ == "__main__":
    estimator, heads = PoseEstimator.load(sys.argv[1]), []
    for method in ("fork", "forkserver"):  # the parent has imported the kernels, but has not loaded them
        multiprocessing.set_forkserver_preload(["depthparts.infer"])
        with multiprocessing.get_context(method).Pool(1) as pool:
            heads += pool.map(predict_head, [estimator])
    assert heads == [predict_head(estimator)] * 2
    print(*heads[0])
"""
COMPILE_WITH_JIT_DISABLED = """
import numba, numpy as np
from depthparts.assets.foundation.jit import kernel
from depthparts.assets.foundation.lanes import largest, load
import depthparts.infer

def find_largest(values):
    return largest(load(np.sort(values), 0))

assert numba.njit(find_largest) is find_largest
find_largest.__module__ = "depthparts.assets.foundation.jit"
print(kernel(find_largest)(np.arange(16, 0, -1, dtype=np.float32)), numba.config.DISABLE_JIT)
"""


def get_item(values, index):
    return values[index]


get_item.__module__ = "depthparts.assets.foundation.jit"  # the cache key is derived from a kernel's package


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("DEPTHPARTS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def count_cache_hits():
    """Create the kernel as a new process would, and call it."""
    compiled = kernel(get_item)
    assert compiled(np.arange(5), 3) == 3
    return compiled.stats.cache_hits.total()


def test_estimator_works_in_fork_and_forkserver_pools(fixed_model, tmp_path):
    (tmp_path / "script.py").write_text(PREDICT_IN_POOLS)
    head = spawn(sys.executable, tmp_path / "script.py", fixed_model, FIXTURES / "run/train").stdout.split()
    expected = np.load(FIXTURES / "expected.npz")["train/2/refined"][0, 0, :3]
    np.testing.assert_allclose(np.array(head, float), expected, atol=1e-3)


def test_kernels_compile_with_numba_disable_jit(cache_directory, tmp_path):
    (tmp_path / "script.py").write_text(COMPILE_WITH_JIT_DISABLED)
    result = spawn(sys.executable, tmp_path / "script.py", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert result.stdout.split() == ["8.0", "1"]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("fraction", [0, 0.5])
def test_truncated_cache_file_is_replaced(cache_directory, pattern, fraction):
    assert count_cache_hits() == 0
    (path,) = cache_directory.rglob(pattern)
    os.truncate(path, int(fraction * path.stat().st_size))
    assert [count_cache_hits(), count_cache_hits()] == [0, 1]


def test_cache_directory_that_cannot_be_created_gives_a_warning(cache_directory, caplog):
    cache_directory.write_text("a file")
    assert count_cache_hits() == 0
    assert "Set DEPTHPARTS_CACHE to a writable directory" in caplog.text


def test_read_only_cache_is_still_read(cache_directory):
    assert count_cache_hits() == 0
    # Permission bits do not restrict root. The lock and the check for write access both use os.open.
    with patch("os.open", side_effect=OSError(errno.EROFS, os.strerror(errno.EROFS))):
        assert count_cache_hits() == 1
        assert kernel(get_item)(np.arange(5.0), 2) == 2


def test_bounds_check_does_not_reuse_unchecked_code(cache_directory):
    with patch.object(numba.config, "BOUNDSCHECK", None):
        assert kernel(get_item)(np.arange(5)[:2], 3) == 3
    with patch.object(numba.config, "BOUNDSCHECK", 1), pytest.raises(IndexError):
        kernel(get_item)(np.arange(5)[:2], 3)
