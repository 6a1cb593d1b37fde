"""NaN and infinite values, which exporters write where they lost a joint."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...assets.foundation.arrays import BoolArray, FloatArray
from ..motion import SourceJoint


def fill_missing(values: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Replace each row of `values` (frames, columns) that is not finite by the last finite row, or by 0 if none is.

    Returns the values, and a mask (frames,) of the replaced rows.
    """
    is_missing = ~np.isfinite(values).all(axis=1)
    if not is_missing.any():
        return values, is_missing
    if is_missing.all():
        return np.zeros_like(values), is_missing
    source_rows = np.maximum.accumulate(np.where(is_missing, is_missing.argmin(), np.arange(len(values))))
    return values[source_rows], is_missing


def describe_missing(path: Path, joints: Sequence[SourceJoint]) -> list[str]:
    """Return a warning that names the joints and frames with missing values; none if there are none."""
    masks = {joint.name: joint.missing for joint in joints if joint.missing is not None and joint.missing.any()}
    if not masks:
        return []
    frames = np.flatnonzero(np.any(list(masks.values()), axis=0))
    names = ", ".join(list(masks)[:3]) + (f" and {len(masks) - 3} more joints" if len(masks) > 3 else "")
    return [
        f"{path}: NaN or infinite values for {names} in {len(frames)} of the frames, first in frame {frames[0]}. "
        "Frames that lack the trunk or a limb are dropped; an end joint keeps its last rotation."
    ]
