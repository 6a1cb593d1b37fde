"""Colour generation, from pose to written shard, beside pyrender only drawing the same lit, coloured people."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from depthparts.assets.blender.launch import blender_command
from depthparts.assets.cast import FULL_DETAIL
from depthparts.assets.simplify import vertex_normals
from depthparts.render.renderer import pose_scene

from .inputs import CpuTimer, demo_studio, write_shard

REPEATS, OUR_FRAMES, THEIR_FRAMES = 3, 4000, 100
FEW_PEOPLE = "bodies.people=47"  # as many frames a person as the preset has
CASES = {
    "160x160, the network preset": ("network", [FEW_PEOPLE]),
    "320x240, with the sensors": ("demo", [FEW_PEOPLE, 'render.channels=["colour"]']),
}


def our_rate(preset: str, settings: list[str]) -> float:
    """Building and dressing the cast is included."""
    with tempfile.TemporaryDirectory() as folder:
        write_shard(demo_studio(*settings, preset=preset), Path(folder), range(50))
        studio = demo_studio(*settings, preset=preset)
        with CpuTimer() as timer:
            for first in range(0, OUR_FRAMES, 1000):
                write_shard(studio, Path(folder), range(first, first + 1000))
    return OUR_FRAMES / timer.seconds


def pyrender_rate(preset: str, settings: list[str], mode: str = "NONE") -> float:
    """Posing and normals are done beforehand. It has one light, no shadows, no patterns and no background."""
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
    os.environ.setdefault("LP_NUM_THREADS", "0")
    import pyrender

    studio = demo_studio(*settings, "colour.occluded_share=0", preset=preset)
    scenes, meshes = studio.scenes(range(THEIR_FRAMES)), []
    for scene in scenes:
        stage, coat = pose_scene(scene, studio.cast).stage, studio.cast.coat(scene.people[0].figure)
        vertices = np.ascontiguousarray(stage.vertices.T * np.float32([1, -1, -1]))
        colours = np.random.default_rng(0).uniform(0.2, 1, (6, 4)).astype(np.float32)[coat.wear]
        meshes.append((vertices, vertex_normals(vertices, stage.faces[coat.is_outer]), colours, stage.faces))
    camera, lens = scenes[0].camera, pyrender.IntrinsicsCamera(1, 1, 0, 0, 0.1, 40)
    stage, renderer = pyrender.Scene(ambient_light=(0.3,) * 3), pyrender.OffscreenRenderer(camera.width, camera.height)
    stage.add(lens)
    stage.add(pyrender.DirectionalLight(intensity=3))
    material = pyrender.MetallicRoughnessMaterial(metallicFactor=0)

    def draw(scene, mesh):
        lens.fx, lens.fy, lens.cx, lens.cy = np.add(scene.camera.intrinsics, (0, 0, 0.5, 0.5))
        primitive = pyrender.Primitive(mesh[0], mesh[1], color_0=mesh[2], indices=mesh[3], material=material)
        node = stage.add(pyrender.Mesh([primitive]))
        images = renderer.render(stage, getattr(pyrender.RenderFlags, mode))
        stage.remove_node(node)
        return images

    (colour, depth), ours = draw(scenes[0], meshes[0]), studio.render(scenes[0]).whole(camera.width, camera.height)
    assert (depth[ours.labels > 0] > 0).mean() > 0.8, "pyrender is not drawing the same person"
    assert colour[depth > 0].std() > 5, "pyrender is not colouring them"
    with CpuTimer() as timer:
        for scene, mesh in zip(scenes, meshes, strict=True):
            draw(scene, mesh)
    renderer.delete()
    return THEIR_FRAMES / timer.seconds


def blender_seconds() -> float:
    """On the clock, since Blender is another process."""
    studio = demo_studio("render.backend=blender", preset="network")
    first, *scenes = studio.scenes(range(6))
    studio.render(first)
    started = time.monotonic()
    list(studio.render_many(scenes))
    return (time.monotonic() - started) / len(scenes)


def main() -> None:
    for name, (preset, settings) in CASES.items():
        # In turns, so that a machine whose speed drifts favours neither.
        rounds = [(our_rate(preset, settings), pyrender_rate(preset, settings)) for _ in range(REPEATS)]
        ours, theirs = np.max(rounds, axis=0)
        full = pyrender_rate(preset, [*settings, f"bodies.triangles={FULL_DETAIL}"])
        print(f"{name}: {ours:.0f} frames a CPU-second against {theirs:.0f} on the same mesh: {ours / theirs:.1f}x")
        flat = pyrender_rate(preset, settings, "FLAT")
        print(
            f"  against {full:.0f} on the full mesh: {ours / full:.1f}x; {flat:.0f} unlit: {ours / flat:.1f}x",
            flush=True,
        )
    if blender_command():
        print(f"Blender: {blender_seconds():.1f} s a frame")


if __name__ == "__main__":
    main()
