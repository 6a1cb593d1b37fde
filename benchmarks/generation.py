"""Generation, from pose to written shard, beside pyrender only drawing the same scenes in full detail.

pyrender needs EGL: on Debian, the packages libegl1, libgl1, libglu1-mesa and libgl1-mesa-dri.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from depthparts.assets.cast import FULL_DETAIL
from depthparts.render.renderer import pose_scene

from .inputs import CpuTimer, demo_studio, write_shard

REPEATS = 3
# For lone people and for rooms: our frames, those of a shard, and the rival's.
SIZES = {False: (30_000, 1000, 200), True: (6000, 125, 60)}


def our_rate(*assignments: str, frames: int | None = None, rooms: bool = False) -> float:
    """Building and dressing the cast is included."""
    frames, shard = frames or SIZES[rooms][0], SIZES[rooms][1]
    with tempfile.TemporaryDirectory() as folder:
        write_shard(demo_studio(*assignments, rooms=rooms), Path(folder), range(50))
        studio = demo_studio(*assignments, rooms=rooms)
        with CpuTimer() as timer:
            for first in range(0, frames, shard):
                write_shard(studio, Path(folder), range(first, first + shard))
    return frames / timer.seconds


def pyrender_rates(rooms: bool) -> dict[str, float]:
    """Scenes are posed beforehand, and each is one raw primitive, which skips trimesh and normals."""
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
    os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa's threads cost CPU time
    import pyrender

    studio = demo_studio(f"bodies.triangles={FULL_DETAIL}", "sensor.model=none", rooms=rooms)
    scenes = studio.scenes(range(SIZES[rooms][2]))
    posed = (pose_scene(scene, studio.cast).stage for scene in scenes)
    meshes = [(np.ascontiguousarray(one.vertices.T * np.float32([1, -1, -1])), one.faces) for one in posed]
    camera = scenes[0].camera
    fx, fy, cx, cy = camera.intrinsics
    stage = pyrender.Scene()
    stage.add(pyrender.IntrinsicsCamera(fx, fy, cx + 0.5, cy + 0.5, 0.1, 40))
    renderer = pyrender.OffscreenRenderer(camera.width, camera.height)
    material = pyrender.MetallicRoughnessMaterial()

    def draw(mesh, flags):
        node = stage.add(pyrender.Mesh([pyrender.Primitive(mesh[0], indices=mesh[1], material=material)]))
        result = renderer.render(stage, flags, {node: (1, 1, 1)})
        stage.remove_node(node)
        return result[1] if isinstance(result, tuple) else result

    rates = {}
    for name in ("SEG", "FLAT", "DEPTH_ONLY"):
        flags = getattr(pyrender.RenderFlags, name)
        ours = studio.render(scenes[0]).whole(camera.width, camera.height).depth
        # Only SEG turns multisampling off; the others differ along outlines and on slopes.
        tolerance, share = (5, 0.005) if name == "SEG" else (0.03 * ours, 0.2)
        differing = np.abs(1000 * draw(meshes[0], flags) - ours) > tolerance
        assert differing.sum() < share * np.count_nonzero(ours), "pyrender is not drawing the same picture"
        with CpuTimer() as timer:
            for mesh in meshes:
                draw(mesh, flags)
        rates[name] = len(meshes) / timer.seconds
    renderer.delete()
    return rates


def main() -> None:
    for rooms, name in ((False, "people"), (True, "rooms")):
        # In turns, so that a machine whose speed drifts favours neither.
        theirs, ours = [], []
        for _ in range(REPEATS):
            theirs.append(pyrender_rates(rooms))
            ours.append(our_rate("sensor.model=structured_light", rooms=rooms))
            print(f"{name}: {ours[-1]:.0f} frames a CPU-second; pyrender", {k: round(v) for k, v in theirs[-1].items()})
        fastest = max(max(rates.values()) for rates in theirs)
        print(f"{name}, the best of each: {max(ours):.0f} against {fastest:.0f}: {max(ours) / fastest:.1f}x")
        print(f"{name}, with the mix of sensors: {our_rate(rooms=rooms):.0f}", flush=True)


if __name__ == "__main__":
    main()
