"""Any rigged humanoid mesh as a body: its rig is recognised as a clip's is, and its skin moved onto our bones."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from ...assets.blender.files import Armature, gltf_header, read_armatures
from ...assets.foundation.arrays import FloatArray
from ...assets.foundation.errors import InputError
from ...assets.imported.shaped import ShapedBody
from ...assets.reference import REFERENCE
from ...assets.simplify import welded
from ...assets.skeleton import BONE, BONE_NAMES, SIDES, both_sides
from ...assets.wardrobe.drape import ramp
from ...mocap.motion import FLIP
from ...mocap.readers.animated import as_motion
from ...mocap.rigs import Rig, recognise

SPINE = ("pelvis", "waist", "ribs", "chest")


def bake_rigged(path: Path) -> ShapedBody:
    armature = max(read_armatures(path, "mesh"), key=lambda one: len(one.faces), default=None)
    if armature is None or not len(armature.faces) or not len(armature.weights):
        raise InputError("it has no mesh that an armature moves. Export it with its skin.")
    rig = recognise(as_motion(path, armature, armature.rest[None], 0, ""))
    if rig.axes is None:
        raise InputError("its mesh must rest standing, in a T-pose or an A-pose.")
    vertices, pivots = armature.vertices * (FLIP if rig.is_mirrored else 1) @ rig.axes, _pivots(rig, rig.axes)
    kept, faces = welded(vertices, armature.faces)
    a, b, c = (vertices[kept] - pivots[0])[faces.T]
    if (np.cross(a, b) * c).sum() < 0:
        faces = faces[:, ::-1]
    asset = gltf_header(path).get("asset", {})
    about = {"kind": "rigged mesh", "licence": asset.get("copyright"), "is_bare": False}
    return ShapedBody.of(
        vertices[None, kept], pivots[None], faces, _weights(armature, rig, vertices, pivots)[kept], about
    )


def _pivots(rig: Rig, axes: FloatArray) -> FloatArray:
    """Limbs, neck and head are the rig's own. Spines differ too much, so that is ours, stretched to fit."""
    at = {bone: rig.motion.rest_position(joint) @ axes for bone, joint in rig.joints.items()}
    hips, shoulders = (np.mean([at[name] for name in both_sides(bone)], axis=0) for bone in ("thigh", "upper_arm"))
    ours = REFERENCE.pivots(np.tile(np.eye(3), (1, len(BONE_NAMES), 1, 1)))[0]
    our_hips, our_shoulders = (ours[BONE[f"left_{bone}"]] * (0, 1, 1) for bone in ("thigh", "upper_arm"))
    stretched = hips + (ours - our_hips) * (shoulders - hips)[1] / (our_shoulders - our_hips)[1]
    if not shoulders[1] < at["neck"][1] < at["head"][1]:
        at["neck"] = (shoulders + at["head"]) / 2
    for side in SIDES:
        at[f"{side}_collar"] = shoulders + 0.15 * (at[f"{side}_upper_arm"] - shoulders)
    return np.array([stretched[BONE[bone]] if bone in SPINE else at[bone] for bone in BONE_NAMES])


def _weights(armature: Armature, rig: Rig, vertices: FloatArray, pivots: FloatArray) -> FloatArray:
    """(vertices, bones). A joint that we lack gives its weight to the nearest above it."""
    trunk = BONE["pelvis"]
    ours = {rig.joints[bone]: trunk if bone in SPINE else BONE[bone] for bone in BONE_NAMES if bone in rig.joints}
    for joint, bone in list(ours.items()):
        # Of several joints in one place, the rig names the last, but any may hold the skin.
        for above in rig.motion.lineage(joint)[:-1]:
            if np.linalg.norm(rig.motion.rest_position(above) - rig.motion.rest_position(joint)) < 0.002 * np.ptp(
                pivots
            ):
                ours.setdefault(above, bone)
    for joint, parent in enumerate(armature.parents):
        ours.setdefault(joint, ours.get(parent, trunk))
    weights = np.zeros((len(vertices), len(BONE_NAMES)))
    vertex, joint = armature.weights[:, :2].astype(int).T
    np.add.at(
        weights, (vertex, np.array([ours[one] for one in range(len(ours))])[joint]), armature.weights[:, 2].clip(0)
    )
    is_loose = weights.sum(axis=1) == 0
    weights[is_loose] = weights[~is_loose][KDTree(vertices[~is_loose]).query(vertices[is_loose])[1]]

    blend = 0.6 * (pivots[BONE["ribs"], 1] - pivots[BONE["waist"], 1])
    for bone in (BONE[name] for name in SPINE[1:]):
        weights[:, bone] = weights[:, bone - 1] * ramp(vertices[:, 1], pivots[bone, 1] - blend, pivots[bone, 1] + blend)
        weights[:, bone - 1] -= weights[:, bone]
    normalised: FloatArray = weights / weights.sum(axis=1, keepdims=True)
    return normalised
