import numpy as np
from depthparts.infer import Tracker
from depthparts.infer.bones import REST, lengths_of
from depthparts.infer.people import person_from

LENS = np.array([285.0, 285, 160, 120])
STANDING = REST * (1, -1, -1) + (0, 0, 3)


def seen(*bodies):
    return [person_from(np.c_[joints, np.full(20, 0.9)], LENS, (240, 320)) for joints in bodies]


def test_a_still_person_is_steadier_and_their_bones_stop_changing():
    tracker, raw = Tracker(LENS, (320, 240)), STANDING + np.random.default_rng(0).normal(0, 0.01, (90, 20, 3))
    smooth = np.array([tracker.update(seen(joints))[0].as_array()[:, :3] for joints in raw])
    assert np.abs(np.diff(smooth, axis=0)).mean() < 0.4 * np.abs(np.diff(raw, axis=0)).mean()
    assert np.ptp(lengths_of(smooth[40:]), axis=0).max() < 1e-6
    assert np.abs(smooth[40:] - STANDING).max() < 0.03


def test_identities_last_through_a_change_of_order_and_a_gap_and_keep_up_with_a_walk():
    tracker = Tracker(LENS, (320, 240))
    for frame in range(60):
        bodies = {0: STANDING + np.array([frame / 30 - 1, 0, 0]), 1: STANDING + np.array([1 - frame / 30, 0, 1])}
        present = [0] if 20 < frame < 28 else [frame % 2, 1 - frame % 2]
        people = tracker.update(seen(*(bodies[who] for who in present)))
        assert [person.id for person in people] == present
    assert np.abs(people[0].as_array()[:, :3] - bodies[1]).max() < 0.03


def test_a_joint_outside_the_image_says_so():
    (person,) = seen(STANDING + np.array([1.5, 0, 0]))
    assert (person.joints["left_hand"].in_view, person.joints["right_hand"].in_view) == (False, True)
