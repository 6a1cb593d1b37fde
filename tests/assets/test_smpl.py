import os
import pickle
import sys
from types import ModuleType

import numpy as np
import pytest
from depthparts.assets.cast import Cast, CastSettings, OwnAssets
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.imported.smpl import JOINT_OF, bake_smpl
from depthparts.assets.imported.smpl_files import read_model_file
from depthparts.assets.rotations import to_quaternions
from depthparts.assets.skeleton import BONE_NAMES
from depthparts.assets.wardrobe.outfit import Outfit, dress
from depthparts.render.bodies import load_body
from depthparts.render.skinning import pose_figure
from scipy.sparse import csc_matrix
from scipy.spatial.transform import Rotation

from examples.stand_in import BODY_PARENTS, stand_in


@pytest.fixture(scope="module")
def arrays():
    return stand_in()


def pickled(path, content):
    path.write_bytes(pickle.dumps(content, protocol=2))
    return path


def assert_reads_as(path, arrays):
    for name, array in read_model_file(path).items():
        np.testing.assert_array_equal(array, arrays[name])


def test_either_layout_of_posedirs_and_a_sparse_regressor_load(arrays, tmp_path):
    other = {
        "posedirs": arrays["posedirs"].reshape(-1, 207).T,
        "J_regressor": csc_matrix(arrays["J_regressor"]),
        "bs_type": "lrotmin",
    }
    assert_reads_as(pickled(tmp_path / "a.pkl", arrays | other), arrays)


def test_chumpy_objects_load_without_chumpy(arrays, tmp_path):
    module = ModuleType("chumpy.ch")
    module.Ch = type("Ch", (), {"__module__": "chumpy.ch"})
    wrapped = module.Ch()
    vars(wrapped).update(x=arrays["shapedirs"], _dirty_vars={"x"}, _itr=None)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("chumpy", "chumpy.ch"):
            patch.setitem(sys.modules, name, module)
        path = pickled(tmp_path / "a.pkl", arrays | {"shapedirs": wrapped})
    assert_reads_as(path, arrays)


def test_a_pickle_that_names_anything_else_is_refused_and_not_run(arrays, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(InputError, match=r"a\.pkl: it names \w+\.mkdir"):
        load_body(pickled(tmp_path / "a.pkl", arrays | {"extra": Maker()}))
    assert not (tmp_path / "ran").exists()


def test_a_broken_model_is_named(arrays, tmp_path):
    for content, message in (
        ({"f": 1}, "has no v_template"),
        (arrays | {"f": arrays["f"] + 1}, "out of range"),
        ([], "has no"),
    ):
        with pytest.raises(InputError, match=message):
            load_body(pickled(tmp_path / "a.pkl", content))
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(arrays)[:5000])
    with pytest.raises(InputError, match="not a readable SMPL model"):
        load_body(tmp_path / "a.pkl")


def test_without_smplx_the_message_gives_the_command(arrays, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "smplx", None)
    with pytest.raises(InputError, match=r'pip install "\.\[smpl\]"'):
        bake_smpl(pickled(tmp_path / "a.pkl", arrays))


@pytest.mark.parametrize(
    ("joints", "shapes", "kind"), [(24, 10, "SMPL"), (24, 300, "SMPL"), (52, 16, "SMPL-H"), (55, 400, "SMPL-X")]
)
def test_posed_vertices_lie_where_smplx_puts_them(tmp_path, joints, shapes, kind):
    smplx = pytest.importorskip("smplx", reason="needs the smpl extra")
    import torch

    arrays, rng = stand_in(joints, shapes), np.random.default_rng(joints)
    np.savez(tmp_path / "model.npz", **arrays)
    shaped, betas = bake_smpl(tmp_path / "model.npz"), rng.normal(size=10)
    assert shaped.about["kind"] == kind
    pose = np.zeros((joints, 3))
    pose[:22] = rng.normal(0, 0.1, (22, 3))
    pose[[16, 17, 18, 19, 1, 4]] += [(0, 0, -0.7), (0, 0.4, -0.5), (0, -1.2, 0), (0, 0.3, 0), (-0.9, 0, 0), (1.1, 0, 0)]
    model = smplx.SMPL("", data_struct=smplx.utils.Struct(**arrays), num_betas=10, dtype=torch.float64)
    theirs = model(torch.tensor(betas[None]), torch.tensor(pose[1:].reshape(1, -1)), torch.tensor(pose[:1]))
    expected = (theirs.vertices - theirs.joints[:, :1])[0].detach().numpy()

    count = len(expected)
    height = np.ptp((shaped.points + np.tensordot(betas, shaped.directions, 1))[: len(shaped.weights), 1])
    body = shaped.build(height, betas)
    world = Rotation.from_rotvec(pose[:22]).as_matrix()
    for joint, parent in enumerate(BODY_PARENTS[1:], 1):
        world[joint] = world[parent] @ world[joint]
    figure = dress(body, Outfit(), np.zeros((len(body.faces), 16), np.uint8))
    ours = pose_figure(figure, to_quaternions(world[[JOINT_OF[bone] for bone in BONE_NAMES]]))[0].T[:count]
    errors = np.linalg.norm(ours - expected, axis=1)
    assert np.median(errors) < 0.006
    assert np.percentile(errors, 95) < 0.016


def test_smpl_people_vary_and_are_dressed_and_labelled(arrays, body_model, tmp_path):
    pytest.importorskip("smplx", reason="needs the smpl extra")
    settings = CastSettings(people=12, default_weight=0, models=["any"])
    cast = Cast(body_model, settings, 0, "train", 4000, OwnAssets([load_body(pickled(tmp_path / "a.pkl", arrays))]))
    figures = [cast[index] for index in range(12)]
    np.testing.assert_allclose([figure.height for figure in figures], cast.heights)
    assert np.std([figure.bulk.radii[1] / figure.height for figure in figures]) > 0.002
    assert all(
        figure.materials.mean() > 0.3 and set(np.unique(figure.texels)) == set(range(1, 32)) for figure in figures
    )
