"""Acclaim motion files."""

from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from ...assets.foundation.arrays import FloatArray
from ...assets.foundation.errors import InputError
from ..motion import Motion, SourceJoint, euler
from .asf import Asf, find_asf, read_asf
from .missing_values import describe_missing, fill_missing
from .reader import Reader
from .text import is_truncated, line_error, parse_table, read_lines

USUAL_FPS = 120.0  # the format has no frame rate; this is CMU's


def read_amc(path: Path) -> list[Motion]:
    asf_path = find_asf(path)
    asf = read_asf(asf_path)
    lines, warnings = _drop_truncated_frame(path, read_lines(path), asf)
    frame_lines, entries, degrees = _sort_lines(path, lines, asf, asf_path)
    joints, blank = [], np.ones(len(frame_lines), bool)
    for bone in asf.bones:
        numbers, rows = entries[bone.name]
        table: FloatArray = np.zeros((len(frame_lines), 0))
        if bone.freedoms:
            _check_once_a_frame(path, bone.name, frame_lines, numbers)
            expected = f"{asf_path.name} gives {bone.name} {len(bone.freedoms)}"
            table = parse_table(path, numbers, rows, len(bone.freedoms), expected)
        table, missing = fill_missing(table)
        turns, moves = (
            {
                "xyz".index(name[1]): column
                for column, name in reversed(list(enumerate(bone.freedoms)))
                if name[0] == kind
            }
            for kind in "rt"
        )
        parent = asf.bones[bone.parent]
        offset = parent.direction * parent.length * (bone.parent >= 0)
        translation = None
        if moves:
            translation = np.tile(offset, (len(table), 1))
            translation[:, list(moves)] += table[:, list(moves.values())]
        angles = table[:, list(turns.values())] * (np.pi / 180 if degrees else 1)
        blank &= ~table.any(axis=1)
        turn = partial(_turn, tuple(turns), angles, bone.frame)
        joints.append(SourceJoint(bone.name, bone.parent, offset, turn, translation, missing))
    return [Motion(path, joints, len(frame_lines), USUAL_FPS, warnings + describe_missing(path, joints), blank=blank)]


def _drop_truncated_frame(path: Path, lines: list[str], asf: Asf) -> tuple[list[str], list[str]]:
    """Return `lines` without an incomplete last frame, unless it is the only one, and a warning if there was one."""
    starts = list(islice((index for index in reversed(range(len(lines))) if lines[index].strip().isdigit()), 2))
    if len(starts) < 2:
        return lines, []
    rows = {words[0]: " ".join(words[1:]) for line in lines[starts[0] + 1 :] if (words := line.lower().split())}
    if not any(is_truncated(rows.get(bone.name, ""), len(bone.freedoms)) for bone in asf.bones if bone.freedoms):
        return lines, []
    return lines[: starts[0]], [f"{path}, line {starts[0] + 1}: the last frame is truncated, and was dropped."]


def _turn(axes: tuple[int, ...], angles: FloatArray, frame: FloatArray) -> FloatArray:
    """`frame` holds the axes that the angles are about."""
    return (euler(axes, angles).reshape(-1, 9) @ np.kron(frame, frame).T).reshape(-1, 3, 3)


def _companions(path: Path) -> list[Path]:
    with suppress(InputError):
        return [find_asf(path)]
    return []


def _sort_lines(
    path: Path, lines: list[str], asf: Asf, asf_path: Path
) -> tuple[list[int], dict[str, tuple[list[int], list[str]]], bool]:
    """Where each frame starts, where each bone's lines are and what they hold, and whether that is degrees."""
    frame_lines: list[int] = []
    entries: dict[str, tuple[list[int], list[str]]] = {bone.name: ([], []) for bone in asf.bones}
    degrees = asf.degrees
    for number, line in enumerate(lines):
        words = line.split(None, 1)
        if not words:
            continue
        name = words[0].lower()
        if entry := entries.get(name):
            entry[0].append(number)
            entry[1].append(words[1] if len(words) > 1 else "")
        elif name.isdigit():
            frame_lines.append(number)
        elif name in (":degrees", ":radians"):
            degrees = name == ":degrees"
        elif name[0] not in "#:":
            raise line_error(path, number, f"{words[0][:40]!r} is not a bone of {asf_path.name}.")
    if not frame_lines:
        raise InputError(f"{path}: no frames. Is the file cut short?")
    return frame_lines, entries, degrees


def _check_once_a_frame(path: Path, bone: str, frame_lines: list[int], numbers: list[int]) -> None:
    counts = np.bincount(np.searchsorted(frame_lines, numbers), minlength=len(frame_lines) + 1)
    if counts[0]:
        raise line_error(path, numbers[0], "a bone's values come before the first frame number.")
    for frame in np.flatnonzero(counts[1:] != 1)[:1]:
        problem = f"lists {bone} more than once." if counts[frame + 1] else f"lacks {bone}. Is the file cut short?"
        raise line_error(path, frame_lines[frame], f"the frame that starts here {problem}")


AMC = Reader((".amc",), read_amc, _companions)
