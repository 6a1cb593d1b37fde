"""A video of a generated person who walks across the view, swinging their arms."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from depthparts.assets.makehuman.download import default_body_model
from depthparts.assets.rotations import about, to_quaternions
from depthparts.assets.skeleton import BONE, BONE_NAMES
from depthparts.mocap.captures import Haul
from depthparts.mocap.library import PoseSettings, build_library
from depthparts.pipeline.dataset.studio import Studio
from depthparts.pipeline.recipe import load_recipe
from depthparts.render.frame import Frame

FPS = 30


def walking(seconds: float) -> np.ndarray:
    """(bones, 4), facing to the camera's right and a little towards it."""
    turns = np.tile(np.eye(3), (len(BONE_NAMES), 1, 1))
    for side, sign in (("left", 1), ("right", -1)):
        phase = 5 * seconds + np.pi * (sign < 0)
        swing, arm, leg = 0.45 * np.sin(phase), BONE[f"{side}_upper_arm"], BONE[f"{side}_thigh"]
        for bone, bend in enumerate((0, 0.6, 0.6)):
            turns[arm + bone] = about(0, -swing - bend) @ about(2, -1.35 * sign)
        turns[leg], turns[leg + 1] = about(0, swing), about(0, swing + 0.4 * (1 - np.cos(phase)))
    return to_quaternions(about(1, 1.0) @ turns).astype(np.float32)


def film(count: int, width: int, height: int, seed: int = 0) -> tuple[Iterator[Frame], tuple[float, ...]]:
    """The frames, of a test person, and the camera's intrinsics."""
    settings = [f"camera.width={width}", f"camera.height={height}", 'render.channels=["colour"]', "sensor.model=none"]
    settings += ["colour.occluded_share=0", "bodies.triangles=8000", "bodies.height=[1.6,1.85]", "scene.distance=[4,4]"]
    recipe = load_recipe("demo", settings, {"seed": seed})
    studio = Studio(build_library(Haul(), [], PoseSettings(count=50), 0), default_body_model(), recipe, "test")
    (scene,) = studio.scenes(range(1))

    def frame(number: int) -> Frame:
        place = np.array([-1.2, 0, -5], np.float32) + number / count * np.array([2.2, 0, 1.4], np.float32)
        person = replace(scene.people[0], rotations=walking(number / FPS), position=place)
        return studio.render(replace(scene, people=(person,))).whole(width, height)

    return map(frame, range(count)), scene.camera.intrinsics


def write_video(path: Path, frames: Iterable[Frame]) -> np.ndarray:
    """Returns the true joints (frames, 20, 3)."""
    import av

    joints = []
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast"})
        for frame in frames:
            if not joints:
                stream.codec_context.height, stream.codec_context.width = frame.depth.shape
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.colour, "rgb24")))
            joints.append(frame.joints)
        container.mux(stream.encode())
    return np.array(joints)
