import json
import sys

import h5py
import numpy as np
import pytest
from depthparts.pipeline import Dataset
from depthparts.pipeline.dataset.shard import ShardFile
from PIL import Image
from pycocotools import mask as masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ..commands import ROOT, contents, refuse, spawn, succeed

EDGE_DEPTHS = [0, 255, 256, 65535]


@pytest.fixture
def exported(small_run, tmp_path, monkeypatch):
    """Exports the test split, with the hardest depths in each crop's corner. Returns the frames."""
    read = ShardFile.read

    def with_edge_depths(*arguments):
        for crop in read(*arguments):
            crop.depth[0, :4] = EDGE_DEPTHS
            yield crop

    monkeypatch.setattr(ShardFile, "read", with_edge_depths)

    def export(form):
        succeed("dataset", "export", small_run / "test", "--format", form, "--out", tmp_path)
        frames = list(Dataset(small_run / "test"))
        assert set(EDGE_DEPTHS) < set(frames[0].depth.ravel().tolist())
        assert "MakeHuman" in json.loads((tmp_path / "export.json").read_text())["credits"][-1]
        return frames

    return export


def assert_describes(record, index, frame):
    (person,) = record["people"]
    assert (record["index"], record["intrinsics"]) == (index, frame.intrinsics.tolist())
    assert person["visible"] == frame.visible.tolist()
    np.testing.assert_allclose(person["joints"], frame.joints, atol=1e-6)


def test_pillow_reads_the_pngs(exported, tmp_path):
    for index, frame in enumerate(exported("png")):
        depth, labels = (Image.open(tmp_path / f"{kind}/{index:08d}.png") for kind in ("depth", "labels"))
        assert (depth.mode, labels.mode) == ("I;16", "P")
        np.testing.assert_array_equal(depth, frame.depth)
        np.testing.assert_array_equal(labels, frame.labels)
        assert_describes(json.loads((tmp_path / f"joints/{index:08d}.json").read_text()), index, frame)


@pytest.mark.parametrize("decoder", [(), ("pil",)])
def test_webdataset_decodes_the_tars(exported, tmp_path, decoder):
    webdataset = pytest.importorskip("webdataset", reason="needs webdataset")
    frames = exported("webdataset")
    samples = webdataset.WebDataset(sorted(map(str, tmp_path.glob("*.tar"))), shardshuffle=False).decode(*decoder)
    for index, (sample, frame) in enumerate(zip(samples, frames, strict=True)):
        np.testing.assert_array_equal(sample["depth.npy.gz"], frame.depth, strict=True)
        np.testing.assert_array_equal(sample["labels.npy.gz"], frame.labels, strict=True)
        assert_describes(sample["json"], index, frame)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_reads_and_scores_the_keypoints_and_masks(exported, tmp_path):
    frames = exported("coco")
    coco = COCO(tmp_path / "person_keypoints.json")
    (category,) = coco.loadCats(coco.getCatIds(["person"]))
    assert {end for bone in category["skeleton"] for end in bone} == set(range(1, 21))
    states = set()
    for index, frame in enumerate(frames):
        (image,), (person,) = coco.loadImgs(index), coco.loadAnns(coco.getAnnIds(index))
        np.testing.assert_array_equal(Image.open(tmp_path / "depth" / image["file_name"]), frame.depth)
        np.testing.assert_array_equal(coco.annToMask(person), frame.labels > 0)
        assert person["bbox"] == masks.toBbox(coco.annToRLE(person)).tolist()
        assert person["area"] == masks.area(coco.annToRLE(person))
        keypoints = np.reshape(person["keypoints"], (20, 3))
        assert person["num_keypoints"] == (keypoints[:, 2] > 0).sum()
        assert not keypoints[keypoints[:, 2] == 0].any()
        seen = frame.joints[frame.visible]
        expected = seen[:, :2] / seen[:, 2:] * frame.intrinsics[:2] + frame.intrinsics[2:]
        np.testing.assert_allclose(keypoints[keypoints[:, 2] == 2, :2], expected.clip(0), atol=0.01)
        states |= set(keypoints[:, 2])
    assert states == {0, 1, 2}
    answers = [
        {"score": 1} | {key: one[key] for key in ("image_id", "category_id", "keypoints")} for one in coco.anns.values()
    ]
    scoring = COCOeval(coco, coco.loadRes(answers), "keypoints")
    scoring.params.kpt_oks_sigmas = np.full(20, 0.07)
    for step in (scoring.evaluate, scoring.accumulate, scoring.summarize):
        step()
    assert scoring.stats[0] == 1


def test_h5py_reads_the_itop_pair_by_itops_conventions(exported, tmp_path):
    frames = exported("itop")
    depth, labels = (h5py.File(tmp_path / f"ITOP_side_test_{name}.h5") for name in ("depth_map", "labels"))
    assert depth["id"][17] == labels["id"][17] == b"00_00017"
    np.testing.assert_array_equal(np.rint(depth["data"][:] * 1000), [frame.depth for frame in frames])
    np.testing.assert_array_equal(labels["segmentation"][:] >= 0, [frame.labels > 0 for frame in frames])
    assert labels["is_valid"][:].all()
    world, pixels, visible = (
        labels[name][:] for name in ("real_world_coordinates", "image_coordinates", "visible_joints")
    )
    assert (world.shape, pixels.shape, visible.shape) == ((120, 15, 3), (120, 15, 2), (120, 15))
    # ITOP's own camera model, in which y is up; and its joint 6 is the right hand.
    np.testing.assert_allclose(world[..., :2] / world[..., 2:] / 0.0035 * (1, -1) + (160, 120), pixels, atol=1.2)
    hand = Dataset.joint_names.index("right_hand")
    np.testing.assert_array_equal(world[:, 6, 2], [frame.joints[hand, 2] for frame in frames])
    numbers, joints = np.nonzero(visible)
    under = labels["segmentation"][:][numbers, pixels[numbers, joints, 1], pixels[numbers, joints, 0]]
    assert (under == joints).mean() > 0.8
    assert (under == joints)[joints < 8].mean() > 0.99


def test_another_export_takes_overwrite_and_leaves_the_users_files(small_run, tmp_path):
    export = ["dataset", "export", small_run / "test", "--out", tmp_path, "--format"]
    succeed(*export, "coco")
    (tmp_path / "images/notes.png").write_text("mine")
    assert "up to date" in succeed(*export, "coco").out
    (tmp_path / "images/00000003.png").unlink()
    assert "exported" in succeed(*export, "coco").out
    assert "kind was coco, now webdataset" in refuse(*export, "webdataset")
    succeed(*export, "webdataset", "--overwrite")
    assert (set(contents(tmp_path)), contents(tmp_path / "images")) == (
        {"export.json", "frames-00000000.tar"},
        {"notes.png": b"mine"},
    )


@pytest.mark.parametrize("context", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*(multi-threaded|worker processes)")
def test_a_dataloader_with_several_workers_batches_every_frame(small_run, context):
    data = pytest.importorskip("torch.utils.data", reason="needs torch")
    dataset = Dataset(small_run / "test")
    batches = list(data.DataLoader(dataset, 50, num_workers=2, multiprocessing_context=context))
    for name in ("depth", "labels", "joints", "visible", "intrinsics"):
        stacked = np.concatenate([getattr(batch, name) for batch in batches])
        np.testing.assert_array_equal(stacked, np.array([getattr(frame, name) for frame in dataset]), strict=True)


def test_ray_data_has_every_frame_once(small_run):
    pytest.importorskip("pandas", reason="needs the cluster extra")
    assert spawn(sys.executable, "-m", "tests.pipeline.into_ray_data", small_run / "train", cwd=ROOT).stdout.endswith(
        "2500\n"
    )
