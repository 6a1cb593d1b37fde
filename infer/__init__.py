"""Using a model: its file, the depth feature, traversal, joint proposals, tracking and scores."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..render.camera import Pinhole
from ..render.camera_file import CameraFile
from .estimator import PoseEstimator
from .people import Joint, Person
from .rectification import Rectifier
from .tracking import Tracker

if TYPE_CHECKING:
    from .colour.estimator import ColourEstimator as ColourEstimator
    from .colour.following import ColourTracker as ColourTracker

__all__ = ["CameraFile", "Joint", "Person", "Pinhole", "PoseEstimator", "Rectifier", "Tracker"]
_NEED_TORCH = {"ColourEstimator": ".colour.estimator", "ColourTracker": ".colour.following"}


def __getattr__(name: str) -> Any:
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_NEED_TORCH[name], __name__), name)
