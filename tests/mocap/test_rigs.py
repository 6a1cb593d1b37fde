import re

import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.rotations import normalised
from depthparts.assets.skeleton import BONE, JOINT
from depthparts.mocap.clips import OpenClip, open_clip
from depthparts.mocap.readers import find_motion_files, read_motions
from scipy.spatial.transform import Rotation

from .samples import acting, bvh_text, directions, humanoid, limb_directions, positions, standing, still, write

SIDED = ("Shoulder", "Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot")
# The sides, and a pattern for each of SIDED.
FAMILIES = {
    "100style": (("Left", "Right"), "*Collar *Shoulder *Elbow *Wrist *Hip *Knee *Ankle"),
    "rokoko": (("Left", "Right"), "*Shoulder *Arm *ForeArm *Hand *Thigh *Shin *Foot"),
    "smpl": (("L", "R"), "*_Collar *_Shoulder *_Elbow *_Wrist *_Hip *_Knee *_Ankle"),
    "smpl unity": (
        ("L", "R"),
        "m_avg_*_Collar m_avg_*_Shoulder m_avg_*_Elbow m_avg_*_Wrist m_avg_*_Hip m_avg_*_Knee m_avg_*_Ankle",
    ),
    "biped": (("Bip01 L ", "Bip01 R "), "*Clavicle *UpperArm *Forearm *Hand *Thigh *Calf *Foot"),
    "rigify": (("L", "R"), "shoulder.* upper_arm.* forearm.* hand.* thigh.* shin.* foot.*"),
    "vrm": (("L", "R"), "J_*_Shoulder J_*_UpperArm J_*_LowerArm J_*_Hand J_*_UpperLeg J_*_LowerLeg J_*_Foot"),
    "mmd": (("左", "右"), "*肩 *腕 *ひじ *手首 *足 *ひざ *足首"),
    "french": (("G", "D"), "Clavicule_* Bras_* AvantBras_* Main_* Cuisse_* Mollet_* Pied_*"),
    "numbered": (("l", "r"), "j_*1 j_*2 j_*3 j_*4 k_*1 k_*2 k_*3"),
}


def renamer(family):
    sides, patterns = FAMILIES[family]
    names = {
        ours + joint: pattern.replace("*", theirs)
        for ours, theirs in zip(("Left", "Right"), sides, strict=True)
        for joint, pattern in zip(SIDED, patterns.split(), strict=True)
    }
    return lambda name: names.get(name, f"bone{sum(name.encode())}")


def extended(motion, skeleton, **joints):
    """With more joints, each (parent, offset), that never turn."""
    rest = {name: Rotation.identity(len(motion["Hips"])) for name in joints}
    return motion | rest, skeleton | {
        name: (parent, np.array(offset, float)) for name, (parent, offset) in joints.items()
    }


def with_toes(motion):
    return extended(motion, humanoid(), LeftToe=("LeftFoot", (0, -6, 13)), RightToe=("RightFoot", (0, -6, 13)))


def rebased(motion, skeleton, frames):
    """The same motion on a rest pose in which each joint is turned by its entry in `frames`."""
    frames = {name: frames.get(name, Rotation.identity()) for name in ("", *skeleton)}
    turns = {name: frames[parent] * motion[name] * frames[name].inv() for name, (parent, _) in skeleton.items()}
    return turns, {name: (parent, frames[parent].apply(offset)) for name, (parent, offset) in skeleton.items()}


def bone_aligned(skeleton, axis, seed):
    """Every bone lies along `axis`, rolled by any number of quarter turns."""
    rng, frames = np.random.default_rng(seed), {}
    for name, (_, own) in skeleton.items():
        along = next((offset for parent, offset in skeleton.values() if parent == name), own)
        roll = Rotation.from_rotvec(np.multiply(axis, 90 * rng.integers(4)), degrees=True)
        frames[name] = roll * Rotation.align_vectors(axis, along)[0]
    return frames


@pytest.fixture
def opened(tmp_path):
    return lambda *arguments, **options: open_clip(write(tmp_path / "a.bvh", bvh_text(*arguments, **options)))


def degrees_apart(first, second):
    return np.degrees(Rotation.from_matrix((first.mT @ second).reshape(-1, 3, 3)).magnitude()).reshape(first.shape[:-2])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_of_names_gives_the_same_clip_as_any_other(opened, family):
    motion, skeleton = with_toes(acting(40))
    ours, theirs = (opened(motion, skeleton=skeleton, rename=rename).clip for rename in (str, renamer(family)))
    np.testing.assert_allclose(theirs.joints, ours.joints, atol=1e-6)


@pytest.mark.parametrize("family", ["rokoko", "numbered"])
def test_twist_bones_fingers_targets_and_a_tail_are_not_taken_for_limbs(opened, family):
    motion, skeleton = with_toes(acting(40))
    expected = opened(motion, skeleton=skeleton).clip.joints
    extra = {"ik_root": ("Hips", (0, -95, 0)), "Tail": ("Hips", (0, 0, -30)), "Tail2": ("Tail", (0, 0, -40))}
    for side, x in (("Left", 1), ("Right", -1)):
        extra |= {f"ik_{side}": ("ik_root", (9 * x, 8, 0)), f"{side}Twist": (f"{side}ForeArm", (12 * x, 0, 0))}
        for finger in range(4):
            extra |= {
                f"{side}F{finger}": (f"{side}Hand", (9 * x, 0, finger)),
                f"{side}G{finger}": (f"{side}F{finger}", (4 * x, 0, 0)),
            }
        # These lie in the chain itself.
        for upper, lower in (("Arm", "ForeArm"), ("UpLeg", "Leg")):
            half = skeleton[side + lower][1] / 2
            extra[f"{side}{upper}Roll"], skeleton[side + lower] = (side + upper, half), (f"{side}{upper}Roll", half)
    motion, skeleton = extended(motion, skeleton, **extra)
    found = opened(motion, skeleton=skeleton, rename=lambda name: name if name in extra else renamer(family)(name))
    np.testing.assert_allclose(found.clip.joints, expected, atol=1e-6)


def test_an_a_pose_rest_gives_the_same_bones_as_a_t_pose(opened):
    motion, skeleton = with_toes(acting(40))
    lowered = {
        f"{side}{joint}": Rotation.from_euler("z", degrees, degrees=True)
        for side, degrees in (("Left", -45), ("Right", 45))
        for joint in SIDED[1:4]
    }
    turns, rest = rebased(motion, skeleton, lowered)
    found = opened(turns, skeleton=rest)
    assert found.rig.rest == "A-pose"
    assert degrees_apart(found.clip.rotations, opened(motion, skeleton=skeleton).clip.rotations).max() < 0.01


@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 1, 0), (0, 0, -1)])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("up", ["y", "z"])
def test_a_bone_aligned_rest_gives_the_same_limb_directions_and_nearly_the_same_twist(opened, axis, seed, up):
    motion, skeleton = with_toes(acting(60, seed))
    expected = opened(motion, skeleton=skeleton).clip
    tip = Rotation.from_euler("x", 90 * (up == "z"), degrees=True)
    turns, rest = rebased(motion, skeleton, bone_aligned(skeleton, axis, seed) | {"": tip})
    found = opened(turns, tip.apply(standing(60)), skeleton=rest)
    assert (found.rig.rest, found.facts()["up"], found.facts()["left_out"]) == ("bone-aligned", up, 0)
    np.testing.assert_allclose(directions(found.clip), directions(expected), atol=1e-4)
    assert np.median(degrees_apart(found.clip.rotations, expected.rotations), axis=0).max() < 20
    assert np.linalg.norm(found.clip.joints - expected.joints, axis=-1).mean() < 0.03


def test_a_rest_that_is_just_some_pose_is_not_taken_for_standing_straight(opened):
    motion, skeleton = with_toes(acting(80))
    posed, frames = still(1, Spine1=(25, 20, 0), LeftArm=(0, 30, -60), RightUpLeg=(-30, 0, 0)), {}
    for name, (parent, _) in humanoid().items():
        frames[name] = frames.get(parent, Rotation.identity()) * posed[name][0]
    turns, rest = rebased(motion, skeleton, frames)
    found = opened(turns, skeleton=rest)
    assert found.rig.rest == "posed"
    assert np.linalg.norm(found.clip.joints - opened(motion, skeleton=skeleton).clip.joints, axis=-1).mean() < 0.03


def test_a_file_in_left_handed_axes_is_not_mirrored(opened):
    motion, skeleton = with_toes(acting(40))
    turns = {name: Rotation.from_quat(turn.as_quat() * (1, -1, -1, 1)) for name, turn in motion.items()}
    found = opened(turns, skeleton={name: (parent, offset * (-1, 1, 1)) for name, (parent, offset) in skeleton.items()})
    assert found.facts()["left_handed"]
    np.testing.assert_allclose(found.clip.joints, opened(motion, skeleton=skeleton).clip.joints, atol=1e-5)


def test_an_unnamed_skeleton_gets_an_error_whose_map_then_works(opened, tmp_path):
    motion, numbers = acting(10), {name: f"joint{number}" for number, name in enumerate(humanoid())}
    with pytest.raises(InputError, match=r"which side is left. Joints not found: left_shoulder, .* rig.toml") as error:
        opened(motion, rename=numbers.get)
    write(tmp_path / "rig.toml", str(error.value).partition("\n")[2])
    expected = limb_directions(positions(motion, standing(10)))
    np.testing.assert_allclose(directions(opened(motion, rename=numbers.get).clip), expected, atol=1e-5)
    for line, message in (
        ('left_elbo = "joint7"', "mean left_elbow"),
        ('head = "Joint4"', "mean joint4"),
        ("up = 3", "axis"),
    ):
        write(tmp_path / "a.rig.toml", line)
        with pytest.raises(InputError, match=message):
            opened(motion, rename=numbers.get)


def test_a_map_can_say_which_way_is_up(opened, tmp_path):
    write(tmp_path / "rig.toml", 'up = "-y"')
    joints = opened(acting(10)).clip.joints
    assert (joints[:, JOINT["head"], 1] < joints[:, JOINT["pelvis"], 1]).all()


def test_four_legs_are_refused_even_under_a_persons_names(opened):
    dog = humanoid()
    for name, (parent, offset) in dog.items():
        if name.endswith(("ForeArm", "Hand")):
            dog[name] = parent, np.array([0, -38.0, 0])
        elif name in ("Spine", "Spine1", "Neck", "Head") or name.endswith("Shoulder"):
            dog[name] = parent, offset[[0, 2, 1]] * (1, 1, 1.8)
    with pytest.raises(InputError, match=r"four legs. Joints not found: left_shoulder, .* map them"):
        opened(still(5), skeleton=dog)


def test_a_person_who_only_crawls_is_not_taken_for_a_dog(opened):
    crawl = still(
        5, Hips=(90, 0, 0), LeftUpLeg=(-90, 0, 0), RightUpLeg=(-90, 0, 0), LeftArm=(0, -90, 0), RightArm=(0, 90, 0)
    )
    assert opened(crawl).clip.rotations[0, BONE["chest"], 2, 1] == pytest.approx(1)


def test_a_skeleton_without_arms_lists_just_those(opened):
    legs = {name: joint for name, joint in humanoid().items() if not name.endswith(SIDED[:4])}
    with pytest.raises(InputError, match=r"not found: left_shoulder, .*right_wrist\. "):
        opened(still(3), skeleton=legs)


# Each real file's own names for the left shoulder, elbow, wrist, hip, knee and ankle; and what stands for each side.
MOTIONBUILDER = "*Arm *ForeArm *Hand *UpLeg *Leg *Foot", ("Left", "Right")
BIOVISION = "*Shoulder *Elbow *Wrist *Hip *Knee *Ankle", ("Left", "Right")
ACCLAIM = "*humerus *radius *wrist *femur *tibia *foot", "lr"
REAL = {
    "bandai/*": ("UpperArm_* LowerArm_* Hand_* UpperLeg_* LowerLeg_* Foot_*", "LR"),
    "biovision_3dsmax/*": BIOVISION,
    "blender_style/*": ("upperarm01.* lowerarm01.* wrist.* upperleg01.* lowerleg01.* foot.*", "LR"),
    "daz_poser/*": ("*Shldr *ForeArm *Hand *Thigh *Shin *Foot", "lr"),
    "iclone_cc/*": ("*Upperarm *Forearm *Hand *Thigh *Calf *Foot", ("CC_Base_L_", "CC_Base_R_")),
    "mixamo/*": MOTIONBUILDER,
    "mocopi/*": ("*_up_arm *_low_arm *_hand *_up_leg *_low_leg *_foot", "lr"),
    "odd/16*": ACCLAIM,
    "odd/bvh*": MOTIONBUILDER,
    "odd/scaled*": BIOVISION,
    "odd/walk*": (BIOVISION[0], "lr"),
    "optitrack/*": MOTIONBUILDER,
    "twins/*.amc": ACCLAIM,
    "twins/*.bvh": MOTIONBUILDER,
    "unreal/*": ("upperarm_* lowerarm_* hand_* thigh_* calf_* foot_*", "lr"),
    "xsens/*": BIOVISION,
    "gltf/*": ("", "LR"),
}
CESIUM = [
    *(f"Skeleton_arm_joint_L__{number}_" for number in (4, 3, 2)),
    *(f"leg_joint_L_{number}" for number in (1, 2, 3)),
    *(f"Skeleton_arm_joint_R{suffix}" for suffix in ("", "__2_", "__3_")),
    *(f"leg_joint_R_{number}" for number in (1, 2, 3)),
]


@pytest.mark.parametrize("pattern", REAL)
def test_a_real_rig_keeps_its_limb_directions_upright_unmirrored_and_on_the_floor(request, real_data, pattern):
    patterns, sides = REAL[pattern]
    names = [name.replace("*", side) for side in sides for name in patterns.split()] or CESIUM
    paths = sorted((real_data / "rigs").glob(pattern), key=lambda path: path.suffix != ".bvh")
    assert paths
    for path in paths:
        if path.suffix in (".fbx", ".glb"):
            request.getfixturevalue("blender")
        clips = []
        for motion in read_motions(path):
            clip = OpenClip.of(motion).clip
            index = {joint.name.rpartition(":")[2]: number for number, joint in enumerate(motion.joints)}
            places = np.stack([motion.position(index[name])[clip.frames] for name in names], axis=1)
            assert np.linalg.det(clip.axes) == 1
            expected = normalised(np.diff(places.reshape(-1, 4, 3, 3), axis=2)).reshape(-1, 8, 3) @ clip.axes
            assert np.degrees(np.arccos((directions(clip) * expected).sum(axis=-1).clip(max=1))).max() < 0.5, path
            assert clip.glitched.mean() <= 0.25
            clips.append(clip)
        joints = np.concatenate([clip.joints for clip in clips])
        assert np.median(joints[:, JOINT["head"], 1] - joints[:, JOINT["pelvis"], 1]) > 0.4, path
        assert -0.02 < np.percentile(joints[..., 1].min(axis=1), 20) < 0.12, path
        toes = np.concatenate(
            [clip.rotations[:, BONE["left_foot"], :, 2] * clip.rotations[:, 0, :, 2] for clip in clips]
        )
        assert np.median(toes.sum(axis=1)) > 0.3, path


def test_a_guess_puts_the_left_arm_and_the_left_leg_on_one_side(real_data, tmp_path):
    text = (real_data / "rigs/mixamo/motion.bvh").read_text()
    (tmp_path / "a.bvh").write_text(text.replace("Left", "A").replace("Right", "B"))
    with pytest.raises(InputError) as error:
        OpenClip.of(read_motions(tmp_path / "a.bvh")[0])
    assert len(set(re.findall(r'left_(?:shoulder|hip) = "(?:\w+:)?(.)', str(error.value)))) == 1


def test_linked_folders_are_searched_once(tmp_path):
    (tmp_path / "there").mkdir()
    (tmp_path / "here").mkdir()
    (tmp_path / "there/walk.bvh").write_text("HIERARCHY")
    for link in ("here/link", "there/loop"):
        (tmp_path / link).symlink_to(tmp_path / "there")
    assert [path.name for path in find_motion_files([tmp_path / "here"])] == ["walk.bvh"]


def test_a_directorys_map_does_not_apply_to_clips_of_another_rig(opened, tmp_path):
    motion = acting(10)
    expected = opened(motion).clip.joints
    write(tmp_path / "rig.toml", 'left_shoulder = "joint7"\nhead = "Head"\nup = "-y"')
    found = opened(motion)
    np.testing.assert_array_equal(found.clip.joints, expected)
    assert "recognised without this map" in found.motion.warnings[0]
    with pytest.raises(InputError, match=r"has no such joint.* which side is left"):
        opened(motion, rename={name: f"bone{index}" for index, name in enumerate(humanoid())}.get)


@pytest.mark.parametrize("family", ["rokoko", "numbered"])
@pytest.mark.parametrize("has_face", [False, True])
@pytest.mark.parametrize("up", ["y", "z"])
def test_an_upper_body_gets_standing_legs(opened, family, has_face, up):
    motion, skeleton = acting(30), {name: joint for name, joint in humanoid().items() if not name.endswith(SIDED[4:])}
    expected = opened(motion).clip
    face = {
        f"{name}{index}": (f"{name}{index - 1}" if index else "Head", (0, 0, 5) if index else (x, 2, 8))
        for name, x in (("Jaw", 2), ("Tongue", -2))
        for index in range(3 * has_face)
    }
    motion, skeleton = extended(motion, skeleton, **face)
    world = Rotation.from_euler("x", 90 * (up == "z"), degrees=True)
    motion["Hips"] = world * motion["Hips"]
    rename = renamer(family)
    root = world.apply(standing(30))
    clip = opened(motion, root, skeleton=skeleton, rename=lambda name: name if name in face else rename(name)).clip
    arms, legs = [0, 1, 4, 5], [2, 3, 6, 7]
    np.testing.assert_allclose(directions(clip)[:, arms], directions(expected)[:, arms], atol=1e-4)
    np.testing.assert_allclose(directions(clip)[:, legs, 1], -1, atol=1e-4)
    np.testing.assert_allclose(clip.joints[:, JOINT["left_ankle"], 1], 0.08, atol=0.03)
    assert not clip.glitched.any()


def test_a_skeleton_with_one_leg_is_not_an_upper_body(opened):
    skeleton = {name: joint for name, joint in humanoid().items() if name not in ("LeftUpLeg", "LeftLeg", "LeftFoot")}
    with pytest.raises(InputError, match="not found: left_hip"):
        opened(still(3), skeleton=skeleton)
