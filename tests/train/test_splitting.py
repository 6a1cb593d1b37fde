import numpy as np
import pytest
from depthparts.train.candidates import BLOCK, NO_PROBE, entropy_table
from depthparts.train.probes import PROBES
from depthparts.train.sampling import sample_pixels
from depthparts.train.splitting import _costs, best_split
from scipy.stats import entropy


def node(rows, classes, seed=0):
    rng = np.random.default_rng(seed)
    return (
        rng.integers(-63, 64, (rows, PROBES), np.int8),
        np.sort(rng.integers(0, classes, rows)).astype(np.uint8),
        np.arange(rows, dtype=np.int32),
    )


@pytest.mark.parametrize(("count", "classes"), [(40, 30), (1500, 3)])
def test_costs_are_the_entropies_that_scipy_gives(count, classes):
    readings, labels, rows = node(count, classes)
    columns = np.array([(3, 77), (128, NO_PROBE)])
    thresholds = np.random.default_rng(1).integers(-30, 30, (2, BLOCK), np.int8)
    costs, unsplit = _costs(readings, rows, labels, columns, thresholds, 0, entropy_table())
    values = np.hstack([readings[:, 3 : 3 + BLOCK].astype(int) - readings[:, 77 : 77 + BLOCK], readings[:, 128:]])
    expected = [
        sum(side.sum() * entropy(np.bincount(labels[side])) for side in (left, ~left) if side.any())
        for left in (values < thresholds.ravel()).T
    ]
    np.testing.assert_allclose(costs / 1024, expected, atol=0.04)
    assert unsplit / 1024 == pytest.approx(count * entropy(np.bincount(labels)), abs=0.04)


def test_a_column_that_tells_the_classes_apart_is_found():
    readings, labels, rows = node(600, 2)
    readings[:, 128] = np.where(labels, 40, -40) + readings[:, 128] // 4
    first, second, threshold, gains = best_split(
        readings, labels, rows, np.arange(0, 600, 10), 10, entropy_table(), np.uint64(0)
    )
    assert (first, second, gains) == (128, NO_PROBE, True)
    np.testing.assert_array_equal(readings[:, 128] < threshold, labels == 0)


def test_rows_that_are_all_alike_are_not_split():
    readings, labels, rows = node(100, 4)
    assert not best_split(readings * 0, labels, rows, np.arange(4), 1, entropy_table(), np.uint64(0))[3]


@pytest.mark.parametrize(
    ("count", "balance", "expected"),
    [(110, 0, (10, 100)), (110, 1, (55, 55)), (400, 1, (100, 300)), (5000, 0.5, (100, 1000))],
)
def test_pixels_are_distinct_and_shared_out_among_the_parts(count, balance, expected):
    labels = np.repeat([0, 7, 9], [400, 100, 1000]).astype(np.uint8).reshape(30, 50)
    pixels, parts = sample_pixels((labels > 0).astype(np.uint16), labels, count, float(balance), np.uint64(3))
    assert len(np.unique(pixels, axis=0)) == len(pixels)
    np.testing.assert_array_equal(labels[pixels[:, 1] - 1, pixels[:, 0] - 1], parts)
    assert ((parts == 7).sum(), (parts == 9).sum()) == expected
