import ast
import sys
from pathlib import PurePath

import pytest

from .commands import ROOT, spawn

FOLDERS = ["assets", "mocap", "render", "infer", "train", "pipeline"]


def imports_of(folder):
    for path in (ROOT / folder).rglob("*.py"):
        package = ["depthparts", *path.relative_to(ROOT).parts[:-1]]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) - node.level + 1] if node.level else []
                yield from ([*base, *filter(None, (node.module or "").split(".")), alias.name] for alias in node.names)


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_imports_only_from_those_above_it(folder):
    used = {name[1] for name in imports_of(folder) if name[0] == "depthparts"}
    assert used
    assert used <= set(FOLDERS[: FOLDERS.index(folder) + 1])


@pytest.mark.parametrize("folder", FOLDERS[:-1])
def test_only_the_pipeline_imports_ray_or_fsspec(folder):
    assert not {name[0] for name in imports_of(folder)} & {"ray", "fsspec"}


def test_the_command_line_starts_without_the_heavy_libraries():
    loaded = spawn(sys.executable, "-c", "import sys, depthparts.pipeline.cli; print(*sys.modules)").stdout.split()
    assert not set(loaded) & {"numpy", "numba", "ray", "pyarrow", "matplotlib", "pydantic"}


def test_prediction_and_the_pipeline_import_without_torch():
    code = "import sys, depthparts.infer, depthparts.pipeline.stages.run; print(*sys.modules)"
    assert "torch" not in spawn(sys.executable, "-c", code).stdout.split()


def is_sent_to_docker(name):
    """As in Docker, the last pattern that matches decides."""
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    matches = [line for line in lines if line and line[0] != "#" and PurePath(name).full_match(line.lstrip("!"))]
    return not matches or matches[-1].startswith("!")


def test_docker_context_has_the_package_and_no_user_files():
    tracked = spawn("git", "ls-files", "LICENSE", "README.md", "pyproject.toml", *FOLDERS, cwd=ROOT).stdout.split()
    assert "pipeline/report.html" in tracked
    assert [name for name in tracked if not is_sent_to_docker(name)] == []
    private = [".env", ".git/config", "ward.toml", "out/demo/recipe.toml", "mocap/walk.bvh", "assets/SMPLX_MALE.npz"]
    assert [name for name in private if is_sent_to_docker(name)] == []
