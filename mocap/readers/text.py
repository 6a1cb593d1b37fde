"""Lines and numbers of a text file, with errors that name the line."""

import io
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...assets.foundation.arrays import FloatArray
from ...assets.foundation.errors import InputError

LARGEST_FILE = 2 * 2**30
MOST_JOINTS = 2000
LARGEST_VALUE = 1e9
# As C runtimes print them, including Microsoft's "-nan(ind)" and "-1.#IND00".
NOT_FINITE = re.compile(r"[-+]?(nan(\(\w*\))?|inf(inity)?|1\.#\w+)", re.IGNORECASE)


def read_content(path: Path) -> bytes:
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path}: larger than the limit of {LARGEST_FILE >> 30} GB. Cut it into shorter clips.")
    return path.read_bytes()


def read_lines(path: Path, content: bytes | None = None) -> list[str]:
    """Of the file, or of this much of it."""
    content = content or read_content(path)
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines()) - 1
        raise line_error(path, line, "not UTF-8 text. Save the file again as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text. If it is UTF-16, save it again as UTF-8.")
    return text.split("\n")


def line_error(path: Path, line: int, problem: str) -> InputError:
    """`line` counts from 0."""
    return InputError(f"{path}, line {line + 1}: {problem}")


def is_truncated(row: str, columns: int) -> bool:
    """Whether `row` has fewer than `columns` values, or ends in the sign or exponent mark of its last one."""
    words = row.split()
    return len(words) < columns or (len(words) == columns and bool(re.fullmatch(r"[-+]|.*\d[eE][-+]?", words[-1])))


def parse_numbers(
    path: Path, line: int, words: Sequence[str], count: int, expected: str = "", allow_nan: bool = False
) -> FloatArray:
    if len(words) != count:
        hint = " Is the file cut short?" if len(words) < count else ""
        raise line_error(path, line, f"{len(words)} values, but {expected or f'{count} are needed here'}.{hint}")
    values = []
    for word in words:
        try:
            value = float(word)
        except ValueError:
            value = math.nan
        if not abs(value) < LARGEST_VALUE and not (allow_nan and NOT_FINITE.fullmatch(word)):
            hint = " Write decimals with a point." if "," in word else ""
            raise line_error(path, line, f"{word[:40]!r} is not a usable number.{hint}")
        values.append(value)
    return np.array(values)


def parse_table(path: Path, lines: Sequence[int], rows: Sequence[str], columns: int, expected: str) -> FloatArray:
    """(rows, columns) from rows of text that stand at `lines` of the file. Values may be NaN or infinite."""
    if columns and all(rows):
        with suppress(ValueError):
            table = np.loadtxt(rows, ndmin=2, comments=None)
            if table.shape == (len(rows), columns) and np.abs(table[np.isfinite(table)]).max(initial=0) < LARGEST_VALUE:
                return table
    # Row by row is slow, but finds the line at fault.
    return np.array(
        [
            parse_numbers(path, line, row.split(), columns, expected, allow_nan=True)
            for line, row in zip(lines, rows, strict=True)
        ]
    )
