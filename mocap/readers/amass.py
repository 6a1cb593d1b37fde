"""AMASS files: SMPL, SMPL-H or SMPL-X poses as `.npz`. The body's 22 joints are the same in all three."""

import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ...assets.foundation.arrays import Array, FloatArray
from ...assets.foundation.errors import InputError
from ...assets.foundation.files import read_arrays
from ..motion import Motion, SourceJoint
from .missing_values import describe_missing, fill_missing
from .reader import Reader
from .smpl_coordinates import BodyTrack, check_translation_unit, estimate_up_axis
from .text import LARGEST_VALUE

# Name, parent, and the offset in centimetres of an ordinary adult who stands as SMPL rests; the right mirrors the left.
# Only directions matter to retargeting, so the licensed model is not needed.
_JOINTS = (
    ("Pelvis", "", (0, 0, 0)),
    ("*_Hip", "Pelvis", (7, -9, -1)),
    ("Spine1", "Pelvis", (0, 11, -3)),
    ("*_Knee", "*_Hip", (4, -38, 0)),
    ("Spine2", "Spine1", (0, 14, 0)),
    ("*_Ankle", "*_Knee", (-1, -40, -4)),
    ("Spine3", "Spine2", (0, 5, 3)),
    ("*_Foot", "*_Ankle", (3, -6, 12)),
    ("Neck", "Spine3", (0, 21, -4)),
    ("*_Collar", "Spine3", (8, 12, -3)),
    ("Head", "Neck", (0, 7, 5)),
    ("*_Shoulder", "*_Collar", (10, 3, -1)),
    ("*_Elbow", "*_Shoulder", (26, -1, -3)),
    ("*_Wrist", "*_Elbow", (25, 1, 0)),
)
JOINTS = [
    (name.replace("*", side), parent.replace("*", side), np.multiply(offset, (sign, 1, 1)) / 100)
    for name, parent, offset in _JOINTS
    for side, sign in (("L", 1), ("R", -1))[: 1 + name.startswith("*")]
]
# Joints in a pose: the body alone, SMPL, SMPL-H, SMPL-X; and in a pose that omits the root.
POSE_JOINT_COUNTS, BODY_JOINT_COUNTS = (22, 24, 52, 55), (21, 23)
RATES = ("mocap_framerate", "mocap_frame_rate")
# Each array's key in AMASS, then in smplx or AIST++.
POSE_KEYS, ROOT_KEYS, BODY_KEYS = ("poses", "smpl_poses"), ("root_orient", "global_orient"), ("pose_body", "body_pose")
TRANSLATION_KEYS, SCALE_KEY = ("trans", "transl", "smpl_trans"), "smpl_scaling"
ROTATION_KEYS = (*POSE_KEYS, *ROOT_KEYS, *BODY_KEYS)
AIST_FPS = 60.0


def read_amass(path: Path) -> list[Motion]:
    # Only these, since some AMASS files also hold pickles.
    arrays = read_arrays(path, (*ROTATION_KEYS, *TRANSLATION_KEYS, SCALE_KEY, *RATES))
    pose_key, root_key, body_key, translation_key = (
        next((key for key in keys if key in arrays), "") for keys in (POSE_KEYS, ROOT_KEYS, BODY_KEYS, TRANSLATION_KEYS)
    )
    if pose_key:
        poses = _read_rotations(path, arrays, pose_key, POSE_JOINT_COUNTS)
    elif root_key and body_key:
        root = _read_rotations(path, arrays, root_key, (1,))
        poses = np.hstack([root, _read_rotations(path, arrays, body_key, BODY_JOINT_COUNTS, len(root))])
    else:
        raise InputError(f"{path}: not an AMASS motion: it has no `poses`, nor `root_orient` and `pose_body`.")
    names, joints = [name for name, _, _ in JOINTS], []
    for index, (name, parent, offset) in enumerate(JOINTS):
        vectors, missing = fill_missing(poses[:, index])
        parent_index = names.index(parent) if parent else -1
        joints.append(SourceJoint(name, parent_index, offset, partial(_turns, vectors), missing=missing))
    if translation_key:
        table = _table(path, arrays, translation_key, (3,), len(poses)) / (_get_positive(arrays, SCALE_KEY) or 1)
        translation, missing = fill_missing(table)
        missing |= ~np.isfinite(poses[:, 0]).all(axis=1)
        joints[0] = replace(joints[0], translation=translation, missing=missing)
    fps = _get_positive(arrays, *RATES) or (AIST_FPS if SCALE_KEY in arrays else 0.0)
    motion = Motion(path, joints, len(poses), fps, describe_missing(path, joints))
    body = BodyTrack.from_motion(motion)
    up = estimate_up_axis(body)
    check_translation_unit(motion, body, up, translation_key)
    return [replace(motion, up=up)]


def _turns(vectors: FloatArray) -> FloatArray:
    return Rotation.from_rotvec(vectors).as_matrix()


def _get_positive(arrays: dict[str, Array], *keys: str) -> float | None:
    """Return the first positive number that is stored under one of `keys`."""
    present = (arrays[key] for key in keys if key in arrays)
    values = (float(array.flat[0]) for array in present if array.dtype.kind in "fiu" and array.size)
    return next((value for value in values if 1 / LARGEST_VALUE < value < LARGEST_VALUE), None)


def _read_rotations(
    path: Path, arrays: dict[str, Array], key: str, joint_counts: tuple[int, ...], frames: int = 0
) -> FloatArray:
    """Return rotation vectors (frames, joints, 3), from vectors or from matrices. Missing ones are not finite."""
    widths = tuple(size * count for size in (3, 9) for count in joint_counts)
    table = _table(path, arrays, key, widths, frames)
    if table.shape[1] // 3 in joint_counts:
        return table.reshape(len(table), -1, 3)
    matrices = table.reshape(len(table), -1, 3, 3)
    is_present = np.isfinite(matrices).all(axis=(2, 3)) & matrices.any(axis=(2, 3))
    present = matrices[is_present]
    if not np.allclose(present @ present.mT, np.eye(3), atol=0.05) or (np.linalg.det(present) < 0).any():
        raise InputError(f"{path}: `{key}` has shape {arrays[key].shape}, but its values are not rotation matrices.")
    vectors = np.full(matrices.shape[:3], np.nan)
    vectors[is_present] = Rotation.from_matrix(present).as_rotvec()
    return vectors


def _table(path: Path, arrays: dict[str, Array], name: str, widths: tuple[int, ...], frames: int = 0) -> FloatArray:
    values = arrays[name]
    if (
        values.dtype.kind not in "fiu"
        or values.ndim < 2
        or not values.size
        or values[0].size not in widths
        or len(values) != (frames or len(values))
    ):
        expected = f"({frames or 'frames'}, {' or '.join(map(str, widths))})"
        raise InputError(f"{path}: `{name}` must be numbers of shape {expected}, not {values.shape}.")
    table = values.reshape(len(values), -1).astype(np.float64)
    if len(bad := np.flatnonzero((np.isfinite(table) & (np.abs(table) >= LARGEST_VALUE)).any(axis=1))):
        raise InputError(f"{path}: `{name}` is not a usable number in frame {bad[0]}.")
    return table


def _recognises(path: Path) -> bool:
    """AMASS keeps each subject's shape in an `.npz` beside the motions. A broken file is worth reporting."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return any(f"{name}.npy" in archive.namelist() for name in ROTATION_KEYS)
    return True


AMASS = Reader((".npz",), read_amass, recognises=_recognises)
