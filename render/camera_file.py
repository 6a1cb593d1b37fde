"""One file that says what a real camera is and where it hangs, for recipes and for predicting alike."""

import math
import tomllib
from dataclasses import dataclass, fields
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..assets.foundation.arrays import FloatArray
from ..assets.foundation.errors import InputError, nearest
from .camera import LARGEST_SIDE, Pinhole, check_centred, check_principal_point, parse_intrinsics

SENSORS = ("structured_light", "time_of_flight", "active_stereo")
CHOICES = {"sensor": SENSORS, "depth": ("axial", "radial")}
ROLLS = (0, 90, 180, 270)
MAX_TANGENTIAL_DISTORTION = 0.04  # calibrated lenses have p1 and p2 under 0.01
# The number of values, their least and their most, and the same in words.
RANGES = {
    "size": ((2,), 16, LARGEST_SIDE, "[width, height], whole numbers of pixels"),
    "distortion": ((0, 4, 5, 8), -1000, 1000, "OpenCV's first 4, 5 or 8 terms, each"),
    "metres_per_unit": ((1,), 1e-9, 1, "a number"),
    "height": ((1,), 0.05, 10, "in metres,"),
    "tilt": ((1,), -60, 90, "in degrees down,"),
}


@dataclass(frozen=True)
class CameraFile:
    size: tuple[int, int]  # width and height
    intrinsics: tuple[float, float, float, float]
    distortion: tuple[float, ...] = ()  # OpenCV's k1, k2, p1, p2, k3, k4, k5, k6
    metres_per_unit: float | None = None
    depth: str = "axial"  # or "radial": along each pixel's ray
    height: float | None = None  # metres above the floor
    tilt: float | None = None  # degrees down
    sensor: str | None = None
    mirrored: bool | None = False  # None if the preset's drivers differ and the file does not say
    roll: int = 0  # degrees of clockwise rotation that make the stored image upright

    @classmethod
    def load(cls, source: str | PathLike[str]) -> CameraFile:
        """A TOML file, or the name of a preset. A file's `preset` supplies what it leaves out."""
        presets = tomllib.loads(files("depthparts.render").joinpath("cameras.toml").read_text())
        is_preset = isinstance(source, str) and source.lower() in presets
        if not is_preset and not Path(source).is_file():
            raise InputError(
                f"{source}: no such camera file. A camera file is TOML. The presets are {', '.join(presets)}."
            )
        try:
            given = {"preset": source} if is_preset else tomllib.loads(Path(source).read_text("utf-8-sig"))
            values: dict[str, Any] = {}
            if "preset" in given:
                preset = presets[_parse_choice("preset", given.pop("preset"), tuple(presets))]
                values = {"mirrored": None} | _parse_values(preset)
            values |= _parse_values(given)
            _check_consistency(values, is_size_confirmed=given.keys() >= {"size", "intrinsics"})
        except UnicodeDecodeError:
            raise InputError(f"{source}: not UTF-8 text. Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"{source}: not valid TOML: {error}. A camera file is TOML, not JSON or YAML, "
                "with lines such as size = [width, height] and intrinsics = [fx, fy, cx, cy]."
            ) from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{source}: {str(error).rstrip('.')}{'.' * (not str(error).endswith('?'))}") from None
        return cls(**values)

    @property
    def pinhole(self) -> Pinhole:
        """The size and intrinsics of the stored image."""
        return Pinhole(self.size, self.intrinsics)

    @property
    def is_mounted(self) -> bool:
        return self.height is not None

    def in_room(self, points: FloatArray) -> FloatArray:
        """Points (..., 3) of the upright camera's frame with y up from the floor, x to its right and z towards it."""
        tilt = math.radians(self.tilt or 0)
        axes = np.array([(1, 0, 0), (0, -math.cos(tilt), math.sin(tilt)), (0, -math.sin(tilt), -math.cos(tilt))])
        return np.asarray(points @ axes + (0, self.height or 0, 0))


def _parse_choice(key: str, value: Any, choices: tuple[str, ...]) -> str:
    if (choice := str(value).lower()) not in choices:
        raise ValueError(f"{key} must be one of {', '.join(choices)}, not {value!r:.60}")
    return choice


def _parse_values(values: dict[str, Any]) -> dict[str, Any]:
    return {key: _parse_value(key, value) for key, value in values.items()}


def _format_invalid_value(value: Any) -> str:
    """For the error message of a key that takes no string."""
    return f"the string {value!r:.60}. The value must be unquoted" if isinstance(value, str) else f"{value!r:.60}"


def _parse_value(key: str, value: Any) -> Any:
    """Validate one TOML value, and convert it to the type of the `CameraFile` field."""
    if isinstance(value, dict):
        raise ValueError(f"a camera file has no sections. Remove the line [{key}]")
    if key in ("fx", "fy", "cx", "cy"):
        raise ValueError(f"write {key} as a part of intrinsics = [fx, fy, cx, cy]")
    if key not in (keys := ["preset", *(field.name for field in fields(CameraFile))]):
        raise ValueError(f"{key!r} is not a key of a camera file. Did you mean {nearest(key, keys)}?")
    if key in CHOICES:
        return _parse_choice(key, value, CHOICES[key])
    if key == "mirrored":
        if not isinstance(value, bool):
            raise ValueError(f"mirrored must be true or false, not {_format_invalid_value(value)}")
        return value
    if key == "roll":
        if isinstance(value, bool) or value not in ROLLS:
            raise ValueError(f"roll must be 0, 90, 180 or 270 degrees, not {_format_invalid_value(value)}")
        return int(value)
    if isinstance(value, list) and all(isinstance(row, list) for row in value):
        value = [term for row in value for term in row]  # OpenCV prints distortion as a matrix too
    if key == "intrinsics":
        if not isinstance(value, list) or not all(type(term) in (int, float) for term in value):
            raise ValueError(
                f"intrinsics must be [fx, fy, cx, cy] or a 3x3 matrix, in pixels, not {_format_invalid_value(value)}"
            )
        return parse_intrinsics(value)
    counts, least, most, words = RANGES[key]
    numbers = value if isinstance(value, list) and counts != (1,) else [value]
    kinds = (int,) if key == "size" else (int, float)
    if len(numbers) not in counts or not all(type(number) in kinds and least <= number <= most for number in numbers):
        raise ValueError(f"{key} must be {words} from {least:g} to {most:g}, not {_format_invalid_value(value)}")
    return tuple(value) if isinstance(value, list) else value


def _check_consistency(values: dict[str, Any], is_size_confirmed: bool) -> None:
    if not values.keys() >= {"size", "intrinsics"}:
        raise ValueError("it needs a preset, or size = [width, height] and intrinsics = [fx, fy, cx, cy] in pixels")
    if ("height" in values) != ("tilt" in values):
        raise ValueError("height and tilt go together. A level camera has tilt = 0")
    tangential = values.get("distortion", ())[2:4]
    if any(abs(term) > MAX_TANGENTIAL_DISTORTION for term in tangential):
        raise ValueError(
            f"distortion has p1 = {tangential[0]:g} and p2 = {tangential[1]:g}, and no lens has such a tangential "
            "term. Use OpenCV's order: k1, k2, p1, p2, k3, k4, k5, k6. The Azure Kinect SDK lists k1 to k6, p2, p1, "
            "and libfreenect2 lists k1, k2, k3, p1, p2"
        )
    if is_size_confirmed and any(values["intrinsics"][2:]):
        check_principal_point(values["intrinsics"], *values["size"])
    else:
        check_centred(values["intrinsics"], *values["size"])
