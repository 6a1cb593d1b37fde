import numpy as np
from depthparts.infer.finder import _cut
from depthparts.infer.segmentation import CoarseView
from hypothesis import given
from hypothesis import strategies as st


@given(st.integers(0, 999), st.sampled_from([143.0, 300.0, 575.0]))
def test_a_pixel_goes_with_the_coarse_one_round_it_that_is_nearest_in_depth(seed, focal_length):
    rng = np.random.default_rng(seed)
    # Three surfaces, far enough apart that none is taken for another.
    depth = rng.choice([1000, 2000, 3000], (rng.integers(9, 30), rng.integers(9, 40))).astype(np.uint16)
    view = CoarseView.of(depth.shape, np.array([focal_length, focal_length, 0, 0]))
    coarse = view.sample(depth)
    coarse[rng.integers(len(coarse)), rng.integers(coarse.shape[1])] = 2000
    left, top, cut = _cut(depth, coarse, view.rows, view.columns, np.flatnonzero(coarse == 2000))

    def round_about(lines, place):
        before = max(np.searchsorted(lines, place, side="right") - 1, 0)
        return slice(before, before + 2)

    for (row, column), reading in np.ndenumerate(cut):
        corners = coarse[round_about(view.rows, top + row), round_about(view.columns, left + column)]
        assert reading == 2000 * (depth[top + row, left + column] == 2000 and (corners == 2000).any())


def test_a_coarse_view_stays_inside_the_image_when_its_steps_end_on_the_edge():
    assert CoarseView.of((240, 320), np.array([915.1999999999999, 915.1999999999999, 160, 120])).rows.max() < 240
