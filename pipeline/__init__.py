"""The product: recipes, Ray set-up, stages, datasets, the report and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .dataset.reader import Dataset
    from .storage.locations import locate

__all__ = ["Dataset", "locate"]
_MODULES = {"Dataset": ".dataset.reader", "locate": ".storage.locations"}


def __getattr__(name: str) -> Any:
    # Imported late, so that the command line starts fast.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
