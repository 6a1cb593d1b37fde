"""Recipes: every setting of a run, from a TOML file or a preset."""

import re
import reprlib
import tomllib
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, Self

import tomlkit
from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from ..assets.cast import CastSettings, OwnBody
from ..assets.foundation.errors import InputError, nearest
from ..assets.foundation.redaction import redact_url
from ..assets.foundation.settings import Section
from ..mocap.library import PoseSettings
from ..render.backends import RenderSettings
from ..render.camera import KINECT_FOCAL_LENGTH
from ..render.camera_file import CameraFile
from ..render.colour_settings import ColourSettings
from ..render.rooms import RoomSettings
from ..render.scene import CameraSettings, SceneSettings
from ..render.sensor import SensorSettings
from ..train.settings import FinderSettings, ForestSettings, NetworkSettings, RefinerSettings
from .storage.locations import is_url, reject_url

PRESETS = ("demo", "standard", "paper", "network")
PATHS = ("poses.mocap", "bodies.models", "bodies.wardrobe", "rooms.props", "colour.backgrounds", "camera.file")
CALIBRATION_KEYS = ("camera.width", "camera.height", "camera.intrinsics")  # valid only together
MOST_IMAGES = 100_000_000
MOST_SHARDS = 200_000
LARGEST_RECIPE = 1 << 24  # bytes


class DatasetSettings(Section):
    """How many frames each split has."""

    images: int = Field(default=30_000, ge=1, le=MOST_IMAGES)
    """Of one person with no background, to train on."""
    tune_images: int = Field(default=1000, ge=1, le=50_000)
    """To tune joint proposals on."""
    test_images: int = Field(default=1000, ge=1, le=MOST_IMAGES)
    """To score on."""
    room_images: int = Field(default=6000, ge=0, le=MOST_IMAGES)
    """Of whole rooms, to train on. With 0, a model needs the background removed from its frames."""
    room_tune_images: int = Field(default=1500, ge=1, le=50_000)
    """Of whole rooms, to tune on."""
    room_test_images: int = Field(default=500, ge=1, le=MOST_IMAGES)
    """Of whole rooms, to score on."""
    shard_images: int = Field(default=1000, ge=1, le=100_000)
    """Frames in one Parquet file."""

    @field_validator("shard_images")
    @classmethod
    def _check_shards(cls, step: int, known: ValidationInfo) -> int:
        if step < (least := -(-max(known.data.values(), default=0) // MOST_SHARDS)):
            raise ValueError(f"that makes more than {MOST_SHARDS:,} shards. The nearest valid value is {least}")
        return step

    def count(self, split: str, rooms: bool = False) -> int:
        count: int = getattr(self, self.key(split, rooms))
        return count

    @staticmethod
    def key(split: str, rooms: bool) -> str:
        return "room_" * rooms + f"{split}_" * (split != "train") + "images"


class Recipe(Section):
    seed: int = Field(default=0, ge=0, lt=2**63)
    """Every random choice follows from it."""
    method: Literal["forest", "network"] = "forest"
    """What is trained: a forest for a depth camera, or a network for an ordinary one."""
    poses: PoseSettings = PoseSettings()
    bodies: CastSettings = CastSettings()
    camera: CameraSettings = CameraSettings()
    scene: SceneSettings = SceneSettings()
    rooms: RoomSettings = RoomSettings()
    render: RenderSettings = RenderSettings()
    sensor: SensorSettings = SensorSettings()
    colour: ColourSettings = ColourSettings()
    dataset: DatasetSettings = DatasetSettings()
    forest: ForestSettings = ForestSettings()
    refiner: RefinerSettings = RefinerSettings()
    finder: FinderSettings = FinderSettings()
    network: NetworkSettings = NetworkSettings()

    @model_validator(mode="after")
    def _check_sections(self) -> Self:
        if self.camera.fill and self.sensor.model != "none":
            raise ValueError('no depth sensor zooms, so camera.fill needs sensor.model = "none"')
        if self.colour.backgrounds and "colour" not in self.render.channels:
            raise ValueError('colour.backgrounds needs "colour" in render.channels')
        return self

    def plain(self, *names: str) -> dict[str, Any]:
        """The named entries, or all, as JSON values. They are safe to share: the user's paths are left out."""
        private: Any = {
            "poses": {"mocap"},
            "rooms": {"props"},
            "colour": {"backgrounds"},
            "bodies": {"wardrobe": True, "models": {"__all__": {"path", "licence"}}},
        }
        return self.model_dump(mode="json", include=set(names) or None, exclude=private)

    def with_paths(self, change: Callable[[str], str]) -> Recipe:
        """With each of the user's paths and URLs changed."""
        poses, bodies = self.poses, self.bodies
        models = tuple(one.model_copy(update={"path": change(one.path)}) for one in bodies.models)
        backgrounds = self.colour.backgrounds
        sections = {
            "colour": self.colour.model_copy(update={"backgrounds": backgrounds and change(backgrounds)}),
            "rooms": self.rooms.model_copy(update={"props": self.rooms.props and change(self.rooms.props)}),
            "poses": poses.model_copy(update={"mocap": tuple(map(change, poses.mocap))}),
            "bodies": bodies.model_copy(
                update={"models": models, "wardrobe": bodies.wardrobe and change(bodies.wardrobe)}
            ),
        }
        return self.model_copy(update=sections)

    def to_toml(self) -> str:
        document = tomlkit.document()
        _add_settings(document, self)
        return tomlkit.dumps(document)


def _add_settings(table: Any, section: Section) -> None:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, Section):
            inner = tomlkit.table().comment(type(value).__doc__ or "")
            _add_settings(inner, value)
            table.add(name, inner)
        else:
            table.add(tomlkit.comment(field.description or ""))
            table.add(name, _as_array(value) if isinstance(value, tuple) else value)


def _as_array(values: tuple[Any, ...]) -> Any:
    array = tomlkit.array()
    array.extend(one.model_dump(exclude_none=True) if isinstance(one, Section) else one for one in values)
    return array


def load_recipe(source: str = "demo", assignments: Sequence[str] = (), changes: dict[str, Any] | None = None) -> Recipe:
    """A preset or a file, then `KEY=VALUE` assignments, then `changes` by key; a change to None is no change."""
    values = _read(source)
    overrides = dict(map(_parse_assignment, assignments))
    overrides |= {key: value for key, value in (changes or {}).items() if value is not None}
    explicit_keys = set(overrides) | (set() if source in PRESETS else _find_explicit_keys(values))
    for key, value in overrides.items():
        if isinstance(value, dict):
            explicit_keys |= {f"{key}.{name}" for name in value}
        *sections, name = key.split(".")
        table = values
        for section in sections:
            table = table.setdefault(section, {})
            if not isinstance(table, dict):
                raise InputError(f"--set {key}: {section} is not a section.")
        table[name] = value
    _apply_camera_file(values, explicit_keys)
    try:
        recipe = Recipe.model_validate(values)
    except ValidationError as error:
        raise InputError(
            "\n".join(_explain(source, overrides, dict(problem)) for problem in error.errors()[:5])
        ) from None
    # Absolute, so that a saved copy of the recipe finds them from wherever it is.
    return recipe.with_paths(lambda entry: _anchored(entry, Path.cwd()))


def _find_explicit_keys(values: dict[str, Any]) -> set[str]:
    """Return the dotted keys that a recipe file chooses. A printed recipe lists all, so its defaults do not count."""
    camera = values.get("camera")
    is_printed = isinstance(camera, dict) and camera.keys() >= CameraSettings.model_fields.keys()
    defaults = Recipe().plain() if is_printed else {}
    return {
        f"{section}.{name}"
        for section in ("camera", "sensor")
        if isinstance(table := values.get(section), dict)
        for name, value in table.items()
        if value != defaults.get(section, {}).get(name)
    }


def _apply_camera_file(values: dict[str, Any], explicit_keys: set[str]) -> None:
    """Replace `camera.file` by the settings that it stands for, except those in `explicit_keys`."""
    camera = values.get("camera")
    if not isinstance(camera, dict) or not (source := camera.get("file")) or not isinstance(source, str):
        return
    reject_url("camera.file", source)
    camera["file"] = ""
    for key, value in _derive_camera_settings(CameraFile.load(source)).items():
        section, name = key.split(".")
        if not isinstance(table := values.setdefault(section, {}), dict):
            continue  # validation rejects it
        if key not in explicit_keys or name not in table:
            table[name] = value
        elif key in CALIBRATION_KEYS and table[name] != value:
            raise InputError(
                f"{key} = {reprlib.repr(table[name])} conflicts with camera.file = {source}, which sets it to {value}. "
                "Remove one of them, or change size and intrinsics in the camera file."
            )


def _derive_camera_settings(file: CameraFile) -> dict[str, Any]:
    """Return settings by dotted key, for the upright and unmirrored image that `predict` gives a model."""
    pinhole = file.pinhole.reorient(file.roll, bool(file.mirrored))
    # Finer pixels than these teach a model nothing, and cost time and disk.
    shrink = max(round(pinhole.intrinsics[0] / KINECT_FOCAL_LENGTH), 1)
    fx, fy, cx, cy = (value / shrink for value in pinhole.intrinsics)
    centre = (1 / shrink - 1) / 2
    settings: dict[str, Any] = {
        "camera.width": pinhole.size[0] // shrink,
        "camera.height": pinhole.size[1] // shrink,
        "camera.intrinsics": [fx, fy, cx + centre, cy + centre],
    }
    if file.height is not None and file.tilt is not None:
        settings["camera.placement"] = (
            "overhead" if file.tilt > 65 else "high_corner" if file.tilt > 20 else "all_round"
        )
        settings["camera.elevation"] = [max(file.height - 0.2, 0.05), min(file.height + 0.2, 10)]
        settings["camera.pitch"] = [max(file.tilt - 6, -60), min(file.tilt + 6, 90)]
    if file.sensor:
        settings["sensor.model"] = file.sensor
    return settings


def _anchored(entry: str, folder: Path) -> str:
    return entry if is_url(entry) else str(folder / Path(entry).expanduser())


def _read(source: str) -> dict[str, Any]:
    if source in PRESETS:
        return tomllib.loads(files("depthparts.pipeline").joinpath(f"presets/{source}.toml").read_text())
    reject_url("RECIPE", source)
    path = Path(source)
    if path.suffix.lower() in (".bvh", ".amc", ".asf"):
        raise InputError(f"{source} is not a recipe. Put --mocap before each motion file, or name their folder.")
    if not path.is_file():
        raise InputError(f"{source}: no such recipe file. The presets are {', '.join(PRESETS)}.")
    if path.stat().st_size > LARGEST_RECIPE:
        raise InputError(f"{source}: larger than the limit of {LARGEST_RECIPE >> 20} MB for a recipe.")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{source}: not UTF-8 text. Save it again as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{source}: not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{source}: its brackets are nested too deeply.") from None
    for section, key in (name.split(".") for name in PATHS):
        table = values.get(section)
        if isinstance(table, dict) and table.get(key) and (key != "file" or "." in str(table[key])):
            table[key] = _all_anchored(table[key], path.parent)
    return values


def _all_anchored(value: Any, folder: Path) -> Any:
    """A path, a table with one, or a list of those. Anything else is left for validation to refuse."""
    if isinstance(value, list):
        return [one if isinstance(one, list) else _all_anchored(one, folder) for one in value]
    if isinstance(value, dict) and isinstance(value.get("path"), str):
        return value | {"path": _anchored(value["path"], folder)}
    return _anchored(value, folder) if isinstance(value, str) else value


def _parse_assignment(text: str) -> tuple[str, Any]:
    key, equals, value = map(str.strip, text.partition("="))
    if not key or not equals:
        raise InputError(f"--set {text}: expected KEY=VALUE, such as forest.depth=18.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except ValueError, RecursionError:
        return key, value  # the shell has taken the quotes off a string


class _RedactingRepr(reprlib.Repr):
    """Removes credentials before it truncates a string, which could otherwise cut off the "@" that marks them."""

    def repr_str(self, x: str, level: int) -> str:
        return super().repr_str(redact_url(x), level)


def _explain(source: str, overrides: dict[str, Any], problem: dict[str, Any]) -> str:
    key = ".".join(part for part in problem["loc"] if isinstance(part, str))
    origin = "the command line" if any(f"{name}.".startswith(f"{key}.") for name in overrides) else source
    if problem["type"] == "extra_forbidden":
        known = [
            f"{name}.{inner}".rstrip(".")
            for name, value in Recipe().model_dump().items()
            for inner in ([*value, *[""] * ("." not in key)] if isinstance(value, dict) else [""])
        ]
        known += [f"bodies.models.{name}" for name in OwnBody.model_fields]
        return f"{origin}: {key} is not a setting. Did you mean {nearest(key, known)}?"
    if problem["type"] == "value_error" and isinstance(problem["input"], dict):  # settings that do not go together
        return f"{source}: {problem['ctx']['error']}."
    given, bounds = f"{origin}: {key} = {_RedactingRepr().repr(problem['input'])}", problem.get("ctx", {})
    if problem["type"] == "tuple_type":
        return f"{given}: it must be a list in square brackets."
    if problem["type"] == "model_type" and "." not in key:
        return (
            f"{given}: {key} is a section. Set one of its keys, such as {key}.{next(iter(Recipe().plain(key)[key]))}."
        )
    advice = ""
    if problem["type"] in ("literal_error", "bool_parsing"):
        choices = re.findall("'([^']*)'", bounds.get("expected", "'true' 'false'"))
        advice = f" Did you mean {nearest(str(problem['input']).lower(), choices)}?"
    elif problem["type"] in ("less_than_equal", "greater_than_equal"):
        advice = f" The nearest valid value is {bounds.get('le', bounds.get('ge'))}."
    return f"{given}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}.{advice}"
