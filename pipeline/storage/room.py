"""Whether a disk has the room."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location
from ..progress import as_size


def check_room(folder: Location, needed: float, to_go: Iterable[Location] = ()) -> None:
    """The files `to_go` are about to be deleted. A bucket does not say how much it can take."""
    if isinstance(folder, Path):
        free = shutil.disk_usage(folder).free + sum(Path(str(path)).stat().st_size for path in to_go)
        if needed > free:
            raise InputError(
                f"{folder} has {as_size(free)} free, but about {as_size(needed)} are needed. "
                "Free some space, or choose another --out."
            )
