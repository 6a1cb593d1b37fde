import numpy as np
import pytest
from depthparts.assets.cast import Cast, CastSettings, OwnAssets
from depthparts.assets.figure import TEXELS, Material
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.imported.mhclo import load_garment
from depthparts.assets.makehuman.shape import Shape, base_mesh, build_body
from depthparts.assets.parts import PART, weight_on
from depthparts.assets.simplify import vertex_normals
from depthparts.render.bodies import load_assets
from depthparts.render.raster import NOTHING
from scipy.spatial import KDTree

from ..mocap.samples import write
from .test_wardrobe import drawn

GAP = 0.01


@pytest.fixture(scope="module")
def vest(body_model):
    """The two texts of a garment that lies a centimetre over the chest's skin, and hides it."""
    base = body_model.base_mesh({})[: len(body_model.weights)]
    faces = body_model.faces[(weight_on(body_model.weights, "ribs", "chest") > 0.5)[body_model.faces].all(axis=1)]
    used, renumbered = np.unique(faces, return_inverse=True)
    offsets = 10 * GAP * vertex_normals(base, body_model.faces)[used]
    gauges = [
        f"{name}_scale {column.argmin()} {column.argmax()} {10 * np.ptp(column)}"
        for name, column in zip("xyz", base.T, strict=True)
    ]
    ties = [
        f"{vertex} {vertex} {vertex} 0.5 0.25 0.25 {x} {y} {z}" for vertex, (x, y, z) in zip(used, offsets, strict=True)
    ]
    inner = np.setdiff1d(used, body_model.faces[~np.isin(body_model.faces, used).all(axis=1)])
    head = ["# license CC-BY", "# author: a tailor", "basemesh hm08", "obj_file the vest.obj", *gauges, "verts 0"]
    mesh = ["v 0 0 0"] * len(used) + [
        "f " + " ".join(f"{one}/1" for one in face) for face in renumbered.reshape(-1, 3) + 1
    ]
    return "\n".join([*head, *ties, "", "delete_verts", " ".join(f"{one} - {one}" for one in inner)]), "\n".join(mesh)


def loaded(folder, model, ties, mesh):
    write(folder / "the vest.obj", mesh)
    return load_garment(write(folder / "vest.mhclo", ties), model)


def test_a_garment_keeps_its_distance_from_any_shape(vest, body_model, tmp_path):
    garment = loaded(tmp_path, body_model, *vest)
    assert [garment.about[key] for key in ("slot", "licence", "author")] == ["top", "CC-BY", "a tailor"]
    for shape in (Shape(), Shape(height=1.1, age=5), Shape(height=2, male=1, weight=1, muscle=0.1)):
        skin = build_body(body_model, shape).vertices[garment.anchors[:, 0]]
        gaps = np.linalg.norm(garment.fitted(base_mesh(body_model, body_model, shape)) - skin, axis=1)
        np.testing.assert_allclose(gaps, GAP * shape.height / 1.67, rtol=0.3)


def test_it_replaces_the_generated_top_and_the_skin_beneath(vest, body_model, tmp_path):
    own = OwnAssets(garments=[loaded(tmp_path, body_model, *vest)])
    cast = Cast(body_model, CastSettings(people=3, wardrobe_share=1), 0, "train", 4000, own)
    for figure in (cast[index] for index in range(3)):
        hits = drawn(figure).hits
        hits = hits[hits != NOTHING]
        parts, materials = figure.texels.ravel()[hits], figure.materials[hits // TEXELS]
        assert (materials[parts == PART["left_torso_upper"]] != Material.SKIN).mean() > 0.7
        assert (materials[parts == PART["left_arm_upper"]] == Material.SKIN).mean() > 0.9
        assert ((figure.materials == Material.SKIN) & (figure.texels[:, 0] == PART["left_torso_upper"])).sum() < 80


def test_windows_line_ends_change_nothing_and_damage_is_named(vest, body_model, tmp_path):
    ties, mesh = vest
    clean, other = (
        loaded(tmp_path, body_model, *texts) for texts in (vest, ["\ufeff" + one.replace("\n", "\r\n") for one in vest])
    )
    np.testing.assert_array_equal(clean.offsets, other.offsets)
    for texts, message in (
        ((ties.replace("verts 0\n", "verts 0\n99999\n"), mesh), "vest.mhclo, line 9"),
        ((ties.replace("verts 0\n", "verts 0\n7\n"), mesh), "Is one cut short"),
        ((ties.replace("hm08", "alpha7"), mesh), "base mesh alpha7"),
        ((ties.replace("the vest", "lost"), mesh), "lost.obj is not beside it"),
        ((ties, mesh + "\nf 1 2 99999"), "faces do not fit"),
    ):
        with pytest.raises(InputError, match=message):
            loaded(tmp_path, body_model, *texts)


def test_a_real_wardrobe_is_sorted_and_fits_every_shape(real_data, body_model):
    settings = CastSettings(people=30, wardrobe=str(real_data / "wardrobe"), wardrobe_share=1)
    own = load_assets(settings, body_model)
    slots = [one.about["slot"] for one in own.garments]
    assert {slot: slots.count(slot) for slot in slots} == {"hair": 10, "outfit": 12, "shoes": 6, "hat": 2}
    for shape in (Shape(height=1.1, age=5), Shape(height=2, male=1, weight=1, muscle=0.1)):
        skin, base = KDTree(build_body(body_model, shape).vertices), base_mesh(body_model, body_model, shape)
        assert all(np.median(skin.query(one.fitted(base))[0]) < 0.03 * shape.height for one in own.garments)
    cast = Cast(body_model, settings, 0, "train", 4000, own)
    for figure in (cast[index] for index in range(30)):
        hits = drawn(figure).hits
        hits = hits[hits != NOTHING]
        hips = np.isin(figure.texels.ravel()[hits], [PART["left_torso_upper"], PART["right_leg_upper"]])
        assert (figure.materials[hits[hips] // TEXELS] == Material.SKIN).mean() < 0.5
        assert len(np.unique(figure.texels)) == 31
