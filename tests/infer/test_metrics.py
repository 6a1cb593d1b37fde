from collections import Counter

import numpy as np
import pytest
from depthparts.assets.skeleton import JOINT
from depthparts.infer.metrics import Outcomes, average_precision, score

NONE = (np.nan,) * 4


def precision_of(frames, visible):
    return average_precision(np.array(frames, float), np.zeros((len(frames), 3)), np.array(visible))


def test_average_precision_worked_out_by_hand():
    frames = [[(0, 0, 0.09, 0.9), (0, 0, 0, 0.8)], [(0, 0, 0.11, 0.7), (0, 0, 0, 0.6)], [NONE, NONE]]
    # Ranked: right, wrong (a second for one joint), wrong (too far), right; and one joint is missed.
    assert precision_of(frames, [True] * 3) == pytest.approx((1 / 1 + 2 / 4) / 3)


def test_a_hidden_joint_is_no_miss_but_a_wrong_guess_at_it_is_wrong():
    assert precision_of([[(0, 0, 0, 0.5)], [NONE]], [True, False]) == 1
    assert precision_of([[(0, 0, 0, 0.5)], [(1, 0, 0, 0.9)]], [True, False]) == 0.5


def test_headline_scores_count_the_sixteen_labelled_joints_and_the_person_parts():
    proposals, truth = np.zeros((1, 3, 20, 1, 4)), np.zeros((1, 20, 3))
    proposals[0, :, [JOINT["head"], JOINT["pelvis"]]] = np.nan
    truth[0, JOINT["neck"]] = np.nan
    confusion = np.zeros((32, 32), int)
    confusion[0, 1], confusion[1, 1], confusion[2, 2], confusion[2, 0] = 50, 1, 10, 30
    confusion = np.array([confusion, np.eye(32)])
    scores = score(Outcomes(proposals, truth, np.zeros((1, 20), bool), confusion, Counter()), "parts")
    assert scores["within_10cm"] == pytest.approx(14 / 15)
    assert scores["per_class_accuracy"] == pytest.approx((1 + 0.25) / 2)
    assert scores["per_class_accuracy_unpooled"] == 1
