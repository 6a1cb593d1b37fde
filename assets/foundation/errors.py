"""The error that users see without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .redaction import redact_text


class InputError(ValueError):
    """Something the user gave cannot be used. The message says where, what, and what to do."""

    def __init__(self, message: str) -> None:
        super().__init__(redact_text(message))


class MissingExtra(InputError):
    """The input may be sound, but something must be installed to use it. The message gives the command."""


def missing_extra(need: str, extra: str) -> MissingExtra:
    return MissingExtra(f'{need} needs the {extra} extra. In the checkout, run: pip install ".[{extra}]"')


def nearest(word: str, valid: Iterable[str]) -> str:
    """For "Did you mean ...?"."""
    return difflib.get_close_matches(word, list(valid), 1, 0)[0]


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Name the file or frame in an error that does not know it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
