"""A clip's own skeleton beside the body that it was put on, as an animation."""

import io

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

from ...assets.figure import Figure
from ...assets.foundation.arrays import FloatArray
from ...assets.rotations import to_quaternions
from ...assets.skeleton import JOINT, both_sides
from ...mocap.clips import OpenClip
from ...mocap.posture import heading_of
from ...render.camera import Camera, project
from ...render.scene import Placement
from .images import BACKDROP
from .palette import LEFT, MIDDLE, RIGHT
from .portraits import portrait, portrait_camera
from .signing import SIGNATURE

SIZE = (330, 440)
MOST_FRAMES, FPS = 300, 15
VIEW = np.radians(25)  # from straight ahead, so that depth shows


def animation_frames(opened: OpenClip, figure: Figure) -> tuple[list[Image.Image], float]:
    """The pictures, and the seconds that each lasts. The camera follows the hips, and a long clip is sped up."""
    motion, clip = opened.motion, opened.clip
    usual = max(round((motion.fps or FPS) / FPS), 1)
    rows = np.arange(0, len(clip.frames), max(usual, -(-len(clip.frames) // MOST_FRAMES)))
    frames, camera = clip.frames[rows], portrait_camera(*SIZE, 2.5 + min(float(clip.clearance.max()), 2))
    turn = Rotation.from_rotvec([0, VIEW - heading_of(clip.rotations[:1, 0])[0], 0]).as_matrix()

    source = np.stack([motion.position(joint)[frames] for joint in range(len(motion.joints))], axis=1)
    source = clip.metres_per_unit * (source - opened.rig.at(*both_sides("thigh"))[frames, None]) @ clip.axes @ turn.T
    source[..., 1] += clip.joints[rows][:, [JOINT[name] for name in both_sides("hip")], 1].mean(axis=1, keepdims=True)
    pictures = []
    for row, frame, points in zip(rows, frames, source, strict=True):
        rotations = to_quaternions(turn @ clip.rotations[row]).astype(np.float32)
        person = Placement(0, 0, False, rotations, np.array([0, max(clip.clearance[row], 0), 0], np.float32))
        picture = Image.new("RGB", (2 * SIZE[0], SIZE[1]))
        picture.paste(_skeleton(opened, points, camera), (0, 0))
        picture.paste(portrait(figure, person, camera), (SIZE[0], 0))
        pen = ImageDraw.Draw(picture)
        pen.text((6, 4), f"source, frame {frame}", "silver")
        pen.text((SIZE[0] + 6, 4), *(("a glitch: left out", "red") if clip.glitched[row] else ("retargeted", "silver")))
        pictures.append(picture)
    return pictures, usual / (motion.fps or FPS)


def _skeleton(opened: OpenClip, points: FloatArray, camera: Camera) -> Image.Image:
    motion, joints = opened.motion, opened.rig.joints
    picture = Image.new("RGB", SIZE, BACKDROP)
    pen = ImageDraw.Draw(picture)
    seen = Rotation.from_quat(camera.rotation).apply(np.r_[points, [(-9, 0, 0), (9, 0, 0)]] - camera.position)
    pixels = project(seen, camera.intrinsics).clip(-9999, 9999).tolist()
    pen.line([*pixels[-2], *pixels[-1]], "dimgray")
    colours = dict.fromkeys(motion.lineage(joints["head"]), MIDDLE)
    for side, colour in (("left", LEFT), ("right", RIGHT)):
        colours = (
            dict.fromkeys(motion.lineage(joints[f"{side}_hand"]) + motion.lineage(joints[f"{side}_foot"]), colour)
            | colours
        )
    root = max(set(motion.lineage(joints["head"])) & set(motion.lineage(joints["pelvis"])))
    for index, joint in enumerate(motion.joints):
        if root in motion.lineage(joint.parent):
            pen.line([*pixels[joint.parent], *pixels[index]], colours.get(index, "gray"), 3 if index in colours else 1)
    return picture


def as_gif(pictures: list[Image.Image], seconds: float) -> bytes:
    stream = io.BytesIO()
    first, *rest = (picture.quantize(method=Image.Quantize.FASTOCTREE) for picture in pictures)
    first.save(
        stream, "GIF", save_all=True, append_images=rest, duration=min(1000 * seconds, 2000), loop=0, comment=SIGNATURE
    )
    return stream.getvalue()
