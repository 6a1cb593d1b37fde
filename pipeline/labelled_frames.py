"""Real frames with their joints, to score a model on."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.errors import InputError, blaming
from ..assets.foundation.files import Location, read_arrays
from ..assets.skeleton import JOINT, JOINT_NAMES, SCORED_JOINTS
from ..infer.depth import PLAUSIBLE_METRES, as_millimetres
from ..render.frame import Crop
from .array_streams import open_npz_depth, spool_frames
from .depth_files import CALIBRATION_NAMES, build_pinhole, get_expected_size, require_arrays, split_frames

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledFrames:
    """They serve as one shard."""

    depth: IntArray  # (frames, H, W) uint16 millimetres
    joints: FloatArray  # (frames, joints, 3), in our order, NaN where not labelled
    intrinsics: FloatArray  # (4,)

    @property
    def frames(self) -> int:
        return len(self.depth)

    def read(self, start: int, stop: int) -> Iterator[Crop]:
        for depth, joints in zip(self.depth[start:stop], self.joints[start:stop], strict=True):
            yield Crop(
                0,
                0,
                np.array(depth),
                np.zeros(depth.shape, np.uint8),
                joints,
                np.isfinite(joints).all(axis=1),
                self.intrinsics,
            )


def read_labelled_frames(path: Location, batch: int) -> list[LabelledFrames]:
    """In batches, so that a worker is sent only the frames that it scores."""
    arrays = read_arrays(path, (*CALIBRATION_NAMES, "joints", "joint_names"))
    require_arrays(path, arrays, "intrinsics", "joints", "joint_names")
    with blaming(path):
        with open_npz_depth(path) as array:
            depth = spool_frames(map(as_millimetres, split_frames(array, get_expected_size(arrays))))
        lens = np.array(build_pinhole(arrays, depth.shape[1:]))
        joints = _in_our_order(path, arrays["joints"], arrays["joint_names"].astype(str).ravel().tolist(), len(depth))
    runs = (np.s_[first : first + batch] for first in range(0, len(depth), batch))
    return [LabelledFrames(depth[run], joints[run], lens) for run in runs]


def _in_our_order(path: Location, given: FloatArray, names: list[str], frames: int) -> FloatArray:
    if given.shape != (frames, len(names), 3) or given.dtype.kind not in "fi":
        raise InputError(f"joints must be numbers of shape {(frames, len(names), 3)}, not {given.shape}.")
    strange, missing = (
        [name for name in names if name not in JOINT],
        [name for name in SCORED_JOINTS if name not in names],
    )
    if strange and len(missing) > len(SCORED_JOINTS) / 2:
        raise InputError(f"joint_names such as {strange[0]!r} are not ours. Use {', '.join(JOINT_NAMES)}.")
    if missing:
        log.warning("%s: the scores leave out %s, which it does not name.", path, ", ".join(missing))
    distances = given[..., 2][np.isfinite(given[..., 2])]
    if len(distances) and not PLAUSIBLE_METRES[0] <= np.median(distances) <= PLAUSIBLE_METRES[1]:
        raise InputError(
            f"its joints are at about z = {np.median(distances):.3g}. They must be in metres, with z forward."
        )
    joints = np.full((frames, len(JOINT_NAMES), 3), np.nan)
    for column, name in enumerate(names):
        if name in JOINT:
            joints[:, JOINT[name]] = given[:, column]
    return joints
