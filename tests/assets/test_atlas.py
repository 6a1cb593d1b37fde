import numpy as np
import pytest
from depthparts.assets.cast import Cast, CastSettings
from depthparts.assets.charts import CHART, CHART_NAMES
from depthparts.assets.figure import Wear
from depthparts.assets.skeleton import other_side


def test_the_charts_have_denseposes_numbers():
    assert len(CHART_NAMES) == 25
    known = {"torso_front": 2, "right_hand": 3, "left_foot": 5, "right_upper_leg_front": 9, "left_lower_leg_back": 12}
    assert {name: CHART[name] for name in known} == known
    assert (CHART["left_upper_arm_back"], CHART["right_lower_arm_front"], CHART["head_left"]) == (15, 22, 24)


def test_coordinates_lead_back_to_their_point(cast):
    vertices = cast.atlas.body.vertices
    coordinates = cast.atlas.coordinates(vertices)
    gaps = np.linalg.norm(cast.atlas.points(coordinates) - vertices, axis=1)
    assert set(coordinates[:, 0]) == set(range(1, 25))
    assert np.median(gaps) < 0.006
    assert np.percentile(gaps, 99) < 0.05  # the inside of the mouth, and fingers that hide each other


@pytest.mark.parametrize(
    ("start", "end", "offset", "chart"),
    [
        ("spine", "neck", (0, 0, 0.2), "torso_front"),
        ("spine", "pelvis", (0, 0, -0.2), "torso_back"),
        ("head", "head", (0.1, 0, 0), "head_left"),
        ("left_hip", "left_knee", (0, 0, 0.1), "left_upper_leg_front"),
        ("right_knee", "right_ankle", (0, 0, -0.1), "right_lower_leg_back"),
        ("left_shoulder", "left_elbow", (0, 0, -0.06), "left_upper_arm_back"),
        ("right_hand", "right_hand", (0, 0, 0), "right_hand"),
    ],
)
def test_charts_lie_where_their_names_say(cast, start, end, offset, chart):
    body = cast.atlas.body
    nearest = np.linalg.norm(body.vertices - (body.at(start) + body.at(end)) / 2 - offset, axis=1).argmin()
    assert CHART_NAMES[cast.atlas.coordinates(body.vertices[[nearest]])[0, 0]] == chart


def test_limbs_mirror_each_other(cast):
    points = cast.atlas.body.vertices
    own, mirrored = (cast.atlas.coordinates(one).astype(int) for one in (points, points * (-1, 1, 1)))
    twins = np.array([CHART[other_side(name)] for name in CHART_NAMES])
    on_limbs = twins[own[:, 0]] != own[:, 0]
    is_alike = (twins[own[:, 0]] == mirrored[:, 0]) & (np.abs(own - mirrored)[:, 1:] <= 3).all(axis=1)
    assert is_alike[on_limbs].mean() > 0.95


def test_a_place_on_the_skin_is_the_same_on_every_shape_and_under_clothes(body_model, cast):
    bare = Cast(body_model, CastSettings(people=2, dressed=False), 5, "test", 4000)
    np.testing.assert_array_equal(bare.coat(0).points, bare.coat(1).points)
    assert bare[0].height != bare[1].height
    for index in range(10):
        skin = cast[index].skin
        np.testing.assert_array_equal(cast.coat(index).points[: len(skin)], bare.coat(0).points[skin])


def test_a_skirt_takes_the_coordinates_of_the_hips_and_legs_beneath(cast):
    for index in [one for one in range(40) if cast.describe(one)[1].kind in ("skirt", "dress")][:4]:
        coat, hanging = cast.coat(index), np.s_[len(cast[index].skin) :]
        charts = cast.atlas.coordinates(coat.points[hanging][coat.wear[hanging] == Wear.BOTTOM])[:, 0]
        names = {CHART_NAMES[chart] for chart in charts}
        assert {"left_upper_leg_front", "right_upper_leg_back"} <= names
        assert not any("arm" in name or "hand" in name for name in names)
