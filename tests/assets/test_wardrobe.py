import numpy as np
import pytest
from depthparts.assets.figure import Material
from depthparts.assets.makehuman.shape import Shape
from depthparts.assets.parts import PART
from depthparts.assets.wardrobe.drape import Tube
from depthparts.assets.wardrobe.garments import Cloth, Skirt, Top, Trousers
from depthparts.assets.wardrobe.headwear import STYLES, Headwear
from depthparts.assets.wardrobe.outfit import KINDS, Outfit
from depthparts.render.raster import NOTHING, rasterise


def wearing(cast, *layers):
    return cast.build(Shape(), Outfit("test", layers))


def drawn(figure, turned=False):
    x, y, z = figure.vertices.T
    x, z = (-z, x) if turned else (x, z)
    return rasterise(np.array([x, 0.9 - y, 4 - z]), figure.faces, (800.0, 800.0, 150.0, 220.0), 300, 440, margin=999)


def area_of(figure, part):
    hits = drawn(figure).hits
    return (figure.texels.ravel()[hits[hits != NOTHING]] == PART[part]).sum()


def test_a_tube_without_taper_falls_straight_from_the_widest_ring():
    height, angle = (grid.ravel() for grid in np.meshgrid(np.linspace(0, 1, 60), np.linspace(0, 6.28, 80)))
    cone = np.c_[0.2 * height * np.cos(angle), height, 0.2 * height * np.sin(angle)]
    hung = cone + Tube(cone, np.array([0, 1.0, 0]), np.zeros(3), taper=0, ease=0.01).push(cone)
    np.testing.assert_allclose(np.hypot(hung[:, 0], hung[:, 2])[height > 0], 0.21, atol=0.004)


@pytest.mark.parametrize(
    ("garment", "part"),
    [(lambda cloth: Top(cloth, 2, 0), "left_wrist"), (lambda cloth: Trousers(cloth, 2), "left_leg_lower")],
)
def test_baggy_clothes_widen_the_outline_and_tight_ones_follow_it(cast, garment, part):
    bare = area_of(wearing(cast), part)
    assert bare <= area_of(wearing(cast, garment(Cloth(0, 0.002, 0))), part) < 1.15 * bare
    assert area_of(wearing(cast, garment(Cloth(1, 0.002, 0))), part) > 1.4 * bare


def test_a_short_sleeve_leaves_the_forearm_as_it_was(cast):
    assert area_of(wearing(cast, Top(Cloth(1, 0.005, 0), 0.6, 0)), "left_arm_lower") == area_of(
        wearing(cast), "left_arm_lower"
    )


def test_a_skirt_closes_the_gap_between_the_legs_and_shows_no_skin(cast):
    knees = np.s_[270:310, 125:176]
    assert (drawn(wearing(cast)).hits[knees] == NOTHING).any()
    figure = wearing(cast, Skirt(1.5, 0.03, 0))
    hits = drawn(figure).hits[knees]
    assert (hits != NOTHING).all()
    assert (figure.materials[hits // 16] == Material.CLOTH).all()


def test_each_hair_style_and_hat_has_an_outline_of_its_own(cast):
    outlines = set()
    for style in STYLES:
        figure = wearing(cast, Headwear(style, 1, 0))
        outlines.add(tuple((drawn(figure, turned).hits != NOTHING).sum() for turned in (False, True)))
    assert len(outlines) == len(STYLES) >= 8


def test_the_cast_wears_every_kind_of_outfit_and_all_of_it_is_skinned_and_labelled(cast):
    assert {cast.describe(index)[1].kind for index in range(200)} == set(KINDS)
    for index in range(60):
        figure = cast[index]
        assert np.isfinite(figure.vertices).all()
        assert figure.faces.max() < len(figure.vertices)
        assert 1 <= figure.texels.min() <= figure.texels.max() <= 31
        np.testing.assert_allclose(figure.vertex_weights.sum(axis=1), 1, atol=1e-5)
