"""Estimating the floor's height in each frame of a clip."""

import numpy as np
from scipy.ndimage import find_objects, grey_closing, grey_opening, label, percentile_filter

from ..assets.foundation.arrays import BoolArray, FloatArray
from ..assets.skeleton import JOINT, both_sides

LOW_PERCENTILE = 5
MAX_JUMP_SECONDS = 1.2
MAX_DIP_SECONDS = 2.0
MIN_FLOOR_SECONDS = 0.3  # a lower level that is held for less time is a dip, even at the start or end of a clip
STEP_SECONDS = 0.5
MAX_DRIFT_SPEED = 0.12  # metres per second
CONTACT_TOLERANCE = 0.02  # metres
MIN_STEP_HEIGHT = 0.09  # metres
ORIGIN_FLOOR_RANGE = (-0.04, 0.09)  # metres: where the soles of a retargeted body stand on a floor at height 0
MAX_PENETRATION = 0.2  # metres that a sitting or lying body, thicker than the actor's, may reach under the floor
KNEES, ANKLES = ([JOINT[name] for name in both_sides(joint)] for joint in ("knee", "ankle"))


def get_low_percentile(heights: FloatArray) -> float:
    """Return the minimum of `heights` (N,), ignoring the lowest LOW_PERCENTILE percent as outliers."""
    return float(np.percentile(heights, LOW_PERCENTILE, method="higher"))


def estimate_floor(joints: FloatArray, lowest_heights: FloatArray, is_glitched: BoolArray, fps: float) -> FloatArray:
    """Return the floor's height (frames,) in metres. It follows drift, and is never above the body.

    Args:
        joints: (frames, joints, 3) in metres, y up.
        lowest_heights: (frames,) height of the body's lowest point, in metres.
        is_glitched: (frames,) frames whose heights are unreliable.
        fps: frames per second.
    """
    is_on_feet = _detect_foot_support(joints[..., 1], lowest_heights)
    is_reference = next(mask for mask in (is_on_feet & ~is_glitched, ~is_glitched, is_glitched) if mask.any())
    rows = np.flatnonzero(is_reference)
    support, is_on_floor = _track_support(lowest_heights[rows], fps)
    floor = np.interp(np.arange(len(lowest_heights)), rows[is_on_floor], support[is_on_floor])
    # An actor who is upright only in the air or on a platform shows the floor by lying or sitting on it.
    floor += min(
        get_low_percentile(np.where(is_reference | is_glitched, 0, lowest_heights - floor)) + MAX_PENETRATION, 0
    )
    return np.minimum(floor, lowest_heights)


def _detect_foot_support(heights: FloatArray, lowest_heights: FloatArray) -> BoolArray:
    """(frames,): whether the lower foot is at the bottom of the body, under its knee and the pelvis."""
    rows, side = np.arange(len(heights)), heights[:, ANKLES].argmin(axis=1)
    knee, ankle = heights[:, KNEES][rows, side], heights[:, ANKLES][rows, side]
    is_on_feet: BoolArray = (
        (ankle - lowest_heights < 0.2) & (knee - ankle > 0.2) & (heights[:, JOINT["pelvis"]] - ankle > 0.25)
    )
    return is_on_feet


def _get_window_size(seconds: float, fps: float, frame_count: int) -> int:
    """Return the odd number of frames nearest to `seconds`, limited to twice `frame_count`."""
    return 2 * min(round(seconds * fps / 2), frame_count) + 1


def _remove_jumps_and_dips(lowest_heights: FloatArray, fps: float, remove_dips: bool) -> FloatArray:
    """Return the height (N,) of the supporting surface, by morphological filtering of `lowest_heights` (N,)."""
    jump_window, dip_window, short_window = (
        _get_window_size(seconds, fps, len(lowest_heights))
        for seconds in (MAX_JUMP_SECONDS, MAX_DIP_SECONDS, MIN_FLOOR_SECONDS)
    )
    if remove_dips:
        # The opening would join nearby dips. Unlike the contacts between jumps, they interrupt a constant height.
        median, high = (percentile_filter(lowest_heights, percentile, jump_window) for percentile in (50, 85))
        heights = np.where(
            high - median < CONTACT_TOLERANCE, grey_closing(lowest_heights, short_window), lowest_heights
        )
    else:
        heights = np.maximum(lowest_heights, get_low_percentile(lowest_heights))
    padding = jump_window + dip_window  # keeps a ramp at either end, which the filters would flatten
    heights = np.pad(heights, padding, "edge")
    opened = grey_opening(heights, jump_window)
    contacts = np.flatnonzero(heights - opened < CONTACT_TOLERANCE)
    support: FloatArray = np.interp(np.arange(len(heights)), contacts, opened[contacts])
    return (grey_closing(support, dip_window) if remove_dips else support)[padding:-padding]


def _is_floor_at_origin(lowest_heights: FloatArray, fps: float) -> bool:
    """Whether the lowest level of `lowest_heights` (N,) is the file's own floor at height 0, and not a dip to it.

    Contacts with a floor recur, include the first or last frame, or last longer than a dip.
    """
    low_height = get_low_percentile(lowest_heights)
    if not ORIGIN_FLOOR_RANGE[0] < low_height < ORIGIN_FLOOR_RANGE[1]:
        return False
    contacts = np.flatnonzero(lowest_heights < min(ORIGIN_FLOOR_RANGE[1], low_height + MIN_STEP_HEIGHT))
    is_recurring = (np.diff(contacts) > max(MIN_FLOOR_SECONDS * fps, 1)).any()  # a shorter gap is noise in one contact
    is_at_boundary = contacts[0] == 0 or contacts[-1] == len(lowest_heights) - 1
    return bool(is_recurring or is_at_boundary or len(contacts) > MAX_DIP_SECONDS * fps)


def _track_support(lowest_heights: FloatArray, fps: float) -> tuple[FloatArray, BoolArray]:
    """Return the height (N,) of the supporting surface, and whether that is the floor and not a stair or platform.

    Fast changes of the surface's height are steps, and slow ones are drift.
    """
    # Brief contacts with the file's own floor, between steps on something higher, are not dips.
    has_dips = not _is_floor_at_origin(lowest_heights, fps)
    support = _remove_jumps_and_dips(lowest_heights, fps, has_dips)

    radius = max(_get_window_size(STEP_SECONDS, fps, len(support)) // 2, 1)
    padded = np.pad(support, radius, "edge")
    is_step = np.abs(padded[2 * radius :] - padded[: -2 * radius]) > MAX_DRIFT_SPEED * STEP_SECONDS
    levels = np.cumsum(np.diff(support, prepend=support[0]) * is_step)

    rank = len(support) * LOW_PERCENTILE // 100
    if has_dips:
        rank = max(rank, min(round(MIN_FLOOR_SECONDS * fps), len(support) // 4))
    floor_level, floor_height = (np.partition(heights, rank)[rank] for heights in (levels, support))
    is_on_floor = support == floor_height
    for (run,) in filter(None, find_objects(label(~is_step)[0])):
        # The second test recovers from drift that ends in a sudden correction, which shifts every later level.
        offset = min(abs(levels[run.start] - floor_level), abs(support[run.start] - floor_height))
        is_brief = run.stop - run.start < MAX_JUMP_SECONDS * fps  # such as the remainder of a slow-motion jump
        is_on_floor[run] |= offset < (MIN_STEP_HEIGHT / 2 if is_brief else MIN_STEP_HEIGHT)
    return support, is_on_floor
