import json
import sys

import numpy as np
import pytest
from depthparts.assets.atlas import Atlas
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.makehuman.download import default_body_model
from depthparts.assets.rotations import about
from depthparts.assets.skeleton import JOINT_NAMES
from depthparts.infer import PoseEstimator
from depthparts.infer.colour.windows import Window
from depthparts.pipeline import Dataset
from depthparts.pipeline.colour_files import open_video
from depthparts.render.camera import project
from PIL import Image

from examples.film import write_video

from ..commands import COMMAND, SMALL_NETWORK, refuse, run_in_process, spawn, succeed
from ..servers.tracing import LOOPBACK, addresses_used_by

FRAMES = 4


@pytest.fixture(scope="module")
def overfitted(nets, tmp_path_factory):
    """A run of the real network, from nothing, that has seen its few training frames many times."""
    folder = tmp_path_factory.mktemp("network") / "run"
    settings = [f"dataset.images={FRAMES}", "network.passes=400", "network.batch=8", "network.replicas=1"]
    settings += ["colour.occluded_share=0"]
    succeed("run", "network", "--out", folder, "--workers=0", *SMALL_NETWORK, *(f"--set={one}" for one in settings))
    return folder


def predictions(run, *arguments):
    return list(map(json.loads, succeed("predict", run / "model.npz", "--json", *arguments).out.splitlines()))


def field(record, name):
    (person,) = record["people"]
    return np.array([person["joints"][joint][name] for joint in JOINT_NAMES])


def test_the_network_overfits_a_few_frames(overfitted):
    from depthparts.infer import ColourEstimator

    estimator, atlas = ColourEstimator.load(overfitted / "model.npz"), Atlas(default_body_model())
    for frame in Dataset(overfitted / "train"):
        # One look, since `find` also looks in a mirror, and it has not seen these frames so.
        pixels, on_person = project(frame.joints, frame.intrinsics), frame.labels > 0
        (reading,) = estimator.read(Image.fromarray(frame.colour), [Window.around(pixels)])
        found, true = (atlas.points(one[on_person]) for one in (reading.surface(160, 160), frame.surface))
        assert np.linalg.norm(reading.positions - frame.joints + frame.joints[3], axis=1).mean() < 0.06
        assert np.linalg.norm(reading.pixels - pixels, axis=1).mean() < 4
        assert (np.linalg.norm(found - true, axis=1) < 0.1).mean() > 0.6


def test_a_run_is_scored_and_reported(overfitted):
    scores = json.loads((overfitted / "metrics.json").read_text())
    assert (scores["method"], scores["frames"], scores["joints"]["pelvis"]["error_mm"]) == ("network", 6, None)
    assert f"{scores['error_mm']:.0f} mm</b>" in (overfitted / "report.html").read_text()


def test_a_photo_gives_the_same_joints_however_it_is_saved(overfitted, tmp_path):
    frame = Dataset(overfitted / "train")[0]
    photo, exif = Image.fromarray(frame.colour), Image.Exif()
    exif[0x0112] = 8
    photo.save(tmp_path / "1.png")
    photo.convert("RGBA").save(tmp_path / "2.PNG")
    photo.rotate(-90).save(tmp_path / "10.png", exif=exif)
    plain, *others = predictions(overfitted, tmp_path, "--picture", tmp_path / "seen")
    assert [one["people"] for one in others] == [plain["people"]] * 2
    assert len(list((tmp_path / "seen").glob("*.png"))) == 3
    assert not field(plain, "position")[JOINT_NAMES.index("pelvis")].any()
    assert np.median(np.abs(field(plain, "pixel") - project(frame.joints, frame.intrinsics))) < 4
    (placed,) = predictions(overfitted, tmp_path / "1.png", "--intrinsics", ",".join(map(str, frame.intrinsics)))
    np.testing.assert_allclose(field(placed, "position")[:, 2].mean(), frame.joints[:, 2].mean(), rtol=0.2)
    np.testing.assert_allclose(project(field(placed, "position"), frame.intrinsics), field(placed, "pixel"), atol=1e-6)


@pytest.mark.parametrize("turns", [1, 2])
def test_someone_on_their_side_or_head_is_read_the_right_way_up(overfitted, tmp_path, turns):
    frame, roll = Dataset(overfitted / "train")[0], about(2, turns * np.pi / 2)
    Image.fromarray(np.rot90(frame.colour, turns)).save(tmp_path / "a.png")
    (record,), joints = predictions(overfitted, tmp_path / "a.png"), frame.joints @ roll
    assert np.median(np.abs(field(record, "pixel") - project(joints, frame.intrinsics))) < 4
    assert np.median(np.abs(field(record, "position") - joints + joints[3])) < 0.1


def test_a_video_is_followed_and_written_as_bvh(overfitted, tmp_path):
    # The most upright: the tracker turns one who lies, and this network knows its frames only as they are.
    frame = min(Dataset(overfitted / "train"), key=lambda one: (one.joints[1] - one.joints[3])[1])
    write_video(tmp_path / "a.mp4", [frame._replace(colour=np.roll(frame.colour, shift, 1)) for shift in range(12)])
    records = predictions(overfitted, tmp_path / "a.mp4", "--bvh", tmp_path / "a.bvh")
    assert [record["frame"] for record in records] == list(range(12))
    assert 6 < np.median(field(records[-1], "pixel")[:, 0] - field(records[0], "pixel")[:, 0]) < 14
    assert "Frames: 12\nFrame Time: 0.033333" in (tmp_path / "a.bvh").read_text()


def write_clip(path, pixels, times, rotation=0, is_flipped=False):
    import av

    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, width=pixels.shape[1], height=len(pixels))
        stream.set_display_rotation(rotation, hflip=is_flipped)
        for time in times:
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = time
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(("rotation", "is_flipped"), [(-90, False), (90, False), (180, False), (0, True), (90, True)])
def test_a_video_is_turned_as_a_player_shows_it(nets, tmp_path, rotation, is_flipped):
    pixels = np.zeros((32, 48, 3), np.uint8)
    pixels[:16, :16] = 255
    with open_video(write_clip(tmp_path / "a: é.mov", pixels, [0], rotation, is_flipped)) as video:
        expected = np.rot90(pixels, rotation // 90)[:, :: -1 if is_flipped else 1]
        np.testing.assert_allclose(next(video.frames)[1], expected, atol=12)


def test_frames_that_come_unevenly_keep_their_times(overfitted, tmp_path):
    clip = write_clip(tmp_path / "a.mkv", Dataset(overfitted / "train")[1].colour, [5, 6, 7, 30, 55])
    records = predictions(overfitted, clip, "--bvh", tmp_path / "a.bvh")
    assert [record["time"] for record in records] == pytest.approx([0, 0.04, 0.08, 1, 2])
    assert "Frames: 51\nFrame Time: 0.040000" in (tmp_path / "a.bvh").read_text()
    assert predictions(overfitted, clip, "--fps=100")[-1]["time"] == 0.04


def test_coco_files_are_read_as_labelling_tools_write_them(nets, tmp_path):
    from depthparts.pipeline.coco_keypoints import read_coco

    (tmp_path / "val2017/a").mkdir(parents=True)
    (tmp_path / "val2017/a/b.jpg").touch()
    (tmp_path / "annotations").mkdir()
    people = [
        {},
        {"keypoints": []},
        {"keypoints": [9, 9, 2, 0, 0, 0, 5, 5, 2]},
        {"keypoints": [9, 9, 2, 1, 2, 1, 3, 40, 2]},
    ]
    content = {
        "categories": [{"id": 7, "keypoints": ["nose", "LeftShoulder", "right hip"]}],
        "images": [{"id": 1, "file_name": "a\\b.jpg", "width": 0, "height": None}],
        "annotations": [{"id": number, "image_id": 1, "category_id": 7} | one for number, one in enumerate(people)],
    }
    (path := tmp_path / "annotations/mine.json").write_text(json.dumps(content), "utf-8-sig")
    (photo,) = read_coco(path)
    assert photo.pixels[np.isfinite(photo.pixels[:, 0])].tolist() == [[1, 2], [3, 40]]
    assert (photo.path, photo.size, photo.window[:2]) == (tmp_path / "val2017/a/b.jpg", None, (2, 21))
    content["annotations"][3]["keypoints"].pop()
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match="annotation 3: 8 numbers for 3 keypoints"):
        read_coco(path)


def test_a_coco_file_scores_as_the_dataset_that_it_was_exported_from(overfitted, tmp_path):
    succeed("dataset", "export", overfitted / "train", "--format=coco", "--out", tmp_path)
    (tmp_path / "person_keypoints.json").rename(tmp_path / "instances_default.json")
    (tmp_path / "run.json").write_text("{}")
    result = succeed("evaluate", overfitted / "model.npz", tmp_path, overfitted / "train", "--json")
    photos, frames = json.loads(result.out)["sources"].values()
    assert (photos["frames"], photos["error_mm"]) == (FRAMES, None)
    assert photos["pck"] == pytest.approx(frames["pck"], abs=0.05)
    (tmp_path / "images/00000002.png").unlink()
    assert "00000002.png is not beside it" in refuse("evaluate", overfitted / "model.npz", tmp_path)


def test_a_bad_file_in_a_folder_costs_the_others_nothing(overfitted, tmp_path):
    (tmp_path / "a.heic").write_bytes(b"no")
    (tmp_path / "b.mp4").touch()
    Image.fromarray(Dataset(overfitted / "train")[0].colour).save(tmp_path / "c.png")
    result = run_in_process("predict", overfitted / "model.npz", tmp_path, "--json")
    assert list(map(json.loads, result.out.splitlines())) == predictions(overfitted, tmp_path / "c.png")
    assert result.status != 0
    assert all(words in result.err for words in ("a.heic: not a readable", "b.mp4: not a readable", "2 of the 3 files"))


def test_bad_input_is_refused_with_its_cause(overfitted, tmp_path):
    model = overfitted / "model.npz"
    (tmp_path / "a.jpg").write_bytes(b"\xff\xd8\xff")
    assert "a.jpg: not a readable image" in refuse("predict", model, tmp_path / "a.jpg")
    assert "is for depth frames" in refuse("predict", model, tmp_path / "a.jpg", "--depth-scale=0.001")
    Image.new("RGB", (300, 400)).save(tmp_path / "tall.png")
    assert "Swap fx" in refuse("predict", model, tmp_path / "tall.png", "--intrinsics=3200,3200,2016,1512")
    (tmp_path / "empty.mp4").touch()
    assert "empty.mp4: not a readable video" in refuse("predict", model, tmp_path / "empty.mp4")
    (tmp_path / "a.json").write_text('{"images": []}')
    assert "not a COCO keypoints file" in refuse("evaluate", model, tmp_path / "a.json")
    assert "name test/" in refuse("evaluate", model, overfitted)
    write_video(tmp_path / "other.mp4", [Dataset(overfitted / "train")[0]])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    assert "list.mp4: not a readable video" in refuse("predict", model, tmp_path / "list.mp4")
    with pytest.raises(InputError, match="ColourEstimator"):
        PoseEstimator.load(model)
    depth = "dataset", "generate", overfitted / "poses.npz", "--images=2", "--set=bodies.people=1"
    succeed(*depth, "--out", tmp_path / "depth")
    assert "has no colour or surface" in refuse(
        "train", tmp_path / "depth", "--method=network", "--out", tmp_path / "m"
    )


def test_two_workers_of_ray_train_keep_to_loopback_and_give_the_model_of_one(overfitted, tmp_path):
    train = ["train", overfitted / "train", "--method=network", *SMALL_NETWORK, "--set=network.batch=2"]
    train.append("--set=network.passes=3")
    addresses = addresses_used_by(tmp_path, COMMAND, *train, "--out", tmp_path / "2.npz", "--workers=2")
    assert addresses <= LOOPBACK
    succeed(*train, "--out", tmp_path / "0.npz", "--workers=0")
    assert (tmp_path / "2.npz").read_bytes() == (tmp_path / "0.npz").read_bytes()


def test_depth_work_does_not_import_torch():
    modules = "depthparts.pipeline.stages.run, depthparts.pipeline.predict.depth, depthparts.pipeline.report"
    loaded = spawn(sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)").stdout.split()
    assert not {"torch", "timm", "av", "depthparts.render.colour"} & set(loaded)
