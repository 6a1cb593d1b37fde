"""From a scene to a labelled frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..assets.cast import FULL_DETAIL, Cast
from ..assets.figure import Figure
from ..assets.foundation.arrays import BoolArray, FloatArray, IntArray, Vector
from ..assets.foundation.jit import formula, kernel
from ..assets.parts import JOINT_PARTS, LABELS
from ..assets.rotations import dot, minus, plus, rotate, row3, set_row
from .camera import Camera, Intrinsics
from .frame import Company, Crop
from .raster import Drawing, rasterise, to_screen
from .scene import STEEP, CameraSettings, Placement, Scene, SceneSettings
from .sensor import SensorSettings
from .skinning import pose_figure
from .staging import Stage, stage_room

# The skin of a lighter body strays from the full one by about (this / triangles) metres.
STRAY = 5.0
COARSE = 3


def triangles_needed(camera: CameraSettings, scene: SceneSettings, sensor: SensorSettings) -> int:
    """Enough to keep a body's surface within half a pixel of the full mesh at its nearest, which is as ragged as
    sensors make it. With exact depth, a quarter.
    """
    drop = camera.span("elevation")[0] - 1.2 if min(camera.span("pitch")) > STEEP else 0
    pixel = max(np.hypot(max(scene.placed(camera).distance[0], 0), drop), 0.3) / max(camera.lens()[:2])
    return min(round(STRAY / (pixel / (4 if sensor.model == "none" else 2))), FULL_DETAIL)


@dataclass(frozen=True)
class Posed:
    """A scene in the camera's frame."""

    stage: Stage
    joints: FloatArray  # (people, joints, 3)
    floor: FloatArray | None  # (3,), its nearness as a linear function of (column, row, 1), unless it is on the stage
    outlines: FloatArray | None = None  # (people,), the pixels that each would fill alone, on an image with no edge


@dataclass(frozen=True)
class Drawn:
    """A scene before the sensor has seen it."""

    drawing: Drawing
    posed: Posed


def render(scene: Scene, cast: Cast, sensor: SensorSettings) -> Crop:
    return observe(scene, draw(scene, cast, sensor.margin(scene.camera.intrinsics)), sensor)


def pose_scene(scene: Scene, cast: Cast) -> Posed:
    figures = [cast[person.figure] for person in scene.people]
    placed = [place(figure, person, scene.camera) for figure, person in zip(figures, scene.people, strict=True)]
    if scene.things is None:
        (figure,), ((vertices, joints, floor),) = figures, placed
        return Posed(Stage(vertices, figure.faces, figure.texels, figure.materials), joints[None], floor)
    people = [(figure, vertices) for figure, (vertices, _, _) in zip(figures, placed, strict=True)]
    everyone = np.array([joints for _, joints, _ in placed], np.float32).reshape(-1, len(JOINT_PARTS), 3)
    outlines = np.array([_outline(vertices, figure.faces, scene.camera) for figure, vertices in people])
    return Posed(stage_room(scene, people, cast.shapes), everyone, None, outlines)


def _outline(vertices: FloatArray, faces: IntArray, camera: Camera) -> float:
    """From a coarse image three times as wide."""
    fx, fy, cx, cy = (value / COARSE for value in camera.intrinsics)
    width, height = camera.width // COARSE + 1, camera.height // COARSE + 1
    drawing = rasterise(vertices, faces, (fx, fy, cx + width, cy + height), 3 * width, 3 * height)
    return float(np.count_nonzero(drawing.nearness) * COARSE**2)


def draw(scene: Scene, cast: Cast, margin: int) -> Drawn:
    camera, posed = scene.camera, pose_scene(scene, cast)
    stage = posed.stage
    return Drawn(rasterise(stage.vertices, stage.faces, camera.intrinsics, camera.width, camera.height, margin), posed)


@dataclass(frozen=True)
class Drawer:
    cast: Cast

    def draw(self, scenes: Sequence[Scene], margin: int) -> Iterator[Drawn]:
        return (draw(scene, self.cast, margin) for scene in scenes)


def observe(scene: Scene, drawn: Drawn, sensor: SensorSettings) -> Crop:
    posed, lens = drawn.posed, scene.camera.intrinsics
    stage = posed.stage
    left, top, depth, labels = sensor.observe(
        drawn.drawing, stage.texels, stage.materials, lens, posed.floor, scene.noise_seed, stage.scenery
    )
    if posed.outlines is None:
        (joints,) = posed.joints
        return Crop(left, top, depth, labels, joints, _visible(joints, labels, 0, left, top, lens), np.array(lens))
    visible = [_visible(joints, labels, owner, left, top, lens) for owner, joints in enumerate(posed.joints, 1)]
    owners, labels = labels // np.uint8(LABELS), labels & np.uint8(LABELS - 1)
    seen = np.array([np.count_nonzero(owners == owner + 1) for owner in range(len(visible))])
    company = Company(
        owners,
        posed.joints,
        np.array(visible, bool).reshape(posed.joints.shape[:2]),
        np.minimum(seen / np.maximum(posed.outlines, 1), 1).astype(np.float32),
        np.array([person.posture for person in scene.people], np.int8),
    )
    return Crop.of_room(left, top, depth, labels, np.array(lens), company)


def place(figure: Figure, person: Placement, camera: Camera) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Vertices (3, N) and joints in the camera's frame, and the floor."""
    vertices, joints = pose_figure(figure, person.rotations)
    lowest = vertices[1].min()
    seen = _vertices_to_camera(vertices, lowest, person.position, camera.position, camera.rotation)
    return seen, *place_joints(joints, lowest, person, camera)


def place_joints(joints: FloatArray, lowest: Any, person: Placement, camera: Camera) -> tuple[FloatArray, FloatArray]:
    return _joints_and_floor(joints, lowest, person.position, camera.position, camera.rotation, camera.intrinsics)


@formula
def to_camera(point: Any, lowest: Any, position: Any, eye: Any, rotation: Any) -> Vector:
    """`point` is from the pelvis of a body whose lowest point is `lowest` above it."""
    return rotate(rotation, plus(point, minus((position[0], position[1] - lowest, position[2]), eye)))


@kernel
def _vertices_to_camera(
    vertices: FloatArray, lowest: float, position: FloatArray, eye: FloatArray, rotation: FloatArray
) -> FloatArray:
    # As tuples, they are known not to change in the loop.
    view = (
        (position[0], position[1], position[2]),
        (eye[0], eye[1], eye[2]),
        (rotation[0], rotation[1], rotation[2], rotation[3]),
    )
    seen = np.empty_like(vertices)
    for vertex in range(vertices.shape[1]):
        point = vertices[0, vertex], vertices[1, vertex], vertices[2, vertex]
        seen[0, vertex], seen[1, vertex], seen[2, vertex] = to_camera(point, lowest, view[0], view[1], view[2])
    return seen


@kernel
def _joints_and_floor(
    joints: FloatArray,
    lowest: float,
    position: FloatArray,
    eye: FloatArray,
    rotation: FloatArray,
    intrinsics: Intrinsics,
) -> tuple[FloatArray, FloatArray]:
    seen = np.empty(joints.shape, np.float32)
    for joint in range(len(joints)):
        set_row(seen, joint, to_camera(row3(joints, joint), lowest, position, eye, rotation))
    fx, fy, cx, cy = intrinsics
    down = rotate(rotation, (0.0, -1 / eye[1], 0.0))
    return seen, np.array([down[0] / fx, down[1] / fy, dot(down, (-cx / fx, -cy / fy, 1.0))])


@kernel
def _visible(
    joints: FloatArray, labels: IntArray, owner: int, left: int, top: int, intrinsics: Intrinsics
) -> BoolArray:
    visible = np.zeros(len(joints), np.bool_)
    for joint in range(len(joints)):
        x, y, z = to_screen(joints[joint, 0], joints[joint, 1], joints[joint, 2], intrinsics)
        column, row = np.floor(x / z + 0.5) - left, np.floor(y / z + 0.5) - top
        if z > 0 and 0 <= row < labels.shape[0] and 0 <= column < labels.shape[1]:
            label = labels[int(row), int(column)]
            visible[joint] = label // LABELS == owner and JOINT_PARTS[joint, label % LABELS]
    return visible
