"""Drawing a furnished room at random, with its people. The camera is above the origin, facing -z."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from ..assets import furniture as shop
from ..assets.cast import Cast
from ..assets.foundation.arrays import FloatArray
from ..assets.foundation.hashing import key_of
from ..assets.foundation.settings import Section, Share, Span, within
from ..assets.furniture.stock import Piece, Stock
from ..assets.rotations import about
from ..assets.skeleton import JOINT, SIDES
from ..mocap.generated import possible_poses
from ..mocap.poses import GENERATED, PoseLibrary, Poses
from ..mocap.recombination import mirror
from .camera import Camera
from .frame import MOST_PEOPLE, Posture
from .furnishing import clearance, furnish, spots_in_view
from .scene import ON_THE_FLOOR, CameraSettings, Placement, Scene, looking, turned
from .skinning import place_bones

ACTIVITIES = {Posture.SEATED: "sitting", Posture.LYING: "lying"}
POSES_PER_ACTIVITY = 1500
OWN_POSE = -(2**31)  # in place of a number in the library
SEATS = ("chair", "slatted_chair", "office_chair", "armchair", "sofa", "stool")
NEIGHBOURS = (*SEATS, "table", "desk", "cabinet", "rack", "contraption", "coat_stand", "heap")
PERSONAL_SPACE = 0.3  # metres between two people's joints
CLOSE_SHARE = 0.3  # of people who stand right by a piece of furniture
CROWD_ODDS = (2.0, 7.0, 5.0, 3.0, 2.0)  # of nobody, one person, and so on


class RoomSettings(Section):
    """Whole rooms, from which a model learns to find people in a raw frame."""

    people: Annotated[tuple[int, int], within(0, MOST_PEOPLE)] = (0, MOST_PEOPLE)
    """In a room. One or two are the likeliest."""
    distance: Annotated[Span, within(0.5, 20)] = (0.8, 6.0)
    """Metres from the camera to a person."""
    furniture: Annotated[tuple[int, int], within(0, 100)] = (4, 18)
    """Pieces, besides seats and beds that are in use."""
    seated_share: float = Field(default=0.17, ge=0, le=0.5)
    """Of people, on a seat."""
    lying_share: float = Field(default=0.15, ge=0, le=0.5)
    """Of people, on a bed or on the floor."""
    holding_share: Share = 0.2
    """Of people, with a thing in a hand."""
    props: str = ""
    """A folder of your own meshes, in metres with y up, to stand among the furniture."""


@dataclass(frozen=True)
class _Guest:
    person: Placement
    joints: FloatArray  # (joints, 3), in the world, as nearly as is known without the skin
    things: list[FloatArray]  # that they sit or lie on, or hold


class RoomSampler:
    def __init__(
        self, library: PoseLibrary, cast: Cast, camera: CameraSettings, settings: RoomSettings, seed: int, split: str
    ) -> None:
        self.library, self.cast, self.camera, self.settings = library, cast, camera, settings
        self.seed, self.split = seed, split
        self._stock, odds = Stock(cast.props, seed, split), library.odds.get(split)
        self._pose_ends = np.cumsum(np.ones(len(library.sets[split])) if odds is None else odds)
        self._crowd_ends = np.cumsum(CROWD_ODDS[settings.people[0] : settings.people[1] + 1])
        # Captures seldom have a seat or a bed in them.
        rng, count = np.random.default_rng(key_of(seed, split, "resting")), POSES_PER_ACTIVITY
        self._resting = {
            posture: Poses.of(possible_poses(activity, count, rng), np.zeros(count), GENERATED, np.arange(count))
            for posture, activity in ACTIVITIES.items()
        }

    def sample(self, index: int) -> Scene:
        rng, settings = np.random.default_rng(key_of(self.seed, self.split, "room", index)), self.settings
        spans = (self.camera.span(name, in_rooms=True) for name in ("elevation", "pitch"))
        elevation, pitch = (rng.uniform(low, high) for low, high in spans)
        view = looking(np.radians([pitch]), np.radians([rng.uniform(*self.camera.roll)]))[0]
        camera = Camera(
            self.camera.width, self.camera.height, self.camera.lens(), np.array([0, elevation, 0], np.float32), view
        )
        guests: list[_Guest] = []
        for _ in range(settings.people[0] + _pick(self._crowd_ends, rng)):
            guests += self._invite(camera, guests, rng)
        bodies = np.concatenate([*(guest.joints for guest in guests), camera.position[None]])
        count = int(rng.integers(settings.furniture[0], settings.furniture[1] + 1))
        room = furnish(camera, bodies, settings.distance, self._stock, count, rng)
        things = [room, *(rows for guest in guests for rows in guest.things)]
        people, noise = tuple(guest.person for guest in guests), int(rng.integers(2**64, dtype=np.uint64))
        return Scene(camera, people, noise, np.concatenate(things).astype(np.float32))

    def _invite(self, camera: Camera, others: list[_Guest], rng: np.random.Generator) -> list[_Guest]:
        """One more, if there is a place."""
        from scipy.spatial.distance import cdist

        settings, draw = self.settings, rng.random()
        is_lying, is_seated = draw > 1 - settings.lying_share, draw < settings.seated_share
        posture = Posture.LYING if is_lying else Posture.SEATED if is_seated else Posture.FREE
        poses = self._resting.get(posture, self.library.sets[self.split])
        number = int(rng.integers(len(poses))) if posture else _pick(self._pose_ends, rng)
        figure, mirrored = int(rng.integers(len(self.cast.heights))), bool(rng.random() < 0.5)
        rotations = poses.rotations[number]
        rotations = mirror(rotations) if mirrored else rotations
        local = place_bones(self.cast[figure], rotations)[1]
        local[:, 1] -= local[:, 1].min() - (0.1 if posture == Posture.LYING else 0.04)
        things, lift = _support(posture, local, rng)
        lift += float(poses.clearance[number]) * (poses.clearance[number] > ON_THE_FLOOR)
        local[:, 1] += lift
        if rng.random() < settings.holding_share:
            things.append(_held(local, rng))
        if posture == Posture.FREE and rng.random() < CLOSE_SHARE:
            things.append(_close_by(local, self._stock.one(NEIGHBOURS[rng.integers(len(NEIGHBOURS))], rng), rng))
        heading = rng.uniform(-np.pi, np.pi) if posture or rng.random() < 0.5 else rng.normal(0, 0.8)
        joints, taken = (
            local @ about(1, heading).T,
            np.concatenate([*(one.joints for one in others), camera.position[None]]),
        )
        spots = spots_in_view(camera, local[JOINT["spine"], 1], settings.distance, rng)
        if others and rng.random() < 0.3:  # people keep company
            spots = spots[np.argsort(np.linalg.norm(spots - others[0].joints[0], axis=1))]
        space = PERSONAL_SPACE * (2 if things and posture else 1)
        for spot in spots:
            if cdist(joints + spot, taken).min() > space:
                rotations = turned(rotations[None], np.array([heading]))[0]
                position = np.array([spot[0], lift, spot[2]], np.float32)
                person = Placement(figure, OWN_POSE if posture else number, mirrored, rotations, position, posture)
                return [_Guest(person, joints + spot, [shop.moved(rows, heading, spot) for rows in things])]
        return []


def _pick(ends: FloatArray, rng: np.random.Generator) -> int:
    """An index, from the running totals of the odds."""
    return int(ends[:-1].searchsorted(rng.random() * ends[-1], side="right"))


def _support(posture: Posture, joints: FloatArray, rng: np.random.Generator) -> tuple[list[FloatArray], float]:
    """What someone with these joints rests on, and how far that lifts them."""
    if posture == Posture.SEATED:
        kind = SEATS[rng.integers(len(SEATS))]
        size, (_, height, back) = shop.sample_size(kind, rng), joints[JOINT["pelvis"]] - (0, 0.1, 0.16)
        size[1] = max(height, 0.1) / (1 if kind == "stool" else 0.5)
        thickness = 0.25 * size[2] * (kind in ("armchair", "sofa"))
        return [
            shop.moved(
                shop.furniture(kind, size, rng, False), 0, np.array([0, 0, back + size[2] / 2 - thickness - 0.05])
            )
        ], 0.0
    if posture == Posture.LYING and rng.random() < 0.45:
        size, along = shop.sample_size("bed", rng), joints[JOINT["pelvis"]] - joints[JOINT["head"]]
        middle = (joints.min(axis=0) + joints.max(axis=0)) / 2 * (1, 0, 1)
        return [shop.moved(shop.furniture("bed", size, rng, False), np.arctan2(along[0], along[2]), middle)], size[
            1
        ] / 2 - 0.03
    return [], 0.0


def _held(joints: FloatArray, rng: np.random.Generator) -> FloatArray:
    thing = shop.clutter(1, rng)
    thing[0, shop.SIZE] = thing[0, shop.SIZE] * 0.6 if rng.random() < 0.8 else (0.03, rng.uniform(0.4, 1.2), 0.03)
    wrist, hand = joints[JOINT[f"{SIDES[rng.integers(2)]}_wrist"] + np.arange(2)]
    thing[0, shop.CENTRE], thing[0, shop.TILT] = 2 * hand - wrist, rng.normal(0, 0.5)
    return thing


def _close_by(joints: FloatArray, piece: Piece, rng: np.random.Generator) -> FloatArray:
    """The piece where someone with these joints touches it or nearly, most often behind them."""
    bearing, facing, gap = rng.normal(np.pi, 1.1), rng.uniform(0, 2 * np.pi), rng.uniform(0.03, 0.15)
    away, reach = np.array([np.sin(bearing), 0, np.cos(bearing)]), 0.2
    while (short := gap - clearance(joints, piece.size, reach * away, facing)) > 0:
        reach += max(short, 0.03)
    return shop.moved(piece.things, facing, reach * away)
