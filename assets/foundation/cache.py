"""The user's cache: the baked body, compiled kernels and training scratch."""

import os
from pathlib import Path

import platformdirs


def get_cache_root() -> Path:
    """The cache directory, which may not exist yet. `DEPTHPARTS_CACHE` overrides it."""
    root = os.environ.get("DEPTHPARTS_CACHE") or platformdirs.user_cache_dir("depthparts")
    return Path(root).expanduser().absolute()


def cache_folder(*parts: str) -> Path:
    """A directory in the cache, created if it is missing."""
    folder = get_cache_root().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
