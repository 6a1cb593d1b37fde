"""Small motion files, and where their joints are by scipy's account."""

import numpy as np
from depthparts.assets.rotations import normalised
from depthparts.assets.skeleton import JOINT, SIDES
from scipy.spatial.transform import Rotation


def _limbs(side, x):
    arm = [("Shoulder", "Spine1", (3 * x, 20, 0)), ("Arm", None, (15 * x, 0, 0)), ("ForeArm", None, (28 * x, 0, 0))]
    leg = [("UpLeg", "Hips", (9 * x, -4, 0)), ("Leg", None, (0, -42, 0)), ("Foot", None, (0, -41, 0))]
    return [(side + name, parent, offset) for name, parent, offset in (*arm, ("Hand", None, (25 * x, 0, 0)), *leg)]


def humanoid():
    """Name to (parent, offset in centimetres), in a T-pose."""
    trunk = [("Hips", "", (0, 0, 0)), ("Spine", None, (0, 10, 0)), ("Spine1", None, (0, 18, 0))]
    joints = [*trunk, ("Neck", None, (0, 24, 0)), ("Head", None, (0, 10, 0)), *_limbs("Left", 1), *_limbs("Right", -1)]
    return {
        name: (joints[index - 1][0] if parent is None else parent, np.array(offset, float))
        for index, (name, parent, offset) in enumerate(joints)
    }


def still(frames, **turns):
    """Every joint at rest, but for those given Euler angles about x, y and z in degrees."""
    return {
        name: Rotation.from_euler("xyz", np.broadcast_to(turns.get(name, (0, 0, 0)), (frames, 3)).copy(), degrees=True)
        for name in humanoid()
    }


def wandering(frames, seed=0):
    rng = np.random.default_rng(seed)
    turns = {name: rng.uniform(-25, 25, 3) + rng.normal(0, 2, (frames, 3)).cumsum(axis=0) for name in humanoid()}
    turns["LeftArm"][:, 2] -= 50
    return still(frames, **turns)


def acting(frames, seed=0):
    """Smooth motion that a person could make, with elbows and knees that are hinges."""
    rng = np.random.default_rng(seed)
    waves = {
        name: np.sin(np.arange(frames)[:, None] * rng.uniform(0.05, 0.15, 3) + rng.uniform(0, 7, 3))
        for name in humanoid()
    }
    turns = {name: wave * (25 if name.endswith(("Arm", "UpLeg")) else 7) for name, wave in waves.items()}
    for side, sign in (("Left", -1), ("Right", 1)):
        turns[f"{side}Arm"][:, 2] += 50 * sign
        turns[f"{side}ForeArm"] = (45 + 40 * waves[f"{side}ForeArm"]) * (0, sign, 0)
        turns[f"{side}Leg"] = (30 + 30 * waves[f"{side}Leg"]) * (1, 0, 0)
    return still(frames, **turns)


def directions(clip):
    """(frames, 8, 3): the upper arm, forearm, thigh and shin of the left side, then of the right."""
    limbs = [("shoulder", "elbow"), ("elbow", "wrist"), ("hip", "knee"), ("knee", "ankle")]
    ends = [[JOINT[f"{side}_{joint}"] for joint in limb] for side in SIDES for limb in limbs]
    return normalised(np.diff(clip.joints[:, ends], axis=2)[:, :, 0])


def limb_directions(places):
    """The same, from `positions`."""
    limbs = [("Arm", "ForeArm"), ("ForeArm", "Hand"), ("UpLeg", "Leg"), ("Leg", "Foot")]
    bones = [places[side + end] - places[side + start] for side in ("Left", "Right") for start, end in limbs]
    return normalised(np.stack(bones, axis=1))


def standing(frames):
    return np.tile([0.0, 95, 0], (frames, 1))


def positions(rotations, root, skeleton=None):
    world, places = {}, {}
    for name, (parent, offset) in (skeleton or humanoid()).items():
        world[name] = world[parent] * rotations[name] if parent else rotations[name]
        places[name] = places[parent] + world[parent].apply(offset) if parent else root
    return places


def bvh_text(rotations, root=None, orders=("ZXY",), translations=None, positions_last=False, rename=str, skeleton=None):
    """`translations` puts position channels on every joint, holding its "offset" or "zero"."""
    skeleton = skeleton or humanoid()
    frames = len(rotations["Hips"])
    lines, columns = ["HIERARCHY"], []

    def add(name):
        parent, offset = skeleton[name]
        order = orders[list(skeleton).index(name) % len(orders)]
        groups = [
            (
                [f"{axis}rotation" for axis in order],
                rotations[name].as_euler(order, degrees=True, suppress_warnings=True),
            )
        ]
        if not parent or translations:
            moves = (
                np.tile(offset * (translations == "offset"), (frames, 1))
                if parent
                else standing(frames)
                if root is None
                else root
            )
            groups.insert(int(positions_last), (["Xposition", "Yposition", "Zposition"], moves))
        channels = [channel for names, _ in groups for channel in names]
        columns.extend(values for _, values in groups)
        lines.extend([f"{'JOINT' if parent else 'ROOT'} {rename(name)}", "{", "  OFFSET {} {} {}".format(*offset)])
        lines.append(f"  CHANNELS {len(channels)} {' '.join(channels)}")
        children = [child for child in skeleton if skeleton[child][0] == name]
        for child in children:
            add(child)
        lines.extend(["}"] if children else ["End Site", "{", "  OFFSET 0 0 5", "}", "}"])

    add("Hips")
    lines += ["MOTION", f"Frames: {frames}", "Frame Time: 0.033333"]
    return "\n".join(lines + [" ".join(f"{value:.6f}" for value in row) for row in np.hstack(columns)]) + "\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path
