import numpy as np
import pytest
from depthparts.assets.parts import PART
from depthparts.assets.skeleton import JOINT
from depthparts.infer.cloud import PartCloud, sample_surface
from depthparts.infer.proposals import ProposalParameters
from scipy.optimize import minimize


def blobs(*specs):
    """Each is (part, centre, points)."""
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(centre, 0.02, (count, 3)) for _, centre, count in specs]).astype(np.float32)
    chances = np.eye(32, dtype=np.float32)[np.concatenate([[PART[part]] * count for part, _, count in specs])]
    return PartCloud(points, np.full(len(points), 1e-4, np.float32), chances)


def test_proposals_are_the_maxima_of_the_density_pushed_back_along_the_line_of_sight():
    cloud = blobs(("left_hand", (0.5, 0, 2), 30), ("left_hand", (-0.5, 0, 2), 90))
    proposals = ProposalParameters.untuned().propose(cloud)
    assert np.isfinite(proposals[..., 0]).sum() == 2
    for proposal, start in zip(proposals[JOINT["left_hand"]], [(-0.5, 0, 2), (0.5, 0, 2)], strict=False):
        mode = minimize(lambda x: -np.exp(-((cloud.points - x) ** 2).sum(axis=1) / 0.065**2).sum(), start).x
        np.testing.assert_allclose(proposal[:3], mode * (1 + 0.039 / np.linalg.norm(mode)), atol=0.002)


def test_the_four_head_parts_make_one_proposal():
    corners = {
        "left_head_upper": (0.02, -0.02),
        "right_head_upper": (-0.02, -0.02),
        "left_head_lower": (0.02, 0.02),
        "right_head_lower": (-0.02, 0.02),
    }
    first, second, *_ = ProposalParameters.untuned().propose(
        blobs(*((part, (*at, 2), 80) for part, at in corners.items()))
    )[JOINT["head"]]
    np.testing.assert_allclose(first[:3], (0, 0, 2.039), atol=0.008)
    assert np.isnan(second).all()


@pytest.mark.parametrize(("focal_length", "millimetres"), [(285, 4000), (570, 1500)])
def test_points_stand_for_the_same_area_from_any_camera(focal_length, millimetres):
    side = round(focal_length * 1000 / millimetres)
    samples = sample_surface(
        np.full((side, side), millimetres, np.uint16), np.array([focal_length, focal_length, 0, 0.0]), 3000.0
    )
    assert samples.areas.sum() == pytest.approx(1, rel=0.04)
    np.testing.assert_allclose(samples.points.mean(axis=0), (0.5, 0.5, millimetres / 1000), atol=0.02)
