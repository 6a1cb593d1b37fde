from types import SimpleNamespace

import numpy as np
import pytest
import torch
from depthparts.assets.foundation.work import InProcessPool, WorkerLost
from depthparts.infer import refinement
from depthparts.infer.clues import CLUES, JOINTS, describe, mirrored
from depthparts.infer.model import Model
from depthparts.infer.network import Design, Layer, PackedLayer
from depthparts.infer.products import add_product
from depthparts.infer.segmentation import DOUBT, GROUP, ODDS, WAY
from depthparts.infer.sightings import as_candidate, examine
from depthparts.infer.torch_network import TorchNetwork
from depthparts.pipeline import Dataset
from depthparts.train.checkpoint import Checkpoint
from depthparts.train.depth import rounds
from depthparts.train.depth.finder_examples import make_finder_examples
from depthparts.train.depth.losses import RefinerLoss, compute_finder_loss
from depthparts.train.depth.refiner_examples import stack_subjects, write_batch_clues
from depthparts.train.depth.rounds import TrainingJob, train_networks
from depthparts.train.depth.trainers import correct_guesses
from depthparts.train.depth.worker import NetworkWorker
from depthparts.train.settings import CourseSettings
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from ..commands import FIXTURES, assert_same

DESIGN = Design(3, (Layer(16, 4, 2), Layer(48, 3, 2), Layer(48, 3, adds=1), Layer(16, spread=2, adds=0), Layer(16)))


def random_weights(design, rng):
    return [rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in design.shapes]


def by_scipy(weights, image):
    """DESIGN, in float64."""
    outputs = []
    for layer, matrix in zip(DESIGN.layers, weights, strict=True):
        edge = (layer.window - 1) // 2
        padded = np.pad(image.astype(float), ((edge, edge), (edge, edge), (0, 0)))
        filters = matrix[:-1].T.reshape(-1, layer.window, layer.window, image.shape[2])
        image = np.concatenate([correlate(padded, one, "valid", "direct") for one in filters], axis=2)
        image, side = image[:: layer.stride, :: layer.stride], layer.spread
        image = image.reshape(*image.shape[:2], side, -1).swapaxes(1, 2).reshape(side * len(image), -1, layer.width)
        image = image + matrix[-1, : layer.width] + (0 if layer.adds is None else outputs[layer.adds])
        outputs.append(image := image if matrix is weights[-1] else np.maximum(image, 0))
    return image


@given(st.integers(1, 70), st.integers(1, 450), st.integers(1, 5))
def test_a_product_of_any_shape_is_numpys(rows, terms, blocks):
    rng = np.random.default_rng(rows)
    left, right = rng.random((rows, terms), np.float32), rng.random((terms, 16 * blocks), np.float32)
    actual, row_indices = np.zeros((rows, 16 * blocks), np.float32), np.arange(rows)
    add_product(
        actual.reshape(-1), row_indices * 16 * blocks, left.reshape(-1), row_indices * terms, np.arange(terms), right
    )
    np.testing.assert_allclose(actual, left @ right, rtol=1e-4)


def test_layers_are_correlations_in_numba_and_in_torch():
    rng = np.random.default_rng(0)
    weights, image = random_weights(DESIGN, rng), rng.normal(size=(12, 20, 3)).astype(np.float32)
    expected = by_scipy(weights, image)
    np.testing.assert_allclose(DESIGN.trace(weights, image)[-1][1:-1, 1:-1], expected, atol=1e-4)
    np.testing.assert_allclose(
        TorchNetwork(DESIGN, weights)(torch.tensor(image[None])).detach()[0], expected, atol=1e-4
    )


def test_the_refiner_predicts_with_the_network_that_is_trained():
    rng = np.random.default_rng(0)
    weights, clues = random_weights(refinement.DESIGN, rng), rng.normal(size=CLUES).astype(np.float32)
    expected = TorchNetwork(refinement.DESIGN, weights)(torch.tensor(clues[None])).detach()[0]
    actual = refinement.output_for(tuple(map(PackedLayer.of, weights)), clues).ravel()
    np.testing.assert_allclose(actual, expected, atol=2e-3)


def test_finder_gradients_equal_values_worked_out_by_hand():
    outputs = torch.zeros((1, 1, 1, 16), requires_grad=True)
    depth, person_weights = torch.tensor([[[2000, 0], [8000, 1000]]]), torch.tensor([[[0, 0], [0, 3.0]]])
    cells, groups, offsets = torch.tensor([[0]]), torch.tensor([[2]]), torch.tensor([[[0.47, 0, 0]]])
    compute_finder_loss(outputs, depth, person_weights, cells, offsets, groups, torch.tensor([[2.0]])).backward()
    gradient = outputs.grad.ravel()
    np.testing.assert_allclose(gradient[ODDS:WAY], [0.5 * 2 / 4, 0, 0.5 * 5 / 4, -0.5 * 3])
    np.testing.assert_allclose(gradient[WAY:DOUBT], [-2 * 0.25 * (0.47 / 0.5) / 0.28, 0, 0], rtol=1e-5)
    assert gradient[DOUBT] == pytest.approx(2 * 0.1 * (1 - 0.5 / 0.25))
    np.testing.assert_allclose(gradient[GROUP:], [0.3, 0.3, -0.3, 0.3, 0.3, 0.3, 0, 0], rtol=1e-5)


@pytest.mark.parametrize("is_person", [True, False])
def test_only_the_first_proposal_near_a_persons_joint_is_trained_to_be_confident(is_person):
    outputs, guesses = torch.zeros((1, JOINTS, 8), requires_grad=True), torch.zeros((1, JOINTS, 4))
    guesses[..., 0] = 0.285
    modes, targets = (
        torch.tensor([0, 0, 2.0, 1]).expand(1, JOINTS, 2, 4),
        torch.tensor([0, 0, 2.04]).expand(1, JOINTS, 3),
    )
    guesses[..., 2] = 2.04
    RefinerLoss()(outputs, guesses, modes, targets, torch.tensor([is_person])).backward()
    expected = [1.3 * 0.285 / 0.3, 0, 0, 0.25, 0.25, -0.25, 0.25, 0] if is_person else [0, 0, 0, *[0.25] * 4, 0]
    np.testing.assert_allclose(outputs.grad[0], np.tile(expected, (JOINTS, 1)), atol=1e-5)


@pytest.fixture(scope="module")
def model(fixed_model):
    return Model.load(fixed_model)


@pytest.fixture(scope="module")
def rooms():
    return Dataset(FIXTURES / "run/rooms-train").crops


def test_a_batch_of_subjects_has_the_clues_that_prediction_computes(model):
    subjects = []
    for crop in Dataset(FIXTURES / "run/train").crops:
        (sighting,) = examine(model, [as_candidate(crop.depth)], crop.own_intrinsics)
        subject = refinement.make_subject(model.forest.packed, sighting.survey, sighting.votes, sighting.lens)
        subjects += [subject, mirrored(subject)]
    guesses = np.array([refinement.first_guess(subject) for subject in subjects])
    expected, actual = np.empty((2, len(subjects), CLUES), np.float32)
    for subject, guess, clues in zip(subjects, guesses, expected, strict=True):
        describe(subject, guess, clues)
    write_batch_clues(stack_subjects(subjects), np.arange(len(subjects)), guesses, actual)
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_training_corrects_guesses_and_lists_proposals_as_prediction_does():
    rng = np.random.default_rng(0)
    modes, guess = rng.uniform(1, 3, (JOINTS, 2, 4)).astype(np.float32), rng.normal(size=(JOINTS, 4)).astype(np.float32)
    output, guesses = rng.normal(0, 15, (JOINTS, 8)).astype(np.float32), torch.tensor(guess[None])
    refinement.correct(guess, output, 1.0)
    correct_guesses(guesses, torch.tensor(output[None]))
    np.testing.assert_allclose(guesses[0], guess, atol=1e-5)
    expected = refinement.choices.py_func(SimpleNamespace(modes=modes), guess)
    np.testing.assert_allclose(
        RefinerLoss().list_proposals(guesses[..., :3], torch.tensor(modes[None]))[0], expected, atol=1e-5
    )


def test_finder_samples_lie_on_people_and_point_to_a_nearby_centre(rooms):
    examples = make_finder_examples(rooms.round_from(0, 12), np.random.default_rng(0))
    is_person_cell = (examples.person_weights.reshape(12, 56, 2, 80, 2) > 0).any(axis=(2, 4)).reshape(12, -1)
    is_sample = examples.sample_weights > 0
    assert is_sample.sum() > 1000
    assert np.take_along_axis(is_person_cell, examples.sample_cells, axis=1)[is_sample].all()
    assert 0.1 < np.median(np.linalg.norm(examples.sample_offsets[is_sample], axis=1)) < 0.6
    assert not examples.person_weights[examples.depth == 0].any()


@pytest.fixture
def jobs(rooms, monkeypatch):
    """Three rounds of each network."""
    monkeypatch.setitem(rounds.MAX_ROUND_FRAMES, "finder", 2)
    people = Dataset(FIXTURES / "run/train").crops
    return {
        "refiner": TrainingJob(people + rooms, CourseSettings(passes=1), 320 * 240),
        "finder": TrainingJob(rooms, CourseSettings(passes=2), 320 * 240),
    }


def test_interrupted_networks_resume_at_the_next_round_and_end_the_same(model, jobs, rooms, tmp_path, monkeypatch):
    jobs["finder"] = TrainingJob(rooms, CourseSettings(passes=4, replicas=2), 320 * 240)
    expected, saved_rounds = train_networks(jobs, model.forest, 0, InProcessPool()), []
    checkpoint, save_arrays = Checkpoint(tmp_path / "model.npz", "inputs"), Checkpoint.save_arrays

    def save_and_interrupt(self, name, arrays):
        save_arrays(self, name, arrays)
        saved_rounds.append(int(arrays["finder_completed_rounds"]))
        if saved_rounds[-1] == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save_arrays", save_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        train_networks(jobs, model.forest, 0, InProcessPool(), checkpoint=checkpoint)
    resumed = train_networks(jobs, model.forest, 0, InProcessPool(3), checkpoint=checkpoint)
    assert saved_rounds == [1, 2, 3]
    for name in jobs:
        assert expected[name][-1].any()
        assert_same(resumed[name], expected[name])


class FakeGpuPool(InProcessPool):
    """Is scheduled as a pool with a GPU, but trains on the CPU. It loses a worker at each of the `failing_calls`."""

    def __init__(self, size, failing_calls=()):
        super().__init__(size, "cuda")
        self.failing_calls, self.calls = failing_calls, []

    def install(self, build, *arguments):
        super().install(build, *["cpu" if argument == "cuda" else argument for argument in arguments])

    def submit(self, worker, method, *arguments, results=1):
        self.calls.append((worker, method))
        if len(self.calls) in self.failing_calls:
            raise WorkerLost("killed")
        return super().submit(worker, method, *arguments, results=results)


def test_one_worker_trains_on_the_gpu_and_a_lost_worker_changes_nothing(model, jobs):
    expected, pool = train_networks(jobs, model.forest, 0, FakeGpuPool(1)), FakeGpuPool(3, failing_calls={4, 14})
    actual = train_networks(jobs, model.forest, 0, pool)
    assert {worker for worker, method in pool.calls if method is NetworkWorker.fit_examples} == {0}
    assert {worker for worker, method in pool.calls if method is NetworkWorker.prepare_examples} == {1, 2}
    for name in jobs:
        assert expected[name][-1].any()
        assert_same(actual[name], expected[name])
    with pytest.raises(ChildProcessError, match="8 times in a row"):
        train_networks(jobs, model.forest, 0, FakeGpuPool(2, failing_calls=range(99)))
