import numpy as np
import pytest
from depthparts.assets.skeleton import JOINT
from depthparts.infer.bones import lengths_of
from depthparts.pipeline import Dataset
from depthparts.train.checkpoint import Checkpoint
from depthparts.train.settings import NetworkSettings

from ..commands import succeed

pytestmark = pytest.mark.usefixtures("nets")


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    succeed("poses", "--out", folder / "poses.npz", "--count=50")
    few = "--images=40", "--set=bodies.people=4", "--set=colour.occluded_share=0", "--workers=0"
    succeed("dataset", "generate", folder / "poses.npz", "--out", folder / "train", "--recipe=network", *few)
    return Dataset(folder / "train").crops_with("colour", "surface")


def test_an_examples_joints_lie_on_its_person_and_agree_with_its_positions(frames):
    from depthparts.train.colour.examples import batch_of

    crops = list(frames)
    batch, on_person = batch_of(crops, 256, np.random.default_rng(0)), []
    lengths, depths = lengths_of(batch.positions) * np.exp(batch.log_size)[:, None], []
    np.testing.assert_allclose(lengths, [lengths_of(crop.joints) for crop in crops], atol=1e-4)
    for crop, _, places, positions, _, relief, surface, in_view, _ in zip(crops, *batch, strict=True):
        seen = places - places[JOINT["pelvis"]]
        assert np.corrcoef(seen.ravel(), positions[:, :2].ravel())[0, 1] > 0.97
        columns, rows = (64 * places[in_view]).astype(int).T
        on_person += list(surface[rows, columns, 0] > 0)
        depths += list((positions[in_view, 2] - relief[rows, columns])[crop.visible[in_view]])
    assert np.mean(on_person) > 0.95
    assert 0 < np.percentile(depths, 15) < np.percentile(depths, 85) < 0.15  # under the skin


def test_the_location_loss_sees_only_where_a_heatmap_reaches(frames):
    import torch
    from depthparts.infer.colour.network import PoseNetwork
    from depthparts.train.colour.examples import Batch, batch_of
    from depthparts.train.colour.losses import losses, true_heat

    batch = Batch(*map(torch.from_numpy, batch_of(list(frames)[:2], 128, np.random.default_rng(1))))
    batch = batch._replace(places=torch.full((2, 20, 2), 0.25), has_person=torch.ones(2, dtype=bool))
    right = batch.positions.mT.reshape(2, 60, 1, 1).repeat(1, 1, 16, 16)
    with torch.no_grad():
        maps = PoseNetwork("resnet18", 128)(batch.images)._replace(heat=true_heat(batch.places, 32).log().clamp(-99))

    def loss_with_errors_in(rows):
        locations = right.clone()
        locations[:, :, rows] += 1
        return float(losses(maps._replace(locations=locations), batch)["locations"])

    assert loss_with_errors_in(np.s_[8:]) < 0.02
    assert loss_with_errors_in(np.s_[:8]) > 3**0.5


def test_training_starts_on_small_images_and_ends_on_whole_ones(frames):
    from depthparts.train.colour.loop import Schedule

    schedule = Schedule(frames, NetworkSettings(batch=2, passes=1), 0)
    assert [schedule.batch(number).images.shape[1] for number in (0, 11, 12, 19)] == [96, 96, 128, 128]


def test_the_resnet50_network_takes_a_step_that_lowers_its_loss(frames):
    from depthparts.train.colour.learner import Learner
    from depthparts.train.colour.loop import Schedule, first_weights

    settings = NetworkSettings(backbone="resnet50", pretrained=False, batch=2, size=256)
    learner, batch = Learner(settings, first_weights(settings, 0), "cpu"), Schedule(frames, settings, 0).batch(0)
    before = learner.backpropagate(batch)
    assert all(weights.grad.any() for name, weights in learner.network.named_parameters() if "weight" in name)
    learner.step(0.01)
    assert learner.backpropagate(batch) < before


def test_imagenets_first_level_is_kept_and_the_rest_learns(frames, tmp_path):
    import timm
    from depthparts.assets.foundation.errors import InputError
    from depthparts.train.colour.loop import Schedule, first_weights, train_network

    settings = NetworkSettings(size=64, batch=4, passes=0.2)
    try:
        start = first_weights(settings, 0)
    except InputError:
        pytest.skip("needs timm's ImageNet weights, from the Hugging Face Hub")
    theirs = timm.create_model("resnet18.a1_in1k", pretrained=True)
    np.testing.assert_array_equal(start["late.1.conv2.weight"], theirs.layer3[1].conv2.weight.detach())
    end = train_network(Schedule(frames, settings, 0), start, Checkpoint(tmp_path / "m", ""), "cpu", print, 0, 1)
    changed = {name.partition(".")[0] for name in start if (start[name] != end[name]).any()}
    assert changed == {name.partition(".")[0] for name in start} - {"early"}


def test_training_that_is_stopped_resumes_to_the_same_weights(frames, tmp_path, monkeypatch):
    from depthparts.train.colour import loop

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    settings, steps = NetworkSettings(pretrained=False, size=64, batch=4, passes=0.8), []
    schedule, start = loop.Schedule(frames, settings, 0), loop.first_weights(settings, 0)

    def train(name, report):
        return loop.train_network(schedule, start, Checkpoint(tmp_path / name, ""), "cpu", report, 0, 1)

    with pytest.raises(ZeroDivisionError):
        train("stopped", lambda step: 1 / (step - 3))
    resumed, whole = train("stopped", steps.append), train("whole", print)
    assert steps == [3, 4]
    for name, weights in whole.items():
        np.testing.assert_array_equal(resumed[name], weights, name)


def test_loader_processes_give_the_same_batches_in_order(frames):
    from depthparts.train.colour import loop

    schedule, indices = loop.Schedule(frames, NetworkSettings(size=64, batch=4), 0), [3, 0, 5]
    for index, batch in zip(indices, loop.load_batches(schedule, indices, loader_count=1), strict=True):
        for actual, expected in zip(batch, schedule.batch(index), strict=True):
            np.testing.assert_array_equal(actual.numpy(), expected)
