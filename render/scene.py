"""Scenes as plain data, and drawing them at random."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from ..assets.body import ADULT_HEIGHT
from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.hashing import Draws
from ..assets.foundation.jit import kernel
from ..assets.foundation.settings import Section, Share, Span, within
from ..assets.rotations import compose, row4, set_row
from ..mocap.athletics import athletic
from ..mocap.poses import MIXED_IN, PoseLibrary, Poses
from ..mocap.recombination import mirror, recombined
from .camera import (
    FOCAL_LENGTHS,
    KINECT_SIZE,
    LARGEST_SIDE,
    Camera,
    Intrinsics,
    check_principal_point,
    kinect_intrinsics,
)
from .frame import Posture

ON_THE_FLOOR = 0.04  # metres; less clearance than this is the capture's error
STEEP = 20  # degrees of pitch
IN_VIEW = 0.75  # the pelvis stays within this share of the way to the image's edge

# The ranges that a placement gives to settings that are left empty. Rooms are looked at more variously.
_LEVEL = {
    "elevation": (0.8, 1.5),
    "pitch": (-3, 10),
    "distance": (1.5, 4.0),
    "room elevation": (0.5, 2.0),
    "room pitch": (-5, 25),
}
PLACEMENTS: dict[str, dict[str, Span]] = {
    "frontal": _LEVEL | {"heading": (-120, 120)},
    "all_round": _LEVEL | {"heading": (-180, 180)},
    "high_corner": {"elevation": (2.1, 3.0), "pitch": (22, 48), "distance": (0.8, 5.5), "heading": (-180, 180)},
    "overhead": {"elevation": (2.6, 4.0), "pitch": (82, 90), "distance": (-0.9, 0.9), "heading": (-180, 180)},
}
Range = tuple[float, ...]


class CameraSettings(Section):
    """The camera, and where it stands."""

    file: str = ""
    """A camera file, or a preset such as "kinect2". It fills in sensor.model and the settings below, unless set."""
    width: int = Field(default=KINECT_SIZE[0], ge=16, le=LARGEST_SIDE)
    """Pixels."""
    height: int = Field(default=KINECT_SIZE[1], ge=16, le=LARGEST_SIDE)
    """Pixels."""
    intrinsics: tuple[float, ...] = ()
    """[fx, fy, cx, cy] in pixels; [] takes a Kinect v1's field of view."""
    placement: Literal["frontal", "all_round", "high_corner", "overhead"] = "frontal"
    """Where it hangs. This fills in elevation, pitch, scene.distance and scene.heading where they are []."""
    elevation: Annotated[Range, within(0.05, 10)] = ()
    """[low, high] metres above the floor."""
    pitch: Annotated[Range, within(-60, 90)] = ()
    """[low, high] degrees down. The camera tilts further when a lone person's pelvis would be out of view."""
    roll: Annotated[Span, within(-180, 180)] = (-3, 3)
    """Degrees."""
    fill: Annotated[Range, within(0.1, 2)] = ()
    """[low, high]: the camera aims at a lone person, and zooms until they span this share of the image. [] does not."""

    @field_validator("intrinsics")
    @classmethod
    def _check_intrinsics(cls, values: tuple[float, ...], known: ValidationInfo) -> tuple[float, ...]:
        least, most = FOCAL_LENGTHS
        if values and (len(values) != 4 or not all(least <= focal <= most for focal in values[:2])):
            raise ValueError(f"must be [fx, fy, cx, cy] in pixels, with fx and fy from {least} to {most}")
        if values and known.data.keys() >= {"width", "height"}:
            check_principal_point(values, known.data["width"], known.data["height"])
        return values

    def span(self, name: str, in_rooms: bool = False) -> Range:
        """The elevation or the pitch."""
        usual = PLACEMENTS[self.placement]
        return getattr(self, name) or usual.get(f"room {name}" * in_rooms, usual[name])

    def lens(self) -> Intrinsics:
        fx, fy, cx, cy = self.intrinsics or kinect_intrinsics(self.width, self.height)
        return fx, fy, cx, cy


class SceneSettings(Section):
    """Where a lone person stands."""

    distance: Annotated[Range, within(-20, 20)] = ()
    """[low, high] metres along the floor, ahead of the camera."""
    heading: Annotated[Range, within(-180, 180)] = ()
    """[low, high] degrees; 0 faces the camera."""
    frontal_share: Share = 0.0
    """The share of frames whose heading is from the middle third of that range. Test frames spread evenly."""
    sideways: Share = 0.6
    """How far off centre, as a share of the way to the image's edge."""
    mirror_share: Share = 0.5
    """The share of poses that are mirrored."""
    recombined_share: Share = 0.4
    """The share of training poses that take arms from others, and have every bone turned a little."""
    athletic_share: Share = 0.0
    """The share of training poses whose legs are swung, and whose whole body is tipped, as in sport and dance."""

    def placed(self, camera: CameraSettings) -> SceneSettings:
        """With no range left empty."""
        usual = PLACEMENTS[camera.placement]
        return self.model_copy(update={name: getattr(self, name) or usual[name] for name in ("distance", "heading")})


@dataclass(frozen=True)
class Placement:
    """One person in the world."""

    figure: int  # in the split's cast
    pose: int  # in the split's poses; the mixed-in ones count down from -1
    mirrored: bool
    rotations: FloatArray  # (bones, 4) float32, canonical rest to world, mirroring and heading included
    position: FloatArray  # (3,) float32: the pelvis's x, the height of the body's lowest point, the pelvis's z
    posture: Posture = Posture.FREE


@dataclass(frozen=True)
class Scene:
    camera: Camera
    people: tuple[Placement, ...]
    noise_seed: int
    things: FloatArray | None = None  # (things, THING) float32: a room's walls and furniture. None for a lone person.


def sample_scenes(
    indices: IntArray,
    library: PoseLibrary,
    heights: FloatArray,
    camera: CameraSettings,
    settings: SceneSettings,
    seed: int,
    split: str,
) -> list[Scene]:
    """The scenes of these frames, for a cast of these `heights`. The camera is above the origin, facing -z."""
    draws, settings = Draws(indices, seed, split), settings.placed(camera)
    elevation = draws.uniform("elevation", *camera.span("elevation"))
    figures = draws.below("figure", len(heights))
    numbers, poses = _draw_poses(draws, library, split)
    rotations, clearance = poses.rotations, np.where(poses.clearance < ON_THE_FLOOR, 0, poses.clearance)
    if split == "train":
        varied = draws.uniform("recombined") < settings.recombined_share
        rotations[varied] = recombined(
            rotations[varied], library.sets[split].rotations, Draws(indices[varied], seed, split)
        )
        if (chosen := draws.uniform("athletic") < settings.athletic_share).any():
            rotations[chosen] = athletic(rotations[chosen], Draws(indices[chosen], seed, split))
    mirrored = draws.uniform("mirror") < settings.mirror_share
    rotations[mirrored] = mirror(rotations[mirrored])

    lens = fx, fy, cx, cy = camera.lens()
    distance = draws.uniform("distance", *settings.distance)
    column = (camera.width - 1) / 2 * (1 + draws.uniform("sideways", -settings.sideways, settings.sideways))
    # From above, the view is as wide as the drop makes it.
    across = np.hypot(distance, elevation - 1) if min(camera.span("pitch")) > STEEP else distance
    positions = np.c_[(column - cx) / fx * across, clearance, -distance].astype(np.float32)
    narrowing = np.where(draws.uniform("frontal") < (0 if split == "test" else settings.frontal_share), 1 / 3, 1)
    middle = np.mean(settings.heading)
    heading = np.radians(middle + narrowing * (draws.uniform("heading", *settings.heading) - middle))
    rotations = turned(rotations, heading - np.arctan2(positions[:, 0], distance))

    pelvis_height = clearance - poses.joints[..., 1].min(axis=1) * heights[figures] / ADULT_HEIGHT
    down_to_pelvis = np.arctan2(elevation - pelvis_height, distance)
    top, bottom = np.arctan(((camera.height - 1) / 2 * (1 + IN_VIEW * np.array([-1, 1])) - cy) / fy)
    pitch = np.clip(
        np.radians(draws.uniform("pitch", *camera.span("pitch"))), down_to_pelvis - bottom, down_to_pelvis - top
    )
    turns = looking(pitch, np.radians(draws.uniform("roll", *camera.roll)))
    eyes = (elevation[:, None] * (0, 1, 0)).astype(np.float32)

    people = map(Placement, figures.tolist(), numbers.tolist(), mirrored.tolist(), rotations, positions, strict=True)
    return [
        Scene(Camera(camera.width, camera.height, lens, eye, turn), (person,), noise)
        for eye, turn, person, noise in zip(eyes, turns, people, draws.bits("noise").tolist(), strict=True)
    ]


def looking(pitch: FloatArray, roll: FloatArray) -> FloatArray:
    """(N, 4): the rotations of cameras that face -z, from radians."""
    # The half turn about x takes the world's y up and z back to the camera's y down and z forward.
    down = (np.pi + pitch) / 2
    (x, w), (z, upright) = (np.sin(down), np.cos(down)), (np.sin(roll / 2), np.cos(roll / 2))
    return np.array([upright * x, z * x, z * w, upright * w], np.float32).T.copy()


def _draw_poses(draws: Draws, library: PoseLibrary, split: str) -> tuple[IntArray, Poses]:
    """Each frame's pose, and its number."""
    numbers = draws.pick("pose", library.odds[split]) if library.odds else draws.below("pose", len(library.sets[split]))
    poses = library.sets[split][numbers]
    if split == "train" and library.generated_share:
        mixed = draws.uniform("generated") < library.generated_share
        others = draws.below("pose", len(library.sets[MIXED_IN]))[mixed]
        generated = library.sets[MIXED_IN][others]
        numbers[mixed] = -1 - others
        for name in ("joints", "rotations", "clearance"):
            getattr(poses, name)[mixed] = getattr(generated, name)
    return numbers, poses


@kernel
def turned(rotations: FloatArray, heading: FloatArray) -> FloatArray:
    """Quaternions (N, bones, 4) turned about the vertical."""
    turns = np.empty_like(rotations)
    for pose in range(len(rotations)):
        turn = 0.0, np.sin(heading[pose] / 2), 0.0, np.cos(heading[pose] / 2)
        for bone in range(rotations.shape[1]):
            set_row(turns[pose], bone, compose(turn, row4(rotations[pose], bone)))
    return turns
