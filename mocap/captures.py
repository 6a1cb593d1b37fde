"""Reading many motion files on a pool of workers, and going on past the bad ones."""

import logging
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np

from ..assets.foundation.errors import InputError, MissingExtra
from ..assets.foundation.work import Advance, Pool, unobserved
from .clips import OpenClip
from .poses import Poses
from .readers import READERS, files_behind, read_motions
from .rigs.maps import find_map

FEWEST_CALLS, MOST_PER_CALL = 500, 20  # a call to a worker takes as long as reading a short clip

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Capture:
    """One usable take."""

    path: Path
    take: str
    rig: str
    poses: Poses
    glitches: int  # frames left out as such


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str  # it names the file
    lacks_extra: bool = False


@dataclass(frozen=True)
class Haul:
    captures: list[Capture] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


Job = tuple[Path, bool, dict[str, bytes] | None]  # a file, whether to keep its glitches, and its bytes if they travel


def open_takes(path: Path, keep_glitches: bool = False) -> tuple[list[OpenClip], Haul]:
    """Those that can be used, and what there is to say about the file."""
    takes, haul = [], Haul()
    try:
        motions = read_motions(path)
    except (InputError, PermissionError) as error:
        reason = str(error) if isinstance(error, InputError) else f"{path}: {error.strerror}."
        return [], Haul(skipped=[Skipped(path, reason, isinstance(error, MissingExtra))])
    for motion in motions:
        try:
            takes.append(OpenClip.of(motion, keep_glitches))
        except InputError as error:
            haul.skipped.append(Skipped(path, str(error)))
    haul.warnings.extend(dict.fromkeys(warning for take in takes for warning in take.motion.warnings))
    return takes, haul


def report(haul: Haul, is_fatal: bool) -> None:
    """`is_fatal` makes an error of anything skipped."""
    if haul.skipped and is_fatal:
        raise InputError(haul.skipped[0].reason)
    for message in (*haul.warnings, *(f"skipped {one.reason}" for one in haul.skipped)):
        log.warning(message)


def read_file(path: Path, keep_glitches: bool) -> Haul:
    takes, haul = open_takes(path, keep_glitches)
    for opened in takes:
        motion, clip = opened.motion, opened.clip
        if len(kept := np.flatnonzero(~clip.glitched)):
            poses = Poses.of(clip.rotations, clip.clearance, 0, clip.frames)
            poses = poses[kept] if clip.glitched.any() else poses
            haul.captures.append(Capture(path, motion.take, opened.rig.family, poses, len(clip.frames) - len(kept)))
        else:
            hint = f" Check the sides in {own.name}." if (own := find_map(path)) else ""
            haul.skipped.append(Skipped(path, f"{motion.place}: every frame bends a joint as no person can.{hint}"))
    return haul


def _read_on_worker(_: object, jobs: list[Job]) -> list[Haul]:
    return list(map(_read_job, jobs))


def _read_job(job: Job) -> Haul:
    path, keep_glitches, sent = job
    if sent is None:
        return read_file(path, keep_glitches)
    with tempfile.TemporaryDirectory() as folder:
        for name, content in sent.items():
            Path(folder, name).write_bytes(content)
        haul = read_file(Path(folder, path.name), keep_glitches)
    return Haul(
        [replace(capture, path=path) for capture in haul.captures],
        [replace(one, path=path, reason=one.reason.replace(folder, str(path.parent))) for one in haul.skipped],
        [warning.replace(folder, str(path.parent)) for warning in haul.warnings],
    )


def read_captures(
    paths: Sequence[Path],
    pool: Pool,
    required: Collection[Path] = (),
    strict: bool = False,
    keep_glitches: bool = False,
    advance: Advance = unobserved,
) -> Haul:
    """Whatever cannot be used is skipped with a warning, unless it is all of a `required` file, or this is `strict`."""

    def stays_here(path: Path) -> bool:
        reader = READERS.get(path.suffix.lower())
        return not pool.is_local and (reader is None or reader.needs_blender)

    def job(path: Path) -> Job:
        sent = None if pool.is_local else {file.name: file.read_bytes() for file in files_behind(path)}
        return path.absolute(), keep_glitches, sent

    sent, step = [path for path in paths if not stays_here(path)], min(len(paths) // FEWEST_CALLS + 1, MOST_PER_CALL)
    batches = (list(map(job, sent[first : first + step])) for first in range(0, len(sent), step))
    whole, away = Haul(), chain.from_iterable(pool.map(_read_on_worker, batches))
    for path in paths:
        haul = read_file(path.absolute(), keep_glitches) if stays_here(path) else next(away)
        report(haul, is_fatal=strict or (path in required and not haul.captures))
        for capture in haul.captures:
            numbered = replace(capture.poses, clip=np.full(len(capture.poses), len(whole.captures), np.int32))
            whole.captures.append(replace(capture, poses=numbered))
        whole.skipped.extend(haul.skipped)
        advance(1)
    if not whole.captures:
        raise InputError("no usable clip was found.")
    return whole
