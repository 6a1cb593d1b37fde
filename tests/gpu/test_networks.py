"""The torch networks on a GPU against the CPU. There is no simulator for these."""

import numpy as np
import pytest
import torch
from depthparts.assets.foundation.work import InProcessPool
from depthparts.infer import PoseEstimator
from depthparts.infer.model import Model
from depthparts.infer.segmentation import CoarseView, segment_on_cpu
from depthparts.pipeline import Dataset
from depthparts.train.depth.finder_examples import make_finder_examples
from depthparts.train.depth.losses import compute_finder_loss
from depthparts.train.depth.refiner_examples import make_refiner_examples, write_batch_clues
from depthparts.train.depth.rounds import TrainingJob, train_networks
from depthparts.train.settings import CourseSettings

from ..commands import FIXTURES

pytestmark = [pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"), pytest.mark.usefixtures("gpu")]


@pytest.fixture(scope="module")
def rooms():
    return Dataset(FIXTURES / "run/rooms-train")


def test_the_segmenter_gives_the_cpus_output_when_it_captures_and_when_it_replays(fixed_model, rooms):
    from depthparts.infer.cuda_segmentation import CudaSegmenter

    weights = Model.load(fixed_model).finder.weights
    depth = CoarseView.of((240, 320), rooms[0].intrinsics).sample(np.array([frame.depth for frame in rooms]))
    segmenter = CudaSegmenter(weights, max_batch_size=4)
    for batch in (depth, depth[1:], depth[:1], depth[2:]):
        np.testing.assert_allclose(segmenter(batch), segment_on_cpu(weights, batch), atol=1e-3)


def test_batch_prediction_gives_the_cpus_joints(fixed_model, rooms):
    depth, intrinsics = np.array([frame.depth for frame in rooms] * 30), rooms[0].intrinsics
    actual, expected = (
        [person.as_array() for people in estimator.predict_many(depth, intrinsics) for person in people]
        for estimator in (PoseEstimator.load(fixed_model, "cuda"), PoseEstimator.load(fixed_model))
    )
    assert len(expected) >= 30
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def train_on_each_device(name, frames, forest, passes):
    """Return the weights from the GPU and from the CPU."""
    jobs = {name: TrainingJob(frames, CourseSettings(passes=passes), 320 * 240)}
    return [train_networks(jobs, forest, 0, InProcessPool(device=device))[name] for device in ("cuda", "cpu")]


def test_the_finder_trains_as_well_as_on_the_cpu(fixed_model, rooms):
    examples = make_finder_examples(rooms.crops.round_from(0, 24), np.random.default_rng(1))

    def compute_loss(outputs):
        return float(compute_finder_loss(torch.from_numpy(outputs), *map(torch.from_numpy, examples)))

    trained = train_on_each_device("finder", rooms.crops, Model.load(fixed_model).forest, passes=300)
    gpu_loss, cpu_loss = (compute_loss(segment_on_cpu(weights, examples.depth)) for weights in trained)
    untrained_loss = compute_loss(np.zeros((24, 56, 80, 16), np.float32))
    assert cpu_loss < 0.3 * untrained_loss
    assert abs(gpu_loss - cpu_loss) < 0.05 * untrained_loss


def test_the_refiner_trains_as_well_as_on_the_cpu(fixed_model):
    from depthparts.infer.refinement import DESIGN, STRIDE

    forest, people = Model.load(fixed_model).forest, Dataset(FIXTURES / "run/train").crops
    examples = make_refiner_examples(people, forest, None, np.random.default_rng(1))
    clues = np.empty((len(examples.targets), DESIGN.channels), np.float32)
    write_batch_clues(examples.subjects, np.arange(len(clues)), examples.first_guesses, clues)

    def compute_error(moves):
        return np.linalg.norm(examples.first_guesses[..., :3] + STRIDE * moves - examples.targets, axis=-1).mean()

    gpu_error, cpu_error = (
        compute_error(DESIGN.trace(weights, clues[None])[-1][1, 1:-1].reshape(len(clues), 20, -1)[..., :3])
        for weights in train_on_each_device("refiner", people, forest, passes=1200)
    )
    assert cpu_error < 0.3 * compute_error(0)
    assert abs(gpu_error - cpu_error) < 0.1 * compute_error(0)
