import sys
from dataclasses import dataclass

import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.foundation.work import InProcessPool, WorkerLost
from depthparts.infer.feature import fixed_focal_lengths, probe_image
from depthparts.infer.forest import Forest, descend
from depthparts.infer.labelling import label_readings
from depthparts.infer.metrics import score, try_model
from depthparts.infer.model import Model
from depthparts.pipeline import Dataset
from depthparts.render.frame import Crop
from depthparts.train.checkpoint import Checkpoint
from depthparts.train.frames import Frames
from depthparts.train.placement import shares_of
from depthparts.train.settings import ForestSettings
from depthparts.train.trainer import train_forest
from depthparts.train.worker import TreeWorker

from ..commands import ROOT, spawn

LENS = np.array([285.0, 285, 0, 0])


@dataclass
class Boards:
    """Frames of a board whose left third is label 0, middle 1 and right 2."""

    frames: int
    depth: int = 2000

    def read(self, start, stop):
        labels = np.tile(np.repeat([0, 1, 2], 10), (20, 1)).astype(np.uint8)
        for index in range(start, stop):
            yield Crop(index, 0, np.full((20, 30), self.depth, np.uint16), labels, None, None, LENS)


def grown(frames, workers=1, seed=0, **settings):
    return train_forest(frames, ForestSettings(**{"trees": 1, "depth": 10} | settings), seed, InProcessPool(workers))


def same(first, second):
    return np.array_equal(first.nodes, second.nodes) and np.array_equal(first.leaves, second.leaves)


def test_a_pattern_that_probes_can_see_is_learned_label_zero_too():
    (crop,) = Boards(1).read(0, 1)
    _, votes = label_readings(Forest(grown(Frames.of([Boards(20)]), max_offset=0.2), False), crop.depth, LENS)
    np.testing.assert_array_equal(votes.argmax(axis=1), crop.labels.ravel())


def test_the_tree_is_the_same_for_any_workers_and_memory_but_not_for_another_seed(small_run):
    frames = Dataset(small_run / "train").crops.between(450, 600)
    (tree,) = grown(frames, rows_per_node=300)
    assert len(tree.leaves) > 300
    for workers, memory in ((2, 1000), (3, 1), (1, 2)):
        assert same(tree, *grown(frames, workers, memory_mb=memory, rows_per_node=300))
    assert not same(tree, *grown(frames, seed=1, rows_per_node=300))


def test_more_workers_than_frames_changes_nothing():
    assert same(*grown(Frames.of([Boards(2)])), *grown(Frames.of([Boards(2)]), 5))


def test_each_worker_reads_only_its_share_of_the_frames():
    reads = []

    class Watched(Boards):
        def read(self, start, stop):
            reads.append((start, stop))
            return super().read(start, stop)

    grown(Frames.of([Watched(12)]), 3)
    assert reads == [(0, 4), (4, 8), (8, 12)]


def test_leaves_hold_the_distribution_of_their_pixels_and_none_is_too_small(small_run):
    frames = Dataset(small_run / "train").crops.between(0, 10)
    (tree,) = grown(frames, pixels_per_image=100_000, depth=7, min_leaf_pixels=50, balance=0)
    counts = np.zeros((len(tree.leaves), 32))
    for crop in frames:
        pixels = (np.argwhere(crop.depth)[:, ::-1] + 1).astype(np.uint16, order="C")
        reached = np.zeros(len(pixels), np.int32)
        descend(tree.nodes, probe_image(crop.depth), fixed_focal_lengths(crop.intrinsics), pixels, reached)
        np.add.at(counts, (-tree.nodes["child"][reached], crop.labels[crop.depth > 0]), 1)
    assert counts.sum(axis=1).min() >= 50
    assert 64 < len(counts) <= 128
    shares = counts / counts.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(tree.leaves[:, 1] / 255, -np.sort(-shares)[:, : tree.leaves.shape[2]], atol=0.002)
    np.testing.assert_array_equal(tree.leaves[:, 0, 0], shares.argmax(axis=1))


def test_each_tree_can_have_its_own_images():
    frames, settings = Frames.of([Boards(10)]), ForestSettings(trees=3, images_per_tree=4)
    for tree, expected in enumerate([[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 0, 1]]):
        ((own, numbers),) = shares_of(frames, settings, tree, [0], 1)
        assert dict(zip(numbers, (crop.left for crop in own), strict=True)) == dict(enumerate(expected))


def test_a_frame_stays_with_its_worker_through_all_trees_and_when_another_is_lost():
    frames, settings = Frames.of([Boards(1000)]), ForestSettings(trees=7, images_per_tree=300)

    def owners(tree, seats):
        shares = shares_of(frames, settings, tree, seats, 4)
        assert sum(len(own) for own, _ in shares) == 300
        assert np.ptp([len(own) for own, _ in shares]) <= 6
        return {(crop.left, seat) for seat, (own, _) in zip(seats, shares, strict=True) for crop in own}

    placed = set.union(*(owners(tree, range(4)) for tree in range(7)))
    assert len(placed) == 1000
    assert {pair for pair in owners(3, range(4)) if pair[1] != 2} < owners(3, [0, 1, 3])


class Mortal(InProcessPool):
    """Loses a worker, and with it a resident, at each of these calls of `grow`."""

    def __init__(self, size, fatal):
        super().__init__(size)
        self.fatal, self.depths = fatal, []

    def submit(self, worker, method, *arguments, results=1):
        if method is TreeWorker.grow and worker == 0:
            self.depths.append(arguments[0])
            if len(self.depths) in self.fatal:
                raise WorkerLost("killed")
        return super().submit(worker, method, *arguments, results=results)

    def regroup(self):
        del self._residents[max(self.size - 1, 1) :]


def test_a_lost_worker_costs_one_round_and_changes_nothing(small_run):
    frames, pool = Dataset(small_run / "train").crops.between(0, 40), Mortal(3, {2, 4})
    (tree,) = train_forest(frames, ForestSettings(trees=1, depth=10), 0, pool)
    assert (pool.depths, pool.size) == ([0, 2, 2, 6, 6], 1)
    assert same(tree, *grown(frames))
    with pytest.raises(ChildProcessError, match="8 times in a row"):
        train_forest(frames, ForestSettings(trees=1, depth=10), 0, Mortal(2, range(99)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on private memory")
def test_frames_several_times_the_memory_allowed_train_all_the_same():
    assert spawn(sys.executable, "-m", "tests.train.past_memory", cwd=ROOT).stdout.split() == ["refused", "trained"]


def test_empty_frames_are_refused():
    with pytest.raises(InputError, match="empty"):
        grown(Frames.of([Boards(3, depth=0)]))


def test_tuning_beats_the_papers_means_on_unseen_frames(small_run):
    model, test = Model.load(small_run / "model.npz"), Dataset(small_run / "test").crops
    untuned = Model.untuned(model.forest, model.ballots)
    assert score(try_model(model, test), "parts")["mAP"] > score(try_model(untuned, test), "parts")["mAP"]


@pytest.mark.parametrize("rounds", [1, 3, 4, 5])
def test_interrupted_training_resumes_at_the_next_round_and_ends_the_same(small_run, tmp_path, monkeypatch, rounds):
    frames, settings = Dataset(small_run / "train").crops.between(0, 30), ForestSettings(trees=2, depth=9)
    expected = train_forest(frames, settings, 0, InProcessPool())
    checkpoint, save, saved = Checkpoint(tmp_path / "checkpoint", "these"), Checkpoint.save, []

    def interrupting(self, number, tree):
        save(self, number, tree)
        saved.append((number, getattr(tree, "depth", "whole")))
        if len(saved) == rounds:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", interrupting)
    with pytest.raises(KeyboardInterrupt):
        train_forest(frames, settings, 0, InProcessPool(), checkpoint=checkpoint)
    assert not Checkpoint(checkpoint.model, "others").load(0).depth
    resumed = train_forest(frames, settings, 0, InProcessPool(2), checkpoint=checkpoint)
    assert saved == [(tree, depth) for tree in (0, 1) for depth in (1, 5, 9, "whole")]
    assert all(same(*pair) for pair in zip(resumed, expected, strict=True))
