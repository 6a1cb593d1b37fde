"""Exports and batches of frames with several people, from a dataset that needs no trained run."""

import json

import cv2
import h5py
import numpy as np
import pytest
from depthparts.pipeline import Dataset

from ..commands import succeed


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    directory = tmp_path_factory.mktemp("room_exports")
    succeed("poses", "--out", directory / "poses.npz", "--count=20", "--workers=0")
    options = "--images=12", "--rooms", "--set=bodies.people=2", "--set=rooms.people=[1,2]", "--workers=0"
    succeed("dataset", "generate", directory / "poses.npz", "--out", directory / "rooms", *options)
    return directory / "rooms"


def export_dataset(dataset, format_name, output_directory):
    return succeed("dataset", "export", dataset, "--format", format_name, "--out", output_directory, "--workers=0")


def test_coco_images_have_contrast_in_8_bits_and_depth_is_exact(rooms, tmp_path):
    export_dataset(rooms, "coco", tmp_path)
    level_counts = []
    for index, frame in enumerate(Dataset(rooms)):
        grey = cv2.imread(str(tmp_path / f"images/{index:08d}.png"))[..., 0]
        depth = cv2.imread(str(tmp_path / f"depth/{index:08d}.png"), cv2.IMREAD_UNCHANGED)
        np.testing.assert_array_equal(depth, frame.depth, strict=True)
        np.testing.assert_array_equal(grey > 0, depth > 0)
        assert (np.diff(grey[depth > 0][depth[depth > 0].argsort()].astype(int)) <= 0).all()
        level_counts += [len(np.unique(grey[person.mask])) for person in frame.people if person.mask.sum() > 500]
    assert np.median(level_counts) >= 15


def test_itop_marks_frames_with_several_people_invalid(rooms, tmp_path):
    export_dataset(rooms, "itop", tmp_path)
    frames = list(Dataset(rooms))
    assert {len(frame.people) for frame in frames} == {1, 2}
    with h5py.File(tmp_path / "ITOP_side_train_labels.h5") as labels:
        assert labels["is_valid"][:].tolist() == [len(frame.people) == 1 and frame.labels.any() for frame in frames]


def test_an_export_of_an_earlier_revision_is_written_again(rooms, tmp_path):
    export_dataset(rooms, "itop", tmp_path)
    assert "up to date" in export_dataset(rooms, "itop", tmp_path).out
    record = json.loads((tmp_path / "export.json").read_text())
    del record["revision"]
    (tmp_path / "export.json").write_text(json.dumps(record))
    assert "exported" in export_dataset(rooms, "itop", tmp_path).out


def test_a_batch_gives_its_readings_and_people_as_documented(rooms):
    data = pytest.importorskip("torch.utils.data", reason="needs torch")
    frames = list(Dataset(rooms))
    (batch,) = data.DataLoader(Dataset(rooms), batch_size=12)
    np.testing.assert_array_equal(batch.depth.float() / 1000 > 0, [frame.depth > 0 for frame in frames])
    assert batch.all_joints[:, :, 0, 0].isfinite().sum(dim=1).tolist() == [len(frame.people) for frame in frames]
    np.testing.assert_equal([frame.people for frame in batch.unbatch()], [frame.people for frame in frames])
    with pytest.raises(ValueError, match="unbatch"):
        _ = batch.people
