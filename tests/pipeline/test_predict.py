import json

import numpy as np
import pytest
from depthparts.assets.skeleton import JOINT_NAMES
from depthparts.pipeline import Dataset
from depthparts.render.camera import project
from PIL import Image

from ..commands import FIXTURES, refuse, succeed


@pytest.fixture(scope="module")
def frame():
    return Dataset(FIXTURES / "run/train")[1]


@pytest.fixture
def predict(fixed_model, frame):
    return ["predict", fixed_model, "--json", "--intrinsics", ",".join(map(str, frame.intrinsics))]


def lines_of(result):
    return list(map(json.loads, result.out.splitlines()))


def test_every_format_gives_the_same_joints(predict, frame, tmp_path):
    depth = frame.depth
    for suffix in ("png", "pgm", "tiff"):
        Image.fromarray(depth).save(tmp_path / f"a.{suffix}")
    Image.fromarray((depth / 1000).astype(np.float32)).save(tmp_path / "metres.TIF")
    (tmp_path / "low.pgm").write_bytes(b"P5 320 240 8191\n" + depth.astype(">u2").tobytes())
    (tmp_path / "text.pgm").write_text("P2 320 240 9999\n" + " ".join(map(str, depth.ravel())))
    np.save(tmp_path / "a.npy", depth[..., None] / 1000)
    np.savez(tmp_path / "a.npz", depth=depth[None])
    first, *others = lines_of(succeed(*predict, tmp_path))
    assert len(others) == 7
    assert all(other["people"] == first["people"] for other in others)
    head = first["people"][0]["joints"]["head"]
    assert set(head) == {"position", "pixel", "confidence", "in_view"}
    np.testing.assert_allclose(head["pixel"], project(np.array(head["position"]), frame.intrinsics))


def test_a_stack_gives_a_line_a_frame_with_its_own_intrinsics(fixed_model, predict, frame, tmp_path):
    np.savez(tmp_path / "a.npz", depth=[frame.depth, 0 * frame.depth], intrinsics=frame.intrinsics)
    result = succeed("predict", fixed_model, tmp_path / "a.npz", "--json")
    assert [(line["frame"], len(line["people"])) for line in lines_of(result)] == [(0, 1), (1, 0)]
    assert (result.out, result.err) == (succeed(*predict, tmp_path / "a.npz").out, "")


def test_a_frame_without_intrinsics_is_rejected(fixed_model, frame, tmp_path):
    np.save(tmp_path / "a.npy", frame.depth)
    assert "Give --intrinsics FX,FY,CX,CY, or --camera" in refuse("predict", fixed_model, tmp_path / "a.npy")


def test_pictures_are_drawn_and_never_over_an_input(predict, frame, tmp_path):
    Image.fromarray(frame.depth).save(tmp_path / "a.png")
    succeed(*predict, tmp_path / "a.png", "--picture", tmp_path / "seen.png")
    assert len(Image.open(tmp_path / "seen.png").getcolors(99999)) > 200
    assert "would replace the input" in refuse(*predict, tmp_path / "a.png", "--picture", tmp_path / "a.png")


def test_bad_files_are_named_with_the_cause(predict, frame, tmp_path):
    Image.fromarray((frame.depth // 16).astype(np.uint8)).save(tmp_path / "grey.png")
    (tmp_path / "junk.png").write_text("junk")
    (tmp_path / "junk.npy").write_text("junk")
    np.savez(tmp_path / "other.npz", a=1, b=2)
    causes = {
        "grey.png": "8-bit",
        "junk.png": "not a readable",
        "junk.npy": "not a readable",
        "other.npz": "no array named depth",
        "gone.png": "no such",
    }
    for name, cause in causes.items():
        message = refuse(*predict, tmp_path / name)
        assert name in message
        assert cause in message


def test_real_frames_are_scored_by_joint_name_as_a_dataset_is(small_run, tmp_path):
    frames = list(Dataset(small_run / "test"))
    joints = np.array([frame.joints[::-1] for frame in frames])
    np.savez(
        tmp_path / "a.npz",
        depth=[frame.depth for frame in frames],
        intrinsics=frames[0].intrinsics,
        joints=joints,
        joint_names=JOINT_NAMES[::-1],
    )
    scores = json.loads(succeed("evaluate", small_run / "model.npz", tmp_path, "--json").out)
    assert scores["within_10cm"] == json.loads((small_run / "metrics.json").read_text())["within_10cm"]
    assert scores["per_class_accuracy"] is None


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("joint_names", lambda names: ["head", *(name.title() for name in names[1:])], "are not ours"),
        ("joints", lambda joints: joints * (1, -1, -1), "z forward"),
        ("depth", lambda depth: np.where(depth, depth, 4500), "background"),
        ("intrinsics", lambda lens: 2 * lens, "about 639x479, not 320x240"),
        ("intrinsics", str, "must be numbers"),
    ],
)
def test_real_frames_that_would_be_scored_wrongly_are_refused(small_run, frame, tmp_path, name, spoil, message):
    arrays = {
        "depth": frame.depth,
        "intrinsics": frame.intrinsics,
        "joints": frame.joints[None],
        "joint_names": JOINT_NAMES,
    }
    np.savez(tmp_path / "a.npz", **arrays | {name: spoil(arrays[name])})
    assert message in refuse("evaluate", small_run / "model.npz", tmp_path / "a.npz")
