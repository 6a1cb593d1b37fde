import numpy as np
from depthparts.infer.feature import fixed_focal_lengths, probe_image
from depthparts.infer.pooling import pool_labels


def test_a_stray_label_is_outvoted_unless_it_lies_on_a_surface_of_its_own():
    depth, labels = np.full((9, 20), 2000, np.uint16), np.full((9, 20), 5)
    labels[4, [4, 14]], depth[4, 14] = 9, 1800
    pixels = (np.argwhere(depth)[:, ::-1] + 1).astype(np.uint16, order="C")
    votes = np.eye(32, dtype=np.uint16)[labels.ravel()]
    pooled = pool_labels(votes, probe_image(depth), fixed_focal_lengths(np.array([200.0, 200])), pixels)
    assert np.argwhere(pooled.reshape(9, 20) != 5).tolist() == [[4, 14]]
