"""The rasteriser beside moderngl, on the very same posed meshes. moderngl needs EGL, as pyrender does."""

import os

import moderngl
import numpy as np
from depthparts.assets.cast import FULL_DETAIL
from depthparts.render.raster import rasterise
from depthparts.render.renderer import pose_scene

from .inputs import CpuTimer, demo_studio

FRAMES, REPEATS = 200, 3
VERTEX = """#version 330
uniform vec4 lens; in vec3 point;
void main() { gl_Position = vec4(point.xy * lens.xy + point.z * lens.zw, point.z - 0.2, point.z); }"""
# Millimetres and the face in one word, so that only one image is read back.
FRAGMENT = """#version 330
out uint word;
void main() { word = uint(gl_PrimitiveID) << 16 | uint(1000 / gl_FragCoord.w + 0.5); }"""


def rate(draw, count: int) -> float:
    seconds = []
    for _ in range(REPEATS):
        with CpuTimer() as timer:
            for frame in range(count):
                draw(frame)
        seconds.append(timer.seconds)
    return count / min(seconds)


def compare(context: moderngl.Context, *assignments: str) -> None:
    studio = demo_studio(*assignments)
    scenes = studio.scenes(range(FRAMES))
    stages, camera = [pose_scene(scene, studio.cast).stage for scene in scenes], scenes[0].camera
    (fx, fy, cx, cy), size = camera.intrinsics, (camera.width, camera.height)
    program = context.program(vertex_shader=VERTEX, fragment_shader=FRAGMENT)
    program["lens"] = 2 * fx / size[0], 2 * fy / size[1], (2 * cx + 1) / size[0] - 1, (2 * cy + 1) / size[1] - 1
    target = context.framebuffer(context.renderbuffer(size, 1, dtype="u4"), context.depth_renderbuffer(size))
    target.use()
    # Each posed mesh is in its buffers beforehand.
    meshes = [
        context.vertex_array(
            program, context.buffer(one.vertices.T.copy()), "point", index_buffer=context.buffer(one.faces)
        )
        for one in stages
    ]
    words = np.empty(size[::-1], np.uint32)

    def theirs(frame: int) -> None:
        target.clear()
        meshes[frame].render()
        target.read_into(words, components=1, dtype="u4")

    def ours(frame: int):
        return rasterise(stages[frame].vertices, stages[frame].faces, camera.intrinsics, *size)

    theirs(0)
    drawn = np.count_nonzero(ours(0).nearness)
    assert abs(np.count_nonzero(words) - drawn) < 0.005 * drawn, "moderngl is not drawing the same picture"
    own, other, triangles = rate(ours, FRAMES), rate(theirs, FRAMES), np.mean([len(one.faces) for one in stages])
    print(
        f"drawing {triangles:,.0f} triangles: {own:,.0f} frames a CPU-second; moderngl {other:,.0f}: {own / other:.1f}x"
    )


def main() -> None:
    os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa's threads cost CPU time
    context = moderngl.create_context(standalone=True, backend="egl")
    context.enable(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
    context.front_face = "cw"  # its rows run upwards
    compare(context)
    compare(context, f"bodies.triangles={FULL_DETAIL}")


if __name__ == "__main__":
    main()
