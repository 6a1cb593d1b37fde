"""Finding, installing and starting Blender."""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ..foundation.arrays import FloatArray
from ..foundation.cache import cache_folder
from ..foundation.errors import InputError, MissingExtra

BPY_BY_PYTHON = {"3.13": "bpy==5.3.1", "3.11": "bpy==5.0.1"}  # latest first; each bpy is built for one Python version
SCRIPT = Path(__file__).with_name("inside.py")
LONGEST = 1800  # seconds for one file
REMEDY = "Run `make blender` or `depthparts assets blender`, or set DEPTHPARTS_BLENDER to an installed Blender."

log = logging.getLogger(__name__)


def _environment() -> Path:
    return cache_folder() / "blender"


def blender_command(script: Path = SCRIPT) -> list[str] | None:
    """What runs a script, whose arguments follow; None if there is no Blender."""
    if named := os.environ.get("DEPTHPARTS_BLENDER"):
        if not (program := shutil.which(Path(named).expanduser())):
            raise MissingExtra(f"DEPTHPARTS_BLENDER is {named}, which is not a program.")
    elif (_environment() / "ready").exists():
        program = str(_environment() / "bin/python")
    else:
        return None
    if Path(program).name.startswith("python"):
        return [program, "-I", str(script), "--"]
    safely = ["--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", "1"]
    return [program, *safely, "--python", str(script), "--"]


def run_blender(path: Path, what: str, out: Path) -> None:
    if not (command := blender_command()):
        raise MissingExtra(f"{path}: {path.suffix} files are read through Blender. {REMEDY}")
    with tempfile.TemporaryDirectory() as settings:
        try:
            result = subprocess.run(
                [*command, what, str(path.absolute()), str(out)],
                env=_confined_to(settings),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=LONGEST,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"{path}: Blender was still reading it after {LONGEST // 60} minutes.") from None
    if not out.exists():
        said = [line.partition(": ")[2] for line in result.stderr.splitlines() if line.startswith("depthparts: ")]
        if not said and "Error" in result.stderr:
            raise MissingExtra(f"Blender does not start ({_last_line(result.stderr)}). {REMEDY}")
        reason = said[-1] if said else f"it ended with status {result.returncode}"
        raise InputError(f"{path}: Blender could not read it ({reason.rstrip('.')}).")


class Tracer:
    """A Blender that stays running, to path-trace one scene after another."""

    def __init__(self, samples: int) -> None:
        if not (command := blender_command(SCRIPT.with_name("tracing.py"))):
            raise MissingExtra(f'render.backend = "blender" needs Blender. {REMEDY}')
        self._scratch = tempfile.TemporaryDirectory(dir=cache_folder("scratch"))
        self._process = subprocess.Popen(
            [*command, self._scratch.name, str(samples)],
            env=_confined_to(self._scratch.name),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        )
        weakref.finalize(self, self._process.communicate)  # it ends when its input does

    def __call__(self, light: dict[str, Any], **scene: Any) -> FloatArray:
        assert self._process.stdin and self._process.stdout
        np.savez(Path(self._scratch.name, "scene.npz"), **light, **scene)
        self._process.stdin.write(b"\n")
        said = ""
        for line in self._process.stdout:
            if line.startswith(b"depthparts: traced"):
                image: FloatArray = np.load(Path(self._scratch.name, "image.npy"))
                return image
            said = line.decode(errors="replace").strip() or said
        raise InputError(f"Blender could not path-trace a frame ({said}).")


def _confined_to(folder: str) -> dict[str, str]:
    """Its own settings folder keeps the user's add-ons and trusted paths out of it."""
    return os.environ | {"BLENDER_USER_RESOURCES": folder, "TMPDIR": folder}


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def install_blender() -> Path:
    """Create bpy's environment in the cache, unless it exists, and return its directory."""
    directory = _environment()
    with FileLock(directory.with_suffix(".lock")):
        if not (directory / "ready").exists():
            requirement, python = _create_environment(directory), str(directory / "bin/python")
            log.info("Installing %s (400 MB, GPL) from your package index", requirement)
            pip = [sys.executable, "-m", "pip", "--python", python, "--disable-pip-version-check", "--quiet"]
            for command in ([*pip, "install", "--no-compile", requirement], [python, "-I", "-c", "import bpy"]):
                result = subprocess.run(command, capture_output=True, text=True, check=False)
                if result.returncode:
                    libraries = (
                        " On Debian it needs libgl1 libxi6 libxkbcommon0 libsm6 libxrender1 libxfixes3 libxxf86vm1."
                    )
                    raise InputError(
                        f"bpy could not be set up ({_last_line(result.stderr)})." + libraries * (".so" in result.stderr)
                    )
            (directory / "ready").touch()
    return directory


def _create_environment(directory: Path) -> str:
    """Create an empty environment for the latest bpy whose Python uv can find or download. Returns its requirement."""
    from uv import find_uv_bin

    for python_version, requirement in BPY_BY_PYTHON.items():
        shutil.rmtree(directory, ignore_errors=True)
        command = [find_uv_bin(), "venv", "--quiet", "--no-project", "--python", python_version, str(directory)]
        # Not in the working directory, where a .python-version file would redirect pyenv's shims.
        result = subprocess.run(command, cwd=directory.parent, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            return requirement
    raise InputError(
        f"bpy needs Python {' or '.join(BPY_BY_PYTHON)}, and uv could neither find nor download one "
        f"({_last_line(result.stderr)}). Put one on the PATH, or set DEPTHPARTS_BLENDER to an installed Blender."
    )
