"""From a drawing to a frame with more channels."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from ...assets.cast import Cast
from ...assets.coat import Coat
from ...assets.foundation.arrays import Array, FloatArray, IntArray
from ...assets.foundation.jit import kernel
from ...assets.parts import LABELS
from ..backends import RenderSettings
from ..camera import project
from ..colour_settings import ColourSettings
from ..frame import UNIT_NORMAL, Channels, Crop
from ..raster import NOTHING
from ..renderer import Drawn, observe
from ..scene import Scene
from ..sensor import SensorSettings
from .backdrops import paint_backdrop, paint_occluders, paint_shadow
from .dice import Dice, dice_for, roll
from .fragments import Fragments, fragments_of, stage_coat
from .lens import defocus, developed
from .lighting import Light, choose_light, shade
from .looks import paint_person, paint_things
from .tiles import tiles
from .unlit import Unlit


class Photographer:
    def __init__(
        self,
        cast: Cast,
        render: RenderSettings,
        settings: ColourSettings,
        sensor: SensorSettings,
        photos: Sequence[bytes],
    ) -> None:
        self._cast, self._channels, self._settings, self._sensor = cast, render.channels, settings, sensor
        self._photos = photos
        self._tracer = None
        if render.backend == "blender":
            from .path_tracing import PathTracer

            self._tracer = PathTracer(settings.samples)

    def observe(self, frames: Iterable[tuple[Scene, Drawn]]) -> Iterator[Crop]:
        for scene, drawn in frames:
            front = self._rub_out_behind_occluders(scene, drawn) if "colour" in self._channels else None
            coat = stage_coat(drawn.posed.stage, [self._cast.coat(person.figure) for person in scene.people])
            fragments = fragments_of(drawn, coat, scene.camera.intrinsics)
            surface = self._cast.atlas.coordinates(fragments.points)
            if scenery := drawn.posed.stage.scenery:
                surface[fragments.faces < scenery] = 0
            size, colour, normals = (scene.camera.height, scene.camera.width), None, None
            if "colour" in self._channels:
                colour = self._photograph(scene, drawn, coat, fragments, surface, front)
            if "normals" in self._channels:
                normals = _scattered(np.rint(UNIT_NORMAL * fragments.normals).astype(np.int8), fragments.pixels, *size)
            charts = _scattered(surface, fragments.pixels, *size) if "surface" in self._channels else None
            yield replace(observe(scene, drawn, self._sensor), channels=Channels(colour, normals, charts))

    def _rub_out_behind_occluders(self, scene: Scene, drawn: Drawn) -> FloatArray | None:
        """(4, height, width): what stands before a lone person, and where. The drawing loses those pixels."""
        camera, drawing, dice = scene.camera, drawn.drawing, dice_for(scene.noise_seed, "occluders")
        if scene.things is not None or roll(dice) >= self._settings.occluded_share:
            return None
        front = np.zeros((4, camera.height, camera.width), np.float32)
        paint_occluders(front, drawn.posed.joints[0], camera.intrinsics, tiles(), dice)
        hidden = front[3, drawing.top :, drawing.left :][: len(drawing.hits), : drawing.hits.shape[1]] > 0
        drawing.nearness[hidden], drawing.hits[hidden] = 0, NOTHING
        return front

    def _photograph(
        self, scene: Scene, drawn: Drawn, coat: Coat, fragments: Fragments, surface: IntArray, front: FloatArray | None
    ) -> bytes:
        dice = dice_for(scene.noise_seed, "colour")
        light, albedo = choose_light(scene.camera.rotation, dice), self._paint(scene, drawn, fragments, surface, dice)
        image = np.zeros((3, scene.camera.height, scene.camera.width), np.float32)
        if drawn.posed.floor is not None:
            self._set_behind(image, scene, drawn, light, dice)
        (self._tracer.light if self._tracer else _light_directly)(
            Unlit(scene, drawn, coat, fragments, albedo, light, image)
        )
        if front is not None:
            np.copyto(image, front[:3], where=front[3] > 0)
        return developed(image, tiles(), dice)

    def _paint(self, scene: Scene, drawn: Drawn, fragments: Fragments, surface: IntArray, dice: Dice) -> FloatArray:
        stage, (_, faces, normals, points, wear) = drawn.posed.stage, fragments
        albedo, owners = np.empty((len(faces), 4), np.float32), stage.texels[faces, 0] // LABELS
        for owner in range(1, len(scene.people) + 1) if stage.scenery else (0,):
            own = np.flatnonzero(owners == owner)
            paint_person(albedo, own, points, wear, surface, tiles(), self._settings.patterned_share, dice)
        if stage.things is not None and len(own := np.flatnonzero(faces < stage.scenery)):
            view = Rotation.from_quat(scene.camera.rotation).as_matrix().astype(np.float32)
            paint_things(albedo, own, stage.things[faces[own]], points[own] @ view, normals[own] @ view, tiles(), dice)
        return albedo

    def _set_behind(self, image: FloatArray, scene: Scene, drawn: Drawn, light: Light, dice: Dice) -> None:
        camera, (joints,) = scene.camera, drawn.posed.joints
        assert drawn.posed.floor is not None
        if self._photos and roll(dice) < self._settings.background_share:
            image[:] = _part_of(self._photos[int(len(self._photos) * roll(dice))], camera.width, camera.height, dice)
        else:
            paint_backdrop(
                image, drawn.posed.floor, float(project(joints, camera.intrinsics)[:, 1].max()), tiles(), dice
            )
        if not self._tracer:
            paint_shadow(image, joints, float(camera.position[1]), camera.intrinsics, light, tiles())
        defocus(image, dice)


def _light_directly(frame: Unlit) -> None:
    drawing, fragments = frame.drawn.drawing, frame.fragments
    window = drawing.nearness, drawing.left, drawing.top, frame.scene.camera.intrinsics[0]
    shade(frame.image, fragments.pixels, frame.albedo, fragments.normals, *window, frame.light)


def _part_of(photo: bytes, width: int, height: int, dice: Dice) -> FloatArray:
    """(3, height, width) from anywhere in a JPEG."""
    whole = Image.open(io.BytesIO(photo))
    zoom = min(whole.width / width, whole.height / height) * (0.4 + 0.6 * roll(dice))
    left, top = (whole.width - zoom * width) * roll(dice), (whole.height - zoom * height) * roll(dice)
    part = whole.resize(
        (width, height), Image.Resampling.BILINEAR, (left, top, left + zoom * width, top + zoom * height)
    )
    pixels: FloatArray = np.asarray(part, np.float32) / 255
    return pixels[:, :: 1 if roll(dice) < 0.5 else -1].transpose(2, 0, 1)


@kernel
def _scattered(values: Array, pixels: IntArray, height: int, width: int) -> Array:
    image = np.zeros((height, width, 3), values.dtype)
    for index in range(len(pixels)):
        for channel in range(3):
            image[pixels[index, 0], pixels[index, 1], channel] = values[index, channel]
    return image
