"""Progress on stderr: a bar on a terminal, and plain lines elsewhere."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..assets.foundation.work import Advance

SECONDS_BETWEEN_LINES = 15

log = logging.getLogger(__name__)


@contextmanager
def progress(task: str, total: float) -> Iterator[Advance]:
    started = time.monotonic()
    with (_bar if sys.stderr.isatty() else _lines)(task, total) as advance:
        yield advance
    log.info("%s: done in %.1f s", task, time.monotonic() - started)


@contextmanager
def _bar(task: str, total: float) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=2) as bars:
        bar = bars.add_task(task, total=total)
        yield lambda amount: bars.advance(bar, amount)


@contextmanager
def _lines(task: str, total: float) -> Iterator[Advance]:
    done, last_line = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, last_line
        done += amount
        if time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            log.info("%s: %.0f%%", task, 100 * done / total)

    log.info("%s", task)
    yield advance


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def as_size(size: float) -> str:
    unit, name = next(pair for pair in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (0, "kB")) if size >= pair[0])
    return f"{size / (unit or 1e3):,.1f} {name}"


def as_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:,.1f} hours"
