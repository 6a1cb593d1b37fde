"""Reading real depth frames: PNG, PGM, TIFF, EXR, `.npy`, `.npz` and `.mat`."""

import logging
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..assets.foundation.arrays import Array
from ..assets.foundation.errors import InputError, blaming
from ..assets.foundation.files import Location, read_arrays
from ..infer.depth import as_intrinsics
from ..render.camera import LARGEST_SIDE, Pinhole, parse_intrinsics
from .array_streams import ArrayStream, open_npy, open_npz_depth, select_depth_name
from .depth_images import read_exr, read_image_pages
from .input_files import find_files

PICTURES = (".png", ".pgm", ".tif", ".tiff")
SUFFIXES = (*PICTURES, ".exr", ".npy", ".npz", ".mat")
CALIBRATION_NAMES = ("intrinsics", "size")
MAX_CHANNEL_COUNT = 4
# Words in the names of files that recorders write beside depth, and that may be 16-bit too.
OTHER_STREAMS = re.compile(
    r"(?<![a-z])(ir|infrared|ab|amplitude|colou?r|rgb|conf|confidence|labels?|masks?|normals?|intrinsics|poses?)(?![a-z])"
)

type Size = tuple[float, float]  # width and height

log = logging.getLogger(__name__)


def find_depth_files(paths: Iterable[Path]) -> list[Path]:
    """Return the files named, and those in the directories named, less a directory's colour and infrared streams."""
    files = []
    for path in paths:
        found = find_files([path], SUFFIXES, "depth files")
        files += _drop_other_streams(found) if path.is_dir() else found
    return files


def _drop_other_streams(files: list[Path]) -> list[Path]:
    """A stream is the files whose names differ only in their digits."""
    streams = defaultdict(list)
    for file in files:
        streams[re.sub(r"\d+", "0", file.name.lower())].append(file)
    has_named_depth = any("depth" in name for name in streams)
    skipped = {
        file
        for name, stream in streams.items()
        if (has_named_depth and "depth" not in name and OTHER_STREAMS.search(name))
        or (len(streams) > 1 and _is_8_bit(stream[0]) and _is_8_bit(stream[-1]))
        for file in stream
    }
    if not skipped or len(skipped) == len(files):
        return files
    log.warning("skipped %d of %d files that are not depth, such as %s", len(skipped), len(files), min(skipped))
    return [file for file in files if file not in skipped]


def _is_8_bit(path: Path) -> bool:
    with suppress(InputError):  # it is reported when its turn comes
        return path.suffix.lower() in PICTURES and next(read_image_pages(path)).dtype.itemsize == 1
    return False


def read_calibration(path: Location) -> dict[str, Array]:
    """Return the `intrinsics` and `size` arrays that an `.npz` has."""
    return read_arrays(path, CALIBRATION_NAMES) if path.name.lower().endswith(".npz") else {}


def get_expected_size(calibration: dict[str, Array]) -> Size | None:
    """Return `size`, or else the approximate width and height that the principal point implies."""
    if "size" in calibration:
        size = calibration["size"]
        if size.shape != (2,) or size.dtype.kind not in "ui" or size.min() < 1:
            raise InputError(f"size must be the integers [width, height], not {size.ravel()[:4].tolist()}.")
        return int(size[0]), int(size[1])
    if "intrinsics" not in calibration:
        return None
    cx, cy = parse_intrinsics(calibration["intrinsics"])[2:]
    return 2 * cx + 1, 2 * cy + 1


def build_pinhole(calibration: dict[str, Array], shape: tuple[int, ...]) -> Pinhole:
    """Check `intrinsics`, and `size` if there is one, against frames of `shape` (H, W)."""
    intrinsics = parse_intrinsics(calibration["intrinsics"])
    pinhole = Pinhole(
        tuple(calibration["size"].tolist()) if "size" in calibration else (shape[1], shape[0]), intrinsics
    )
    as_intrinsics(pinhole if "size" in calibration else intrinsics, shape)
    return pinhole


def read_depth(path: Path, expected_size: Size | None = None) -> Iterator[Array]:
    """Yield a file's frames (H, W) in its own units. `expected_size` tells (N, H, W) from (H, W, N)."""
    with blaming(path):
        match path.suffix.lower():
            case suffix if suffix in PICTURES:
                yield from map(_merge_channels, read_image_pages(path))
            case ".exr":
                yield _merge_channels(read_exr(path))
            case ".npy" | ".npz" as suffix:
                with open_npy(path) if suffix == ".npy" else open_npz_depth(path) as array:
                    yield from split_frames(array, expected_size)
            case ".mat":
                yield from map(_merge_channels, _read_matlab(path, expected_size))
            case _:
                raise InputError(f"depth is read from {', '.join(SUFFIXES)} files.")


def split_frames(array: ArrayStream, expected_size: Size | None) -> Iterator[Array]:
    """Yield the frames (H, W) of an array of one frame or of a recording."""
    return map(_merge_channels, array.iterate_axis(_find_frame_axis(array.shape, expected_size)))


def require_arrays(path: Location, arrays: dict[str, Array], *names: str) -> None:
    if missing := [name for name in names if name not in arrays]:
        raise InputError(f"{path}: no array named {' or '.join(missing)}.")


def _find_frame_axis(shape: tuple[int, ...], expected_size: Size | None) -> int | None:
    """Return the axis that counts frames, or None for one frame. The others are (H, W) or (H, W, channels)."""
    axis: int | None
    match shape:
        case (_, _):
            axis = None
        case (_, _, channel_count) if channel_count <= MAX_CHANNEL_COUNT:
            axis = None
        case (first, second, third) if expected_size:
            frames_first_error = np.abs(np.subtract((third, second), expected_size)).sum()
            frames_last_error = np.abs(np.subtract((second, first), expected_size)).sum()
            axis = 0 if frames_first_error <= frames_last_error else 2
        case (_, _, _):
            axis = 0
        case (_, _, _, channel_count) if channel_count <= MAX_CHANNEL_COUNT:
            axis = 0
        case (_, _, 1, _):  # MATLAB's image sequences
            axis = 3
        case (_, 1, _, _):  # PyTorch's batches
            axis = 0
        case _:
            axis = -1
    if axis == -1 or not all(shape) or any(side > LARGEST_SIDE for index, side in enumerate(shape) if index != axis):
        raise InputError(
            "depth must be (height, width), (frames, height, width) or (height, width, frames), "
            f"with at most {LARGEST_SIDE} pixels a side, not {shape}."
        )
    return axis


def _merge_channels(frame: Array) -> Array:
    """Return (H, W) from that, (1, H, W), or (H, W, channels) whose channels other than alpha are equal."""
    if frame.ndim == 2:
        return frame
    if len(frame) == 1:
        return np.asarray(frame[0])
    channels = frame[..., :3] if frame.shape[2] == MAX_CHANNEL_COUNT and np.ptp(frame[..., 3]) == 0 else frame
    first = np.asarray(frame[..., 0])
    is_repeated = all(np.array_equal(first, other, equal_nan=True) for other in np.moveaxis(channels, 2, 0)[1:])
    if not is_repeated and frame.dtype.itemsize > 1:  # an 8-bit image has its own error, later
        raise InputError(
            f"its shape is {frame.shape}, and its {frame.shape[2]} channels differ. Depth must be one channel; "
            f"if these are {frame.shape[2]} frames, store them as (frames, height, width)."
        )
    return first


def _read_matlab(path: Path, expected_size: Size | None) -> Iterator[Array]:
    import h5py
    from scipy.io import loadmat, matlab, whosmat

    try:
        if h5py.is_hdf5(path):  # version 7.3, which stores the axes in reverse order
            with h5py.File(path) as file:
                dataset = file[select_depth_name([name for name in file if not name.startswith("#")])]
                axis = _find_frame_axis(getattr(dataset, "shape", ())[::-1], expected_size)
                if axis is None:
                    yield dataset[()].T
                else:
                    leading = (slice(None),) * (dataset.ndim - 1 - axis)
                    yield from (dataset[*leading, index].T for index in range(dataset.shape[len(leading)]))
        else:
            name = select_depth_name([variable[0] for variable in whosmat(str(path))])
            depth = np.asarray(loadmat(str(path), variable_names=[name])[name])
            if depth.dtype.kind not in "uif":
                raise InputError(f"{name} must be a numeric array, not a struct, a cell array or text.")
            axis = _find_frame_axis(depth.shape, expected_size)
            yield from [depth] if axis is None else np.moveaxis(depth, axis, 0)
    except InputError:
        raise
    except (matlab.MatReadError, OSError, ValueError, TypeError, IndexError, zlib.error) as error:
        raise InputError(f"not a readable .mat file ({error}).") from None
