"""Drawing offscreen through OpenGL, with pyrender."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..assets.cast import Cast
from ..assets.figure import TEXELS_PER_SIDE
from ..assets.foundation.errors import MissingExtra, missing_extra
from .raster import NEAR, Drawing, window_of
from .renderer import Drawn, pose_scene
from .scene import Scene

LIBRARIES = "On Debian, run: apt install libegl1 libgl1 libglu1-mesa libgl1-mesa-dri"
TO_OPENGL = np.array([1, -1, -1], np.float32)  # its camera has y up, and looks along -z

if sys.platform == "linux":
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")  # needs no display
    os.environ.setdefault("LP_NUM_THREADS", "0")  # each worker has one core
    # torch imports it later, and crashes if Mesa has by then put another LLVM among the process's global symbols.
    with suppress(ImportError):
        import triton  # noqa: F401
try:
    import pyrender
    from pyrender.shader_program import ShaderProgramCache
except ModuleNotFoundError:
    raise missing_extra('render.backend = "pyrender"', "gl") from None
except (ImportError, OSError, AttributeError) as error:
    raise MissingExtra(f"pyrender cannot load OpenGL ({error}). {LIBRARIES}") from None


@cache
def _renderer() -> Any:
    """One a process: closing one would close EGL for the others."""
    try:
        renderer = pyrender.OffscreenRenderer(1, 1)
    except Exception as error:  # each platform has its own
        raise MissingExtra(f"pyrender cannot start OpenGL ({error!r}). {LIBRARIES}") from None
    # Only its segmentation mode is free of blending. Our shaders make that name a texel, not a whole mesh.
    renderer._renderer._program_cache = ShaderProgramCache(str(Path(__file__).with_name("shaders")))
    return renderer


class Drawer:
    def __init__(self, cast: Cast) -> None:
        self._cast, self._renderer = cast, _renderer()
        self._material = pyrender.MetallicRoughnessMaterial()

    def draw(self, scenes: Sequence[Scene], margin: int) -> Iterator[Drawn]:
        return (self._draw(scene, margin) for scene in scenes)

    def _draw(self, scene: Scene, margin: int) -> Drawn:
        camera, posed = scene.camera, pose_scene(scene, self._cast)
        vertices, (fx, fy, cx, cy) = posed.stage.vertices, camera.intrinsics
        # Planes close round the person keep the depth buffer exact. OpenGL's pixel centres are at halves.
        near = max(0.9 * float(vertices[2].min()), NEAR if scene.things is None else 10 * NEAR)
        stage = pyrender.Scene()
        stage.add(pyrender.IntrinsicsCamera(fx, fy, cx + 0.5, cy + 0.5, near, near + float(np.abs(vertices[2]).max())))
        corners = vertices.T[posed.stage.faces.ravel()] * TO_OPENGL
        node = stage.add(pyrender.Mesh([pyrender.Primitive(corners, material=self._material)]))
        self._renderer.viewport_width, self._renderer.viewport_height = camera.width, camera.height
        colours, depth = self._renderer.render(stage, pyrender.RenderFlags.SEG, {node: (TEXELS_PER_SIDE, 0, 0)})

        rows, columns = (np.flatnonzero(depth.any(axis=axis)).tolist() or [0] for axis in (1, 0))
        left, top, width, height = window_of(
            columns[0], rows[0], columns[-1], rows[-1], margin, camera.width, camera.height
        )
        window = np.s_[top : top + height, left : left + width]
        nearness = np.divide(1, depth[window], out=np.zeros((height, width), np.float32), where=depth[window] > 0)
        hits = colours[window].astype(np.int32) @ np.array([1, 1 << 8, 1 << 16], np.int32) - 1
        return Drawn(Drawing(left, top, nearness, hits), posed)
