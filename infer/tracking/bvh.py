"""One person's tracked joints as BVH."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...assets.foundation.arrays import FloatArray
from ...assets.rotations import aligning, normalised, shortest_arc
from ...assets.skeleton import JOINT, SIDES, X, Y, Z
from ..bones import BONES, REST, lengths_of

CENTIMETRES = 100
# Its name, the joint that it lies at, and the one that it points to. Each is the child of the one before.
TRUNK = (("Hips", "pelvis", "spine"), ("Spine", "spine", "neck"), ("Neck", "neck", "head"))
ARM = (
    ("Shoulder", "neck", "*shoulder"),
    ("Arm", "*shoulder", "*elbow"),
    ("ForeArm", "*elbow", "*wrist"),
    ("Hand", "*wrist", "*hand"),
)
LEG = (
    ("HipJoint", "pelvis", "*hip"),
    ("UpLeg", "*hip", "*knee"),
    ("Leg", "*knee", "*ankle"),
    ("Foot", "*ankle", "*foot"),
)

# Leaf joints that humanoid rigs require, by parent: the name, and the offset of the end site in centimetres.
# Nothing measures their rotation, so they follow the parent.
LEAVES = {"Neck": ("Head", 10 * Y), "LeftFoot": ("LeftToeBase", 5 * Z), "RightFoot": ("RightToeBase", 5 * Z)}


def _links() -> list[tuple[str, str, int, int]]:
    """Each one's name, parent, joint and target."""
    chains: list[tuple[str, tuple[tuple[str, str, str], ...], str, str]] = [("", TRUNK, "", "")]
    chains += [
        (side.title(), limb, root, f"{side}_") for side in SIDES for limb, root in ((ARM, "Spine"), (LEG, "Hips"))
    ]
    links = []
    for prefix, chain, parent, side in chains:
        for name, joint, target in chain:
            links.append((prefix + name, parent, JOINT[joint.replace("*", side)], JOINT[target.replace("*", side)]))
            parent = prefix + name
    return links


def bvh_text(joints: FloatArray, fps: float) -> str:
    """`joints` (frames, 20, 3) are metres with y up. The file has centimetres, and rests in a T-pose."""
    links, lengths = _links(), np.median(lengths_of(joints), axis=0)
    offsets = np.zeros_like(REST)  # from each joint's parent
    offsets[BONES[:, 1]] = CENTIMETRES * lengths[:, None] * normalised(REST[BONES[:, 1]] - REST[BONES[:, 0]])
    world: dict[str, FloatArray] = {"": np.tile(np.eye(3), (len(joints), 1, 1))}
    for name, parent, joint, target in links:
        world[name] = _turn(
            name, joints, world[parent], normalised(offsets[target]), joints[:, target] - joints[:, joint], target
        )

    lines, columns = ["HIERARCHY"], [CENTIMETRES * joints[:, JOINT["pelvis"]]]

    def open_joint(name: str, parent: str, offset: FloatArray, indent: str) -> None:
        channels = "3" if parent else "6 Xposition Yposition Zposition"
        own = [f"{'JOINT' if parent else 'ROOT'} {name}", "{", f"  OFFSET {_numbers(offset)}"]
        lines.extend(indent + line for line in (*own, f"  CHANNELS {channels} Zrotation Xrotation Yrotation"))
        rotation = world[parent].mT @ world.get(name, world[parent])
        columns.append(Rotation.from_matrix(rotation).as_euler("ZXY", degrees=True, suppress_warnings=True))

    def add_end_site(offset: FloatArray, indent: str) -> None:
        lines.extend(indent + line for line in ("End Site", "{", f"  OFFSET {_numbers(offset)}", "}"))

    def add_joint(name: str, parent: str, target: int, offset: FloatArray, indent: str) -> None:
        open_joint(name, parent, offset, indent)
        children = [link for link in links if link[1] == name]
        for child, _, joint, aim in children:
            add_joint(child, name, aim, offsets[target] * (joint == target), indent + "  ")
        if name in LEAVES:
            leaf, end_offset = LEAVES[name]
            open_joint(leaf, name, offsets[target], indent + "  ")
            add_end_site(end_offset, indent + "    ")
            lines.append(indent + "  }")
        elif not children:
            add_end_site(offsets[target], indent + "  ")
        lines.append(indent + "}")

    add_joint("Hips", "", JOINT["spine"], np.zeros(3), "")
    lines += ["MOTION", f"Frames: {len(joints)}", f"Frame Time: {1 / fps:.6f}", *map(_numbers, np.hstack(columns))]
    return "\n".join(lines) + "\n"


def _turn(
    name: str, joints: FloatArray, above: FloatArray, rest: FloatArray, along: FloatArray, target: int
) -> FloatArray:
    """(frames, 3, 3) that points `rest` `along`. Joints tell of twist only through the hips, shoulders and hinges."""
    if name in ("Hips", "Spine"):
        left, right = (joints[:, JOINT[f"{side}_{'hip' if name == 'Hips' else 'shoulder'}"]] for side in SIDES)
        return aligning(rest, X, along, left - right)
    untwisted: FloatArray = shortest_arc(above @ rest, along) @ above
    if not name.endswith(("tArm", "UpLeg")):
        return untwisted
    hinge = np.cross(rest, Z) if name.endswith("Arm") else np.cross(-Y, -Z)
    bend = np.cross(normalised(along), normalised(joints[:, target + 1] - joints[:, target]))
    usual, sureness = untwisted @ hinge, np.clip((np.linalg.norm(bend, axis=1, keepdims=True) - 0.2) / 0.3, 0, 1)
    return aligning(rest, hinge, along, sureness * normalised(bend) + (1.001 - sureness) * usual)


def _numbers(values: FloatArray) -> str:
    return " ".join(f"{value:.4f}" for value in values)
