from dataclasses import replace

import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.infer import PoseEstimator
from depthparts.pipeline import Dataset

from ..capsule_scene import compute_rays, render_depth
from ..commands import FIXTURES


@pytest.fixture(scope="module")
def estimator(fixed_model):
    return PoseEstimator.load(fixed_model)


@pytest.fixture(scope="module")
def frames():
    """Rooms, background-removed people and an empty frame, from one camera, and its intrinsics."""
    stored = [frame for name in ("rooms-train", "train") for frame in Dataset(FIXTURES / "run" / name)]
    return np.array([*(frame.depth for frame in stored), 0 * stored[0].depth]), stored[0].intrinsics


def assert_row_of_people_is_found(estimator, person_count):
    intrinsics = (240.0, 240.0, 439.5, 119.5)
    rays = compute_rays((880, 240), intrinsics)
    heads = np.array([(index - (person_count - 1) / 2, -0.55, 3.3) for index in range(person_count)])
    people = estimator.predict(np.min([render_depth(rays, head) for head in heads], axis=0), intrinsics)
    positions = np.array([person.joints["head"].position for person in people])
    assert len(people) == person_count
    assert np.linalg.norm(heads[:, None] - positions, axis=-1).min(axis=1).max() < 0.3


def test_all_of_ten_people_are_found(estimator):
    assert_row_of_people_is_found(estimator, 10)


def test_the_released_model_finds_all_of_twelve_people(real_data):
    """The outer two are 59 degrees off the optical axis, which is beyond the small fixed model."""
    assert_row_of_people_is_found(PoseEstimator.load(real_data / "released/standard.npz"), 12)


@pytest.mark.parametrize("batch_size", [3, 32])
def test_a_batch_gives_what_its_frames_give_one_at_a_time(estimator, frames, batch_size, monkeypatch):
    monkeypatch.setattr("depthparts.infer.estimator.BATCH_SIZE", batch_size)
    depth, intrinsics = frames
    depth = depth[np.random.default_rng(0).integers(len(depth), size=24)]
    expected = [estimator.predict(frame, intrinsics) for frame in depth]
    assert {0, 1} <= set(map(len, expected))
    assert list(estimator.predict_many(depth, intrinsics)) == expected


def test_the_frames_before_a_rejected_one_get_their_results(fixed_model, frames):
    model = PoseEstimator.load(fixed_model).model
    depth, intrinsics = frames
    results = PoseEstimator(replace(model, finder=None)).predict_many(depth[[3, 4, 0, 5] * 4], intrinsics)
    assert [len(next(results)), len(next(results))] == [1, 1]
    with pytest.raises(InputError, match="background"):
        next(results)
