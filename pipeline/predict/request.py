"""What the user asked for."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...assets.foundation.work import Device
from .results import Each, Viewing

USUAL_FPS = 30.0


@dataclass(frozen=True)
class Request:
    paths: Sequence[Path]
    viewing: Viewing
    device: Device
    track: bool
    fps: float | None
    bvh: Path | None
    overwrite: bool
    picture: Path | None

    def recorded(
        self, predictions: Iterable[Each], files: Sequence[Path], fps: float, draw: Callable[[Each], Any]
    ) -> Iterable[Each]:
        """They pass through the writers that were asked for. `draw` gives a Pillow image."""
        if self.bvh:
            from .recording import with_bvh

            predictions = with_bvh(predictions, self.bvh, fps, self.viewing.camera, self.overwrite, files)
        if self.picture:
            from .picturing import with_pictures

            predictions = with_pictures(predictions, draw, self.picture, [*self.paths, *files])
        return predictions
