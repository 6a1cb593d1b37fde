"""Decoding depth images: PNG, PGM and TIFF with OpenCV, and EXR with OpenEXR."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from ..assets.foundation.arrays import Array
from ..assets.foundation.errors import InputError

PAGE_BATCH_BYTES = 1 << 26  # OpenCV seeks from the first page on every call
BYTE_ORDER_ROW_COUNT = 8  # rows that are sampled to check the byte order
MIN_DISTINCT_LOW_BYTES = 20
MIN_SWAPPED_SMOOTHNESS = 16  # how many times smaller the median step must become


def read_image_pages(path: Path) -> Iterator[Array]:
    """Yield each page as (H, W) or (H, W, channels), in the file's own type."""
    page_count, index, batch_size = _count_pages(path), 0, 1
    while index < page_count:
        pages: Sequence[Array] = ()
        with _suppress_opencv_errors():
            pages = _decode_pages(path, index, batch_size)
        if not pages:
            raise InputError(f"not a readable image{f' from page {index} on' if index else ''}. Is it truncated?")
        yield from map(_correct_byte_order, pages)
        index, batch_size = index + len(pages), PAGE_BATCH_BYTES // pages[-1].nbytes + 1


@contextmanager
def _suppress_opencv_errors() -> Iterator[None]:
    """Suppress `cv2.error` and OpenCV's own log lines. The caller reports an unreadable file."""
    import cv2

    previous_level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        with suppress(cv2.error):
            yield
    finally:
        cv2.utils.logging.setLogLevel(previous_level)


def _decode_pages(path: Path, start: int, count: int) -> Sequence[Array]:
    import cv2

    if path.suffix.lower() == ".pgm" and (data := path.read_bytes()).startswith(b"P2"):
        # OpenCV requires whitespace after the last value of a plain-text PGM.
        return cv2.imdecodemulti(np.frombuffer(data + b"\n", np.uint8), cv2.IMREAD_UNCHANGED)[1]
    return cv2.imreadmulti(str(path), start, count, flags=cv2.IMREAD_UNCHANGED)[1]


def _count_pages(path: Path) -> int:
    """Return at least 1. OpenCV stops silently at a truncated TIFF directory, so that is counted as a page."""
    import cv2
    from PIL import Image, UnidentifiedImageError

    page_count = 0
    with _suppress_opencv_errors():
        page_count = cv2.imcount(str(path), cv2.IMREAD_UNCHANGED)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            image.seek(page_count)
            return page_count + 1
    except Image.DecompressionBombError as error:
        raise InputError(f"not a readable image ({error}).") from None
    except EOFError, UnidentifiedImageError:  # no further page, or a sample type that Pillow lacks
        return max(page_count, 1)
    except OSError, ValueError, TypeError, SyntaxError:
        return page_count + 1


def _correct_byte_order(image: Array) -> Array:
    """Swap the bytes of a 16-bit image that was written little-endian. PNG and PGM specify big-endian.

    Neighbouring depths differ in their low byte, so the wrong order multiplies the typical step by 256.
    """
    if image.dtype != np.uint16:
        return image
    rows = image[:: len(image) // BYTE_ORDER_ROW_COUNT + 1]
    if _measure_median_step(rows) < 256:
        return image
    swapped = image.byteswap()
    # Data with only 8 significant bits is smooth in the swapped order too, but one of its bytes is constant.
    readings = swapped[swapped > 0]
    uses_both_bytes = len(np.unique(readings & 255)) >= MIN_DISTINCT_LOW_BYTES and np.ptp(readings >> 8) > 0
    is_smoother = MIN_SWAPPED_SMOOTHNESS * _measure_median_step(swapped) < _measure_median_step(image)
    return swapped if uses_both_bytes and is_smoother else image


def _measure_median_step(rows: Array) -> float:
    steps = np.abs(np.diff(rows.astype(np.int32), axis=1))
    return float(np.median(steps[steps > 0])) if steps.any() else 0.0


def read_exr(path: Path) -> Array:
    """Return (H, W, channels): the depth channel if one is named so, or else all channels but alpha."""
    import OpenEXR

    try:
        with OpenEXR.File(str(path), separate_channels=True) as file:
            channels = {name: channel.pixels for part in file.parts for name, channel in part.channels.items()}
    except (RuntimeError, ValueError) as error:
        raise InputError(f"not a readable EXR file ({error}).") from None
    names = [name for name in channels if name.rpartition(".")[2] != "A"]
    names = [name for name in names if name == "Z" or "depth" in name.lower()] or names
    if len({channels[name].shape for name in names}) != 1:
        raise InputError("not a readable EXR file, or one without a depth channel named Z.")
    return np.stack([channels[name] for name in names], axis=-1)
