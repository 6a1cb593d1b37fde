"""A camera that turns and zooms to a person, as a photographer's does."""

from dataclasses import replace

import numpy as np

from ..assets.cast import Cast
from ..assets.foundation.arrays import FloatArray
from ..assets.foundation.hashing import unit
from ..assets.foundation.jit import kernel
from ..assets.reference import SOLE
from ..assets.rotations import compose, rotate, row3
from .camera import FOCAL_LENGTHS
from .renderer import place_joints
from .scene import Scene
from .skinning import place_bones

FLESH = 0.2  # metres that a body is longer than its joints span


def framed(scene: Scene, cast: Cast, fill: tuple[float, ...]) -> Scene:
    camera, (person,) = scene.camera, scene.people
    joints = place_bones(cast[person.figure], person.rotations)[1]
    seen = place_joints(joints, joints[:, 1].min() - SOLE, person, camera)[0]
    rotation, focal = _aim(
        seen, camera.rotation, camera.width, camera.height, fill[0], fill[1], np.uint64(scene.noise_seed)
    )
    lens = focal, focal, (camera.width - 1) / 2, (camera.height - 1) / 2
    return replace(scene, camera=replace(camera, intrinsics=lens, rotation=rotation))


@kernel
def _aim(
    joints: FloatArray, view: FloatArray, width: int, height: int, low: float, high: float, key: np.uint64
) -> tuple[FloatArray, float]:
    x, y, z = [(joints[:, axis].min() + joints[:, axis].max()) / 2 for axis in range(3)]
    distance = np.sqrt(x * x + y * y + z * z)
    half = 1 / np.sqrt(2 * distance * (distance + z))
    turn = (y * half, -x * half, 0.0, (distance + z) * half)  # the shortest, from there to straight ahead
    across, down = 0.0, 0.0
    for joint in range(len(joints)):
        joint_x, joint_y, joint_z = rotate(turn, row3(joints, joint))
        across = max(across, (2 * abs(joint_x) + FLESH) / abs(joint_z))
        down = max(down, (2 * abs(joint_y) + FLESH) / abs(joint_z))
    focal = (low + (high - low) * unit(key, 0)) * min(width / across, height / down)
    return np.array(compose(turn, view)).astype(np.float32), min(max(focal, FOCAL_LENGTHS[0]), FOCAL_LENGTHS[1])
