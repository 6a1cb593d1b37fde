"""The file that marks a run's folder, and keeps its stages' times."""

from typing import Any

from ...assets.foundation.files import Location, stamp, stamped_json, write_json

NAME = "run.json"
VERSION = 1


def read_record(folder: Location) -> dict[str, Any] | None:
    """None if it is no run's folder."""
    return stamped_json(folder / NAME, "run", VERSION)


def write_record(folder: Location, seconds: dict[str, float]) -> None:
    write_json(folder / NAME, stamp("run", VERSION) | {"seconds": seconds})
