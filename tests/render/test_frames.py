from dataclasses import replace

import numpy as np
import pytest
from depthparts.assets.parts import JOINT_PARTS, PART
from depthparts.assets.rotations import about
from depthparts.assets.skeleton import BONE, JOINT
from depthparts.mocap.captures import Haul
from depthparts.mocap.library import PoseSettings, build_library
from depthparts.mocap.poses import Poses
from depthparts.render.camera import project
from depthparts.render.renderer import place, render
from depthparts.render.scene import CameraSettings, SceneSettings, sample_scenes
from depthparts.render.sensor import SensorSettings
from depthparts.render.skinning import pose_figure
from scipy.spatial.transform import Rotation

EXACT = SensorSettings(model="none")


@pytest.fixture(scope="module")
def library():
    return build_library(Haul(), [], PoseSettings(count=300), 0)


def scenes_of(library, cast, count, camera=None, **settings):
    return sample_scenes(
        np.arange(count), library, cast.heights[:20], camera or CameraSettings(), SceneSettings(**settings), 0, "train"
    )


def frame_of(scene, cast, sensor=EXACT):
    return render(scene, cast, sensor).whole(scene.camera.width, scene.camera.height)


def left_arm_raised(clearance=0.0):
    rotations = np.tile(np.eye(3), (1, len(BONE), 1, 1))
    rotations[:, BONE["left_upper_arm"] : BONE["left_hand"] + 1] = about(2, 1.0)
    rotations[:, BONE["right_upper_arm"] : BONE["right_hand"] + 1] = about(2, 1.2)
    return Poses.of(rotations, np.array([clearance]), 0, np.zeros(1))


@pytest.mark.parametrize("heading", [0, 180])
@pytest.mark.parametrize("mirrored", [0, 1])
def test_left_is_the_persons_own_left_however_they_are_turned_or_mirrored(library, cast, heading, mirrored):
    only = replace(library, sets={"train": left_arm_raised()})
    (scene,) = scenes_of(only, cast, 1, heading=(heading, heading), mirror_share=mirrored, distance=(4, 4))
    frame = frame_of(scene, cast)
    left, right = (np.argwhere(frame.labels == PART[f"{side}_hand"]).mean(axis=0) for side in ("left", "right"))
    left_joint, right_joint = frame.joints[[JOINT["left_hand"], JOINT["right_hand"]]]
    # Someone facing the camera has their left on the image's right.
    assert (left[1] > right[1]) == (left_joint[0] > right_joint[0]) == (heading == 0)
    assert (left[0] < right[0]) == (left_joint[1] < right_joint[1]) == (not mirrored)


def test_nearly_every_joint_of_someone_facing_the_camera_is_visible(library, cast):
    only = replace(library, sets={"train": left_arm_raised()})
    scenes = scenes_of(
        only, cast, 40, CameraSettings(pitch=(0, 0), elevation=(1.1, 1.1)), heading=(0, 0), distance=(4, 4)
    )
    assert np.mean([frame_of(scene, cast).visible for scene in scenes]) > 0.93


@pytest.mark.parametrize(
    "camera", [CameraSettings(), CameraSettings(width=200, height=300, intrinsics=(260, 240, 90, 170), roll=(-30, 30))]
)
def test_each_visible_joint_lands_on_its_own_part_just_behind_the_surface(library, cast, camera):
    behind = []
    for scene in scenes_of(library, cast, 60, camera):
        frame = frame_of(scene, cast)
        columns, rows = np.rint(project(frame.joints[frame.visible], frame.intrinsics)).astype(int).T
        assert JOINT_PARTS[frame.visible, frame.labels[rows, columns]].all()
        behind += list(frame.joints[frame.visible, 2] - frame.depth[rows, columns] / 1000)
    assert len(behind) > 500
    assert 0 < np.percentile(behind, 2) < np.percentile(behind, 98) < 0.25


@pytest.mark.parametrize("clearance", [0.0, 0.5])
def test_people_of_any_height_stand_on_the_floor_unless_they_jump(library, cast, clearance):
    for scene in scenes_of(replace(library, sets={"train": left_arm_raised(clearance)}), cast, 10):
        (person,) = scene.people
        vertices, _, _ = place(cast[person.figure], person, scene.camera)
        world = Rotation.from_quat(scene.camera.rotation).inv().apply(vertices.T) + scene.camera.position
        assert world[:, 1].min() == pytest.approx(clearance, abs=1e-4)


def test_the_pelvis_is_in_view_at_the_distance_asked_for(library, cast):
    for scene in scenes_of(library, cast, 100, distance=(1.5, 2)):
        pelvis = frame_of(scene, cast).joints[JOINT["pelvis"]]
        assert (np.abs(project(pelvis, scene.camera.intrinsics) - (160, 120)) < (160, 120)).all()
        assert 1.4 < pelvis[2] < 2.4


def test_blocks_of_floor_are_unlabelled_and_lie_on_the_floor(library, cast):
    heights = []
    for scene in scenes_of(library, cast, 20, distance=(3.5, 4)):
        frame = frame_of(scene, cast, SensorSettings(model="structured_light", floor_share=1))
        rows, columns = np.nonzero((frame.depth > 0) & (frame.labels == 0))
        fx, fy, cx, cy = frame.intrinsics
        points = (
            np.c_[(columns - cx) / fx, (rows - cy) / fy, np.ones(len(rows))] * frame.depth[rows, columns, None] / 1000
        )
        heights += list(Rotation.from_quat(scene.camera.rotation).inv().apply(points)[:, 1] + scene.camera.position[1])
    assert len(heights) > 300
    assert np.percentile(np.abs(heights), 95) < 0.03


def test_a_figure_in_its_rest_pose_and_then_turned_moves_rigidly(cast):
    figure, turn = cast[3], Rotation.from_rotvec((0.4, 2.9, -1))
    vertices, _ = pose_figure(figure, (turn * Rotation.from_quat(figure.bind)).as_quat().astype(np.float32))
    np.testing.assert_allclose(vertices.T, turn.apply(figure.vertices - figure.pivots[0]), atol=1e-5)


def test_an_arm_is_eased_out_of_a_stout_body(cast):
    figure = max((cast[index] for index in range(40)), key=lambda one: one.bulk.radii[3] / one.height)
    rotations = np.tile([0, 0, 0, 1], (len(BONE), 1)).astype(np.float32)
    rotations[BONE["left_upper_arm"] : BONE["left_hand"] + 1] = Rotation.from_euler("z", -100, degrees=True).as_quat()
    _, joints = pose_figure(figure, rotations)
    assert joints[JOINT["left_wrist"], 0] > joints[JOINT["left_shoulder"], 0]


@pytest.mark.parametrize(("split", "share"), [("train", 0.3), ("tune", 0), ("test", 0)])
def test_only_training_poses_are_made_athletic(library, cast, split, share):
    plain, sporting = (
        sample_scenes(np.arange(400), library, cast.heights, CameraSettings(), settings, 0, split)
        for settings in (SceneSettings(), SceneSettings(athletic_share=0.3))
    )
    changed = [(a.people[0].rotations != b.people[0].rotations).any() for a, b in zip(plain, sporting, strict=True)]
    assert np.mean(changed) == pytest.approx(share, rel=0.2)
