"""All that it takes to render any frame of one split."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa

from ...assets.cast import NO_ASSETS, OwnAssets
from ...assets.makehuman.model import BodyModel
from ...mocap.poses import PoseLibrary
from ...render.backends import drawer_class
from ...render.frame import Crop
from ...render.framing import framed
from ...render.renderer import observe
from ...render.rooms import RoomSampler
from ...render.scene import Scene, sample_scenes
from ..people import cast_of
from ..recipe import Recipe
from .schema import to_table
from .shard import GROUP_ROWS, ShardFile, encode_shard
from .writer import Slot


@dataclass(frozen=True)
class Cost:
    frame_bytes: float
    frame_seconds: float
    person_seconds: float  # to build and dress one, which each worker does once


class Studio:
    """A worker's resident."""

    def __init__(
        self,
        library: PoseLibrary,
        body: BodyModel,
        recipe: Recipe,
        split: str,
        own: OwnAssets = NO_ASSETS,
        rooms: bool = False,
        photos: Sequence[bytes] = (),
    ) -> None:
        self.library, self.recipe, self.split = library, recipe, split
        self.cast = cast_of(body, recipe, split, own)
        self._drawer = drawer_class(recipe.render)(self.cast)
        self._photographer = None
        if recipe.render.channels:
            from ...render.colour.photographer import Photographer

            self._photographer = Photographer(self.cast, recipe.render, recipe.colour, recipe.sensor, photos)
        self._rooms = (
            RoomSampler(library, self.cast, recipe.camera, recipe.rooms, recipe.seed, split) if rooms else None
        )

    def scenes(self, indices: range) -> list[Scene]:
        if self._rooms:
            return list(map(self._rooms.sample, indices))
        recipe = self.recipe
        scenes = sample_scenes(
            np.array(indices), self.library, self.cast.heights, recipe.camera, recipe.scene, recipe.seed, self.split
        )
        return [framed(scene, self.cast, recipe.camera.fill) for scene in scenes] if recipe.camera.fill else scenes

    def render(self, scene: Scene) -> Crop:
        return next(self.render_many([scene]))

    def render_many(self, scenes: list[Scene]) -> Iterator[Crop]:
        sensor = self.recipe.sensor
        drawn = self._drawer.draw(scenes, sensor.margin(self.recipe.camera.lens()))
        if self._photographer:
            return self._photographer.observe(zip(scenes, drawn, strict=True))
        return (observe(scene, one, sensor) for scene, one in zip(scenes, drawn, strict=True))

    def write(self, slot: Slot) -> ShardFile:
        return slot.fill(encode_shard(self._row_groups(slot.indices)))

    def measure(self, indices: range) -> Cost:
        """From a few frames, which are not kept."""
        encode_shard(self._row_groups(indices[:1]))  # compiles
        others = {person.figure for scene in self.scenes(indices[1:]) for person in scene.people}
        started = time.monotonic()
        for figure in others:
            self.cast[figure]
        dressed = time.monotonic()
        encode_shard(self._row_groups(indices))  # each sensor model compiles at its first frame
        compiled = time.monotonic()
        size = len(encode_shard(self._row_groups(indices)))
        seconds = time.monotonic() - compiled
        return Cost(size / len(indices), seconds / len(indices), (dressed - started) / max(len(others), 1))

    def _row_groups(self, indices: range) -> Iterator[pa.Table]:
        scenes = self.scenes(indices)
        crops = self.render_many(scenes)
        for first in range(0, len(indices), GROUP_ROWS):
            group = np.s_[first : first + GROUP_ROWS]
            yield to_table(indices[group], scenes[group], list(islice(crops, GROUP_ROWS)), self.cast.heights)
