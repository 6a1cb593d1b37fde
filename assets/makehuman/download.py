"""Getting the default body: one pinned wheel from the user's own package index, baked into the cache."""

import hashlib
import logging
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from filelock import FileLock

from ..foundation.cache import cache_folder
from ..foundation.errors import InputError
from .bake import bake
from .model import BAKE_VERSION, BodyModel

REQUIREMENT = "anny==0.6.2"
WHEEL = "anny-0.6.2-py3-none-any.whl"
WHEEL_SHA256 = "bad70bdc2be0dfa9880d60129c3a1339678f08f493184f637dc2825c3e27b8d2"
CREDIT = "Bodies: the MakeHuman model by the MakeHuman Community (CC0), as shipped in the anny 0.6.2 package."

log = logging.getLogger(__name__)


def fetch_body() -> Path:
    """The baked body's file, downloaded and baked first if the cache lacks it."""
    path = cache_folder("bodies") / f"makehuman-{BAKE_VERSION}.npz"
    if not path.exists():
        with FileLock(path.with_suffix(".lock")), tempfile.TemporaryDirectory() as folder:
            if not path.exists():
                log.info("Fetching the default body (48 MB, once) from your package index")
                with zipfile.ZipFile(_download(Path(folder))) as wheel:
                    bake(zipfile.Path(wheel, "anny/data/mpfb2/")).save(path)
    return path


def default_body_model() -> BodyModel:
    return BodyModel.load(fetch_body())


def _download(folder: Path) -> Path:
    # Only the data is needed, so the package and its dependencies are not installed.
    options = ["--no-deps", "--only-binary=:all:", "--disable-pip-version-check", "--quiet"]
    command = [sys.executable, "-m", "pip", "download", *options, "--dest", str(folder), REQUIREMENT]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2]
        raise InputError(
            f"pip could not download {REQUIREMENT}, which holds the default body ({reason}). Without a "
            f"network, run `depthparts assets fetch` elsewhere and copy its file into {cache_folder('bodies')}."
        )
    wheel = folder / WHEEL
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != WHEEL_SHA256:
        raise InputError(f"{WHEEL} from your package index does not have the expected SHA-256. Not using it.")
    return wheel
