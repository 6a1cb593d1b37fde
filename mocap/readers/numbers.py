"""Rows of plain decimals, straight from a file's bytes."""

import numpy as np

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.foundation.jit import kernel

NEWLINE, SPACE, MINUS, PLUS, POINT, ZERO, EXPONENT = b"\n -+.0e"
POWERS = 10.0 ** np.arange(-300, 301)


def read_rows(content: bytes, start: int, columns: int, largest: float) -> FloatArray | None:
    """(rows, columns) from `start` on, or None if anything there is out of the ordinary."""
    text = np.frombuffer(content if content.endswith(b"\n") else content + b"\n", np.uint8)[start:]
    table = np.empty((min(_count_lines(text), len(text) // (2 * columns)) + 1) * columns, np.float32)
    count = _read_rows(text, columns, largest, table)
    return table[:count].reshape(-1, columns) if count > 0 else None


@kernel
def _digit(character: int) -> np.uint64:
    return np.uint64(character) - np.uint64(ZERO)


@kernel
def _count_lines(text: IntArray) -> int:
    lines = 0
    for place in range(len(text)):
        lines += text[place] == NEWLINE
    return lines


@kernel
def _read_rows(text: IntArray, columns: int, largest: float, table: FloatArray) -> int:
    """How many numbers there are, or -1. The text ends with a newline, which stops every inner loop."""
    one, ten, at, count, row_end = np.uint64(1), np.uint64(10), np.uint64(0), 0, columns
    while at < np.uint64(len(text)):
        if text[at] <= SPACE:
            if text[at] == NEWLINE and count > row_end - columns:
                if count != row_end:
                    return -1
                row_end += columns
            elif text[at] == 0:
                return -1
            at += one
            continue
        is_negative = text[at] == MINUS
        at += np.uint64(is_negative)
        first, digits, power = at, np.uint64(0), 0
        while _digit(text[at]) < ten:
            digits, at = digits * ten + _digit(text[at]), at + one
        length = np.int64(at - first)
        if text[at] == POINT:
            first = at = at + one
            while _digit(text[at]) < ten:
                digits, at = digits * ten + _digit(text[at]), at + one
            power = -int(np.int64(at - first))
            length -= power
        if text[at] > SPACE:
            if text[at] | SPACE != EXPONENT:
                return -1
            sign = -1 if text[at + one] == MINUS else 1
            first = at = at + one + np.uint64(text[at + one] == MINUS or text[at + one] == PLUS)
            exponent = 0
            while _digit(text[at]) < ten and exponent < 28:
                exponent, at = exponent * 10 + int(np.int64(_digit(text[at]))), at + one
            if at == first or text[at] > SPACE:
                return -1
            power += sign * exponent
        if not 0 < length < 19 or count == row_end or count == len(table):
            return -1
        value = np.int64(digits) * POWERS[np.uint64(300 + power)]
        if value >= largest:
            return -1
        table[np.uint64(count)] = value * (1 - 2 * is_negative)
        count += 1
    return count
