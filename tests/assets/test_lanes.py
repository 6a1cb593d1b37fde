import os
import sys

import numba
import numpy as np
from depthparts.assets.foundation.lanes import (
    LANES,
    bits_of,
    converted,
    counting,
    gather,
    largest,
    load,
    load_many,
    running_max,
    store,
    truncated,
    where,
)
from hypothesis import given
from hypothesis import strategies as st

from ..commands import ROOT, spawn


@numba.njit
def through_lanes(values, places):
    floats, integers = np.zeros((6, LANES), np.float32), np.zeros((2, 2 * LANES), np.int32)
    a, b = load(values, 1), load(values, 11)
    store(floats, 0, where((a < b) | (a >= 2), 3 - a * b, a / 4 + counting(np.float32(5))))
    store(floats, LANES, min(max(a, 0), b))
    store(floats, 2 * LANES, running_max(a, False))
    store(floats, 3 * LANES, running_max(a, True))
    store(floats, 4 * LANES, gather(values, load(places, 0)))
    store(floats, 5 * LANES, converted(truncated(a), np.float32))
    many = load_many(places, 0, 16)
    store(integers, 0, gather(many, many))
    store(integers, 2 * LANES, converted(converted(many * 20, np.int8), np.int32))
    return floats, integers, largest(a), bits_of(a > b)


@given(st.integers(0, 999))
def test_lanes_give_what_numpy_does(seed):
    rng = np.random.default_rng(seed)
    values, places = rng.normal(0, 3, 20).astype(np.float32), rng.integers(16, size=16, dtype=np.int32)
    a, b = values[1:9], values[11:19]
    floats, integers, most, bits = through_lanes(values, places)
    expected = [
        np.where((a < b) | (a >= 2), 3 - a * b, a / 4 + np.arange(5, 13, dtype=np.float32)),
        np.minimum(np.maximum(a, 0), b),
        np.maximum.accumulate(a),
        np.maximum.accumulate(a[::-1])[::-1],
        values[places[:8]],
        np.trunc(a),
    ]
    np.testing.assert_array_equal(floats, expected)
    np.testing.assert_array_equal(integers, [places[places], (places * 20).astype(np.int8)])
    assert (most, bits) == (a.max(), np.packbits(a > b, bitorder="little")[0])


def test_lanes_and_the_rasteriser_work_with_no_wide_registers():
    chosen = ["-k", "what_numpy or heap_of_triangles", __file__, "tests/render/test_raster.py"]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *chosen]
    assert "2 passed" in spawn(*command, cwd=ROOT, env=os.environ | {"NUMBA_CPU_NAME": "generic"}).stdout
