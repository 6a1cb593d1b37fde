"""Tracked people as BVH files."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ...assets.foundation.arrays import FloatArray
from ...assets.foundation.errors import InputError
from ...assets.foundation.files import write_text
from ...assets.reference import SOLE
from ...infer import CameraFile
from ...infer.tracking.bvh import bvh_text
from .results import Each

FEWEST_FRAMES = 5  # of a person after the first; fewer is a flicker

type Tracks = dict[int | None, dict[int, FloatArray]]  # joints (20, 3), by person id and frame number

log = logging.getLogger(__name__)


def with_bvh(
    predictions: Iterable[Each],
    out: Path,
    fps: float,
    camera: CameraFile | None,
    overwrite: bool,
    inputs: Sequence[Path],
) -> Iterator[Each]:
    """Passes them on, and at the end writes `out` for whoever was seen longest, and `out-personID` for the others.

    If a frame cannot be read, the frames before it are written, and then the error is raised.
    """
    if out.suffix.lower() != ".bvh":
        raise InputError(f"--bvh {out}: its name must end in .bvh.")
    own_name = re.compile(rf"{re.escape(out.stem)}(-person\d+)?{re.escape(out.suffix)}")
    earlier = sorted(path for path in out.parent.glob("*") if own_name.fullmatch(path.name))
    if replaced := {path.resolve() for path in earlier} & {path.resolve() for path in inputs}:
        raise InputError(f"--bvh would replace the input {min(replaced)}. Choose another name.")
    if earlier and not overwrite:
        raise InputError(f"{earlier[0]} exists. Choose another name for --bvh, or pass --overwrite.")
    tracks: Tracks = defaultdict(dict)
    try:
        for number, found in enumerate(predictions):
            for person in found.people:
                # A phone's frames do not come evenly.
                tracks[person.id][number if found.time is None else round(found.time * fps)] = person.as_array()[:, :3]
            yield found
    except InputError, OSError:
        if tracks:
            _write_tracks(tracks, out, fps, camera, earlier)
        raise
    if not tracks:
        raise InputError(f"nobody was found, so {out} was not written.")
    _write_tracks(tracks, out, fps, camera, earlier)


def _write_tracks(tracks: Tracks, out: Path, fps: float, camera: CameraFile | None, earlier: Sequence[Path]) -> None:
    """Write a file for each track, then delete the `earlier` files that none replaced."""
    written = set()
    for rank, (identity, seen) in enumerate(sorted(tracks.items(), key=lambda item: -len(item[1]))):
        if not rank or len(seen) >= FEWEST_FRAMES:
            path = out.with_stem(f"{out.stem}-person{identity}") if rank else out
            write_text(path, bvh_text(_in_the_world(seen, camera), fps))
            written.add(path)
            log.info("%s: person %s, frames %d to %d", path, identity, min(seen), max(seen))
    for path in set(earlier) - written:
        path.unlink()


def _in_the_world(seen: dict[int, FloatArray], camera: CameraFile | None) -> FloatArray:
    """Frames in which they were missed are filled in. Without a mounting, the camera is taken to be level."""
    known = np.array(list(seen.values()))
    frames = np.arange(min(seen), max(seen) + 1)
    joints = np.stack(
        [np.interp(frames, list(seen), column) for column in known.reshape(len(known), -1).T], axis=1
    ).reshape(len(frames), -1, 3)
    if camera and camera.is_mounted:
        return camera.in_room(joints)
    joints *= (1, -1, -1)
    joints[..., 1] -= np.percentile(joints[..., 1].min(axis=1), 5) - SOLE
    return joints
