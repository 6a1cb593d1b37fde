"""A fingerprint of our own code."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

FOLDERS = ("assets", "mocap", "render", "infer", "train", "pipeline")


@cache
def source_digest(folder: str) -> str:
    """Of all the source that code in `folder` can call or read constants from."""
    digest = hashlib.sha256()
    for name in FOLDERS[: FOLDERS.index(folder) + 1]:
        spec = find_spec(f"depthparts.{name}")
        assert spec and spec.origin
        for path in sorted(Path(spec.origin).parent.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
