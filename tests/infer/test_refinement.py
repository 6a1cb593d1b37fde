import numpy as np
import pytest
from depthparts.assets.skeleton import JOINT, MIRRORED_JOINTS
from depthparts.infer.bones import REST
from depthparts.infer.clues import mirrored, unexplained
from depthparts.infer.metrics import score, try_model
from depthparts.infer.model import Model
from depthparts.infer.refinement import make_subject
from depthparts.infer.sightings import as_candidate, examine
from depthparts.pipeline import Dataset


def test_points_on_a_bone_are_explained_and_those_well_clear_are_not():
    forearm = (REST[JOINT["left_elbow"]] + REST[JOINT["left_wrist"]]) / 2
    points = (forearm + np.outer([0, 0.04, 0.3], (0, 0, 1))).T.astype(np.float32, order="C")
    assert unexplained(points, REST.astype(np.float32)).tolist() == [0, 0, 1]


def test_a_mirrored_subject_has_the_other_sides_modes(small_run):
    model, frame = Model.load(small_run / "model.npz"), Dataset(small_run / "test")[0]
    (one,) = examine(model, [as_candidate(frame.depth)], frame.intrinsics)
    subject = make_subject(model.forest.packed, one.survey, one.votes, one.lens)
    np.testing.assert_array_equal(mirrored(subject).modes, subject.modes[MIRRORED_JOINTS] * (-1, 1, 1, 1))
    for ours, theirs in zip(mirrored(mirrored(subject)), subject, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_the_refiner_improves_on_its_first_guess_and_gives_every_joint(small_run):
    model, test = Model.load(small_run / "model.npz"), Dataset(small_run / "test").crops
    outcomes, idle = try_model(model, test), try_model(Model.untuned(model.forest, model.ballots), test)
    assert score(outcomes, "refined")["within_10cm"] > score(idle, "refined")["within_10cm"] + 0.03
    assert np.isfinite(outcomes.proposals[:, 0, :, 0]).mean() == pytest.approx(1, abs=0.02)
