import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.rotations import normalised
from depthparts.assets.skeleton import BONE, JOINT
from depthparts.mocap.clips import open_clip
from depthparts.mocap.readers import find_motion_files
from scipy.spatial.transform import Rotation

from .samples import directions

FRAMES = 5


def saved(path, **arrays):
    np.savez(path, **arrays)
    return path


@pytest.fixture
def poses():
    """Standing in a z-up world, with the left arm straight up and the right thigh straight ahead."""
    poses = np.zeros((FRAMES, 55, 3))
    poses[:, 0, 0], poses[:, 16, 2], poses[:, 2, 0] = np.pi / 2, np.pi / 2, -np.pi / 2
    poses[:, 22:] = 1  # fingers and face
    return poses.reshape(FRAMES, -1)


def test_the_named_joints_move_in_every_layout(poses, tmp_path):
    trans = np.tile([1, 2, 0.95], (FRAMES, 1))
    layouts = {
        "h": {"poses": poses[:, :156], "mocap_framerate": 120.0},
        "x": {"poses": poses, "mocap_frame_rate": 120, "markers_latent_vids": np.array({"a": 1})},
        "parts": {"root_orient": poses[:, :3], "pose_body": poses[:, 3:66], "mocap_frame_rate": 120},
        "stacked": {"poses": poses[:, :72].reshape(FRAMES, 24, 3), "mocap_framerate": [120]},
    }
    for name, arrays in layouts.items():
        opened = open_clip(saved(tmp_path / f"{name}.npz", trans=trans, **arrays))
        assert (opened.facts()["up"], opened.facts()["fps"], opened.facts()["unit"]) == ("z", 120, "metres")
        left_arm, _, left_thigh, _, right_arm, _, right_thigh, _ = directions(opened.clip)[0]
        np.testing.assert_allclose(
            [left_arm, left_thigh, right_arm, right_thigh], [(0, 1, 0), (0, -1, 0), (-1, 0, 0), (0, 0, 1)], atol=0.12
        )
        assert opened.clip.joints[0, JOINT["left_ankle"], 1] == pytest.approx(0.07, abs=0.02)


def test_a_y_up_file_stands_too(poses, tmp_path):
    poses[:, :3] = 0
    clip = open_clip(saved(tmp_path / "a.npz", poses=poses, trans=np.tile([0, 0.93, 0], (FRAMES, 1)))).clip
    assert clip.rotations[0, BONE["chest"], 1, 1] == pytest.approx(1)


def test_limbs_turn_as_smplx_turns_them(tmp_path):
    lbs = pytest.importorskip("smplx.lbs", reason="needs the smpl extra")
    import torch
    from depthparts.mocap.readers.amass import JOINTS

    from examples.stand_in import BODY_PARENTS

    poses = np.random.default_rng(0).normal(0, 0.15, (FRAMES, 22, 3))
    poses[:, 0, 0] += np.pi / 2
    rest = np.zeros((22, 3))
    for joint, parent in enumerate(BODY_PARENTS[1:], 1):
        rest[joint] = rest[parent] + JOINTS[joint][2]
    turns = torch.tensor(Rotation.from_rotvec(poses).as_matrix())
    joints = lbs.batch_rigid_transform(turns, torch.tensor(rest).repeat(FRAMES, 1, 1), torch.tensor(BODY_PARENTS))[
        0
    ].numpy()
    expected = normalised(np.diff(joints[:, [[16, 18, 20], [1, 4, 7], [17, 19, 21], [2, 5, 8]]], axis=2)).reshape(
        -1, 8, 3
    )
    clip = open_clip(saved(tmp_path / "a.npz", poses=poses.reshape(FRAMES, -1))).clip
    np.testing.assert_allclose(directions(clip), expected[..., [0, 2, 1]] * (1, 1, -1), atol=1e-6)


def test_a_shape_file_is_passed_over_and_bad_arrays_are_named(poses, tmp_path):
    saved(tmp_path / "shape.npz", betas=np.zeros(16))
    assert find_motion_files([tmp_path, saved(tmp_path / "walk.npz", poses=poses)]) == [tmp_path / "walk.npz"]
    broken = poses.copy()
    broken[3, 7] = 1e12
    for arrays, message in (
        ({"poses": poses[:, :70]}, r"not \(5, 70\)"),
        ({"poses": broken}, "frame 3"),
        ({"poses": poses, "trans": np.zeros((4, 3))}, "`trans`"),
    ):
        with pytest.raises(InputError, match=message):
            open_clip(saved(tmp_path / "bad.npz", **arrays))


TO_Z_UP, TO_CAMERA = (Rotation.from_euler("x", degrees, degrees=True) for degrees in (90, 180))
TO_TILTED_CAMERA = Rotation.from_euler("x", 215, degrees=True)


def make_bowing_poses(world):
    """(60, 24, 3): standing, then bending forwards at the hips, in the coordinates that `world` turns y up into."""
    poses, bend = np.zeros((60, 24, 3)), np.interp(np.arange(60), (30, 50), (0, 1.4))
    poses[:, 0] = (world * Rotation.from_euler("x", bend[:, None])).as_rotvec()
    poses[:, 1:3, 0] = -bend[:, None]
    return poses


def open_poses(tmp_path, **arrays):
    return open_clip(saved(tmp_path / "clip.npz", **arrays)).clip


def assert_same_heights(clip, tmp_path):
    expected = open_poses(tmp_path, poses=make_bowing_poses(TO_Z_UP), trans=np.tile([0, 0, 0.95], (60, 1)))
    assert expected.joints[0, JOINT["head"], 1] > 1.55
    np.testing.assert_allclose(clip.joints[..., 1], expected.joints[clip.frames, :, 1], atol=0.02)


@pytest.mark.parametrize(
    ("world", "position"),
    [
        (Rotation.identity(), (0, 1.15, 0)),
        (Rotation.identity(), (0, 1.15, 0.15)),
        (Rotation.identity(), (0.5, 1.9, -1)),
        (Rotation.identity(), None),
        (TO_CAMERA, (0, 0.2, 4)),
        (TO_CAMERA, (0, 0.2, 45)),
        (TO_CAMERA, None),
        (TO_TILTED_CAMERA, (0, 0.2, 4)),
        (TO_Z_UP, None),
    ],
)
def test_the_actor_stands_in_any_coordinate_system(tmp_path, world, position):
    translation = {"trans": np.tile(position, (60, 1))} if position else {}
    assert_same_heights(open_poses(tmp_path, poses=make_bowing_poses(world), **translation), tmp_path)


def test_an_actor_who_lies_on_a_z_up_floor_stays_lying(tmp_path):
    clip = open_poses(tmp_path, poses=np.zeros((30, 72)), trans=np.tile([0, 0.2, 0.12], (30, 1)))
    assert clip.joints[..., 1].max() < 0.35


@pytest.mark.parametrize("scale", [1, 39.37, 100, 1000])
@pytest.mark.parametrize("height", [0, 0.95])
def test_a_translation_is_rejected_unless_it_is_in_metres(tmp_path, scale, height):
    seconds = np.arange(60) / 30
    trans = scale * np.c_[0.5 * seconds, 0 * seconds, height + 0.015 * np.sin(6 * seconds)]
    poses = make_bowing_poses(TO_Z_UP)[[0] * 60]
    if scale == 1:
        assert open_poses(tmp_path, poses=poses, transl=trans).clearance.max() < 0.04
    else:
        with pytest.raises(InputError, match="`transl` is not in metres"):
            open_poses(tmp_path, poses=poses, transl=trans)


def test_rotation_matrices_and_aist_keys_are_read(tmp_path):
    poses = make_bowing_poses(Rotation.identity())
    matrices = Rotation.from_rotvec(poses).as_matrix()
    for arrays in (
        {"global_orient": matrices[:, :1], "body_pose": matrices[:, 1:]},
        {"poses": matrices.reshape(60, -1)},
        {"smpl_poses": poses.reshape(60, -1), "smpl_trans": np.tile([0, 170, 0], (60, 1)), "smpl_scaling": [94]},
    ):
        assert_same_heights(open_poses(tmp_path, **arrays), tmp_path)
    with pytest.raises(InputError, match="not rotation matrices"):
        open_poses(tmp_path, poses=2 * matrices)


def test_only_nan_in_the_trunk_or_a_limb_drops_a_frame(tmp_path):
    poses, trans = make_bowing_poses(TO_Z_UP), np.tile([0, 0, 0.95], (60, 1))
    poses[3], trans[7], poses[:, 20:] = np.nan, np.inf, np.nan
    clip = open_poses(tmp_path, poses=poses, trans=trans)
    assert set(range(60)) - set(clip.frames) == {3, 7}
    assert_same_heights(clip, tmp_path)
