"""Biovision hierarchy files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...assets.foundation.arrays import BoolArray, FloatArray, middle
from ...assets.foundation.errors import InputError
from ..motion import Motion, SourceJoint, euler
from ..rigs.actors import extract_actor, find_actor_roots, get_actor_joints
from .missing_values import describe_missing, fill_missing
from .numbers import read_rows
from .reader import Reader
from .text import (
    LARGEST_VALUE,
    MOST_JOINTS,
    is_truncated,
    line_error,
    parse_numbers,
    parse_table,
    read_content,
    read_lines,
)

END_OF_HEADER = re.compile(rb"[Tt]ime *:[^\r\n]*\r?\n")
CHANNELS = {f"{axis}{kind}" for axis in "xyz" for kind in ("position", "rotation")}
NO_OFFSET = np.zeros(3)


@dataclass
class _Node:
    name: str
    parent: int
    offset: FloatArray = field(default_factory=lambda: NO_OFFSET)
    columns: dict[str, int] = field(default_factory=dict)  # of each channel, in the file's order


def read_bvh(path: Path) -> list[Motion]:
    """Return one take for each actor in the file."""
    nodes, table, fps, warnings = _read_table(path)
    has_missing = not np.isfinite(table).all()
    joints = []
    for node in nodes:
        missing, columns = None, list(node.columns.values())
        if has_missing:
            table[:, columns], missing = fill_missing(table[:, columns])
        joints.append(replace(_animate(node, table), missing=missing))
    motion = Motion(path, joints, len(table), fps, warnings + describe_missing(path, joints))
    roots = find_actor_roots(motion)
    if not roots:
        return [replace(motion, blank=_find_blank_rows(nodes, table))]
    names = [nodes[root].name for root in roots]
    if len(set(names)) < len(names):
        names = [f"{name} {number}" for number, name in enumerate(names, 1)]
    return [
        replace(
            extract_actor(motion, root),
            take=name,
            blank=_find_blank_rows([nodes[index] for index in get_actor_joints(motion, root)], table),
        )
        for root, name in zip(roots, names, strict=True)
    ]


def _read_table(path: Path) -> tuple[list[_Node], FloatArray, float, list[str]]:
    """Return the joints, their values (frames, channels), the frame rate and any warnings."""
    content = read_content(path)
    start = (found := END_OF_HEADER.search(content)) and found.end()
    table, has_truncated_row = None, False
    if start:
        nodes, channels, declared, seconds = _read_header(path, content[:start])
        table = read_rows(content, start, channels, LARGEST_VALUE)
    if table is None:  # line by line is slower, but takes any number, and finds the line at fault
        lines = _numbered(path, content)
        split = _motion_line(path, lines, 1)
        nodes, channels, declared, seconds = _read_header(path, content)
        numbers, rows = zip(*lines[split + 3 :], strict=True)
        if has_truncated_row := len(rows) > 1 and is_truncated(rows[-1], channels):
            numbers, rows = numbers[:-1], rows[:-1]
        table = parse_table(path, numbers, rows, channels, f"the hierarchy has {channels} channels").astype(np.float32)
    if not has_truncated_row and declared > len(table) > 1 and not content[-1:].isspace():
        table, has_truncated_row = table[:-1], True  # its last number may lack digits
    warnings = []
    if has_truncated_row:
        warnings.append(f"{path}: the last row is truncated. The {len(table)} complete rows were read.")
    elif declared != len(table):
        warnings.append(f"{path}: 'Frames:' says {declared:.0f}, but there are {len(table)} rows. All were read.")
    return nodes, table, 1 / seconds if seconds > 1e-6 else 0.0, warnings


def _find_blank_rows(nodes: list[_Node], table: FloatArray) -> BoolArray:
    """(frames,): where the root's position and every rotation of `nodes` are 0."""
    moving = [column for node in nodes for name, column in node.columns.items() if node.parent < 0 or "rot" in name]
    blank: BoolArray = table[:, moving[:1]].sum(axis=1) == 0
    blank[blank] = ~table[blank][:, moving].any(axis=1)
    return blank


def _numbered(path: Path, content: bytes) -> list[tuple[int, str]]:
    return [(number, line) for number, line in enumerate(map(str.strip, read_lines(path, content))) if line]


def _motion_line(path: Path, lines: list[tuple[int, str]], rows: int) -> int:
    """Its place among the lines, after which there must be so many `rows` at least."""
    if not lines or not lines[0][1].upper().startswith("HIERARCHY"):
        raise line_error(path, lines[0][0] if lines else 0, "a BVH file starts with HIERARCHY, and this does not.")
    split = next((index for index, (_, line) in enumerate(lines) if line.upper() == "MOTION"), None)
    if split is None:
        raise line_error(path, lines[-1][0], "the file ends with no MOTION block. Is it cut short?")
    if len(lines) < split + 3 + rows:
        raise line_error(path, lines[-1][0], "the MOTION block has no frames. Is the file cut short?")
    return split


def _read_header(path: Path, content: bytes) -> tuple[list[_Node], int, float, float]:
    """The joints, their channels, and the frames and seconds a frame that it declares."""
    lines = _numbered(path, content)
    split = _motion_line(path, lines, 0)
    nodes, channels = _read_hierarchy(path, lines[1:split])
    return (
        nodes,
        channels,
        _read_field(path, *lines[split + 1], "Frames"),
        _read_field(path, *lines[split + 2], "Frame Time"),
    )


def _read_field(path: Path, number: int, line: str, name: str) -> float:
    key, _, value = line.partition(":")
    if key.lower().split() != name.lower().split():
        raise line_error(path, number, f"expected '{name}:', found {line[:40]!r}.")
    return float(parse_numbers(path, number, value.split(), 1)[0])


def _read_hierarchy(path: Path, lines: list[tuple[int, str]]) -> tuple[list[_Node], int]:
    """The joints and end sites, and how many channels they have in all."""
    nodes: list[_Node] = []
    open_nodes: list[int] = []
    channels = 0
    statements = [(number, words) for number, line in lines for part in _parts(line) if (words := part.split())]
    for number, (keyword, *words) in statements:
        keyword = keyword.upper()
        if keyword in ("ROOT", "JOINT", "END"):
            nodes.append(_Node("" if keyword == "END" else " ".join(words), open_nodes[-1] if open_nodes else -1))
            if len(nodes) > MOST_JOINTS:
                raise line_error(path, number, f"more than the limit of {MOST_JOINTS} joints.")
        elif keyword == "{" and nodes:
            open_nodes.append(len(nodes) - 1)
        elif keyword == "}" and open_nodes:
            open_nodes.pop()
        elif keyword == "OFFSET" and open_nodes:
            nodes[open_nodes[-1]].offset = parse_numbers(path, number, words, 3)
        elif keyword == "CHANNELS" and open_nodes:
            names = [word.lower() for word in words[1:]]
            if words[:1] != [str(len(set(names)))] or len(set(names)) < len(names) or not CHANNELS.issuperset(names):
                raise line_error(path, number, "CHANNELS needs a count, then that many names such as Zrotation.")
            nodes[open_nodes[-1]].columns = {name: channels + index for index, name in enumerate(names)}
            channels += len(names)
        else:
            raise line_error(path, number, f"unexpected {keyword[:40]!r} in the hierarchy.")
    if not channels:
        raise InputError(f"{path}: the hierarchy has no joint with CHANNELS.")
    if open_nodes:
        raise line_error(path, lines[-1][0], f"joint {nodes[open_nodes[-1]].name!r} has no closing brace.")
    return nodes, channels


def _parts(line: str) -> Sequence[str]:
    return re.split("([{}])", line) if len(line) > 1 and ("{" in line or "}" in line) else (line,)


def _animate(node: _Node, table: FloatArray) -> SourceJoint:
    moves = _columns(node, "position")
    translation = None
    if moves:
        translation = np.tile(node.offset, (len(table), 1))
        values, rest = table[:, list(moves.values())], node.offset[list(moves)]
        # Most tools write the whole translation, but some write only the change from the offset.
        typical = middle(values)
        is_change = np.linalg.norm(typical) < 0.5 * np.linalg.norm(typical - rest)
        translation[:, list(moves)] = values + rest * is_change

    def turn() -> FloatArray:
        turns = _columns(node, "rotation")
        return euler(tuple(turns), table[:, list(turns.values())], np.pi / 180)

    return SourceJoint(node.name, node.parent, node.offset, turn, translation)


def _columns(node: _Node, kind: str) -> dict[int, int]:
    """By axis, in the file's order."""
    return {"xyz".index(name[0]): column for name, column in node.columns.items() if name[1:] == kind}


def _recognises(path: Path) -> bool:
    with path.open("rb") as stream:
        return path.suffix.lower() == ".bvh" or b"HIERARCHY" in stream.read(256).upper()


BVH = Reader((".bvh", ".txt"), read_bvh, recognises=_recognises)
