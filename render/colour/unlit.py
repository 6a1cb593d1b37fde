"""A frame that has all but its light."""

from dataclasses import dataclass

from ...assets.coat import Coat
from ...assets.foundation.arrays import FloatArray
from ..renderer import Drawn
from ..scene import Scene
from .fragments import Fragments
from .lighting import Light


@dataclass(frozen=True)
class Unlit:
    scene: Scene
    drawn: Drawn
    coat: Coat  # of the whole stage
    fragments: Fragments
    albedo: FloatArray  # (fragments, 4): a colour and its gloss
    light: Light
    image: FloatArray  # (3, height, width) float32, so far of the background
