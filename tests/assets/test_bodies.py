import numpy as np
import pytest
import trimesh
from depthparts.assets.bulk import measure_girth
from depthparts.assets.cast import Cast, CastSettings
from depthparts.assets.makehuman.shape import Shape, build_body
from depthparts.assets.parts import PART, PART_NAMES, label_points
from depthparts.assets.reference import REFERENCE, REFERENCE_GIRTH
from depthparts.assets.skeleton import other_side
from scipy.spatial import KDTree


def mesh_of(body):
    return trimesh.Trimesh(body.vertices, body.faces, process=False)


def test_the_reference_numbers_are_the_default_adults(body_model):
    body = build_body(body_model.simplified(4000), Shape())
    np.testing.assert_allclose(body.skeleton.offsets[1:], REFERENCE.offsets[1:], atol=0.002)
    np.testing.assert_allclose(body.skeleton.joint_offsets, REFERENCE.joint_offsets, atol=0.004)
    np.testing.assert_allclose(measure_girth(body).trunk, REFERENCE_GIRTH.trunk, atol=0.002)


@pytest.mark.parametrize("triangles", [1500, 4000, 12000])
def test_a_lighter_body_is_closed_and_keeps_its_volume(body_model, triangles):
    light, full = (mesh_of(build_body(model, Shape())) for model in (body_model.simplified(triangles), body_model))
    assert len(light.faces) == triangles
    assert light.is_watertight
    assert light.volume == pytest.approx(full.volume, rel=120 / triangles)


def test_every_part_is_on_the_body_and_mirrors_its_twin(body_model):
    body = build_body(body_model, Shape())
    labels = label_points(body.vertices, body.weights, body.joints)
    assert set(labels) == set(range(1, 32))
    off_centre = body.vertices[:, 0] > 0.002
    twins = KDTree(body.vertices).query(body.vertices[off_centre] * (-1, 1, 1))[1]
    swapped = np.array([PART[other_side(name)] for name in PART_NAMES])
    assert (swapped[labels[off_centre]] == labels[twins]).mean() > 0.995
    assert all(PART_NAMES[label].startswith(("left_", "neck")) for label in set(labels[off_centre]))


def test_parts_follow_one_another_down_the_body(body_model):
    body = build_body(body_model, Shape(height=1.2, age=6))
    labels = label_points(body.vertices, body.weights, body.joints)
    for names in (
        ("head_upper", "head_lower", "torso_upper", "torso_lower", "leg_upper", "knee", "leg_lower", "ankle", "foot"),
        ("shoulder", "arm_upper", "elbow", "arm_lower", "wrist", "hand"),
    ):
        heights = [body.vertices[labels == PART[f"left_{name}"], 1].mean() for name in names]
        assert heights == sorted(heights, reverse=True)


def test_the_cast_spans_heights_ages_sexes_and_weights(cast):
    shapes = [cast.describe(index)[0] for index in range(200)]
    assert 1.1 <= cast.heights.min() < 1.2
    assert 1.95 < cast.heights.max() <= 2.05
    assert min(shape.age for shape in shapes) < 8
    assert max(shape.age for shape in shapes) > 65
    assert 0.35 < np.mean([shape.male for shape in shapes]) < 0.65
    bodies = [build_body(cast.model, shape) for shape in shapes]
    np.testing.assert_allclose([body.height for body in bodies], cast.heights)
    mass_index = [1000 * mesh_of(body).volume / body.height**2 for body in bodies if body.height > 1.6]
    assert min(mass_index) < 18
    assert max(mass_index) > 29


def test_a_child_is_not_a_small_adult(body_model):
    child, adult = build_body(body_model, Shape(height=1.1, age=5)), build_body(body_model, Shape())
    assert measure_girth(child).head / child.height > 1.2 * measure_girth(adult).head / adult.height


def test_a_person_is_the_same_whoever_was_built_before_and_differs_between_splits(body_model, cast):
    again, tested = (Cast(body_model, CastSettings(people=200), 0, split, 4000) for split in ("train", "test"))
    assert cast[0].height != cast[7].height
    np.testing.assert_array_equal(again[7].vertices, cast[7].vertices)
    assert not set(tested.heights) & set(cast.heights)
