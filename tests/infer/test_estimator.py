import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.skeleton import JOINT, SCORED_JOINTS
from depthparts.infer import PoseEstimator
from depthparts.pipeline import Dataset

from ..commands import FIXTURES, TINY, succeed


@pytest.fixture(scope="module")
def estimator(fixed_model):
    return PoseEstimator.load(fixed_model)


@pytest.fixture(scope="module")
def frame():
    return Dataset(FIXTURES / "run/train")[0]


def share_found(estimator, dataset):
    found = []
    for frame in dataset:
        (person,) = estimator.predict(frame.depth, frame.intrinsics)
        places = {name: joint.position for name, joint in person.joints.items()}
        found += [
            np.linalg.norm(frame.joints[JOINT[name]] - places.get(name, np.nan)) < 0.1
            for name in SCORED_JOINTS
            if frame.visible[JOINT[name]]
        ]
    return np.mean(found)


def test_one_model_serves_another_camera(small_run, tmp_path):
    estimator = PoseEstimator.load(small_run / "model.npz")
    other = ["--set=camera.width=640", "--set=camera.height=576", "--set=camera.intrinsics=[500,620,300,290]"]
    succeed(
        "dataset",
        "generate",
        small_run / "poses.npz",
        "--out",
        tmp_path,
        "--split=test",
        "--images=120",
        *TINY,
        *other,
        "--set=bodies.people=60",
        "--workers=0",
    )
    own = share_found(estimator, Dataset(small_run / "test"))
    assert own > 0.6
    assert share_found(estimator, Dataset(tmp_path)) > own - 0.05


def test_float_metres_and_other_units_give_the_same_person(estimator, frame):
    expected = estimator.predict(frame.depth, frame.intrinsics)
    fx, fy, cx, cy = frame.intrinsics
    assert estimator.predict(np.where(frame.depth > 0, frame.depth / 1000, np.nan), frame.intrinsics) == expected
    assert (
        estimator.predict(frame.depth.astype(np.int32) * 5, [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], 0.0002) == expected
    )


def test_an_empty_frame_has_nobody(estimator, frame):
    assert estimator.predict(np.zeros_like(frame.depth), frame.intrinsics) == []


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda depth: (depth // 16).astype(np.uint8), "8-bit picture"),
        (lambda depth: depth.astype(np.float32), "depth scale"),
        (lambda depth: np.stack([depth] * 3, axis=-1), "one channel"),
    ],
)
def test_depth_that_cannot_be_right_gets_an_error_that_names_the_cause(estimator, frame, spoil, message):
    with pytest.raises(InputError, match=message):
        estimator.predict(spoil(frame.depth), frame.intrinsics)


def test_a_model_trained_without_rooms_rejects_a_background(small_run, frame):
    estimator = PoseEstimator.load(small_run / "model.npz")
    with pytest.raises(InputError, match="background"):
        estimator.predict(np.where(frame.depth, frame.depth, 4500), frame.intrinsics)
