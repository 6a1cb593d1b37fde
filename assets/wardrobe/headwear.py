"""Hair styles and hats. Measures are metres on the default adult's head, from its centre."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..figure import Wear
from ..foundation.arrays import FloatArray, IntArray, Vector
from ..parts import weight_on
from ..rotations import normalised
from ..skeleton import Y
from .drape import Tube, creases, ramp
from .fitting import Fitting

ADULT_CROWN = 0.114


@dataclass(frozen=True)
class Style:
    volume: float = 0.0  # over the scalp
    fall: float = 0.0  # how far loose hair hangs below the head's centre
    lumps: tuple[tuple[Vector, Vector], ...] = ()  # the centres and radii of buns, tails, crowns and brims
    wear: Wear = Wear.HAIR


STYLES = {
    "bald": Style(),
    "cropped": Style(0.006),
    "short": Style(0.016),
    "curly": Style(0.028),
    "afro": Style(0.05),
    "bob": Style(0.016, fall=0.11),
    "shoulder_length": Style(0.016, fall=0.19),
    "long": Style(0.014, fall=0.32),
    "bun": Style(0.009, lumps=(((0, 0.085, -0.105), (0.045, 0.045, 0.045)),)),
    "ponytail": Style(0.009, lumps=(((0, -0.045, -0.135), (0.032, 0.125, 0.036)),)),
    "pigtails": Style(0.009, lumps=tuple(((x, -0.04, -0.04), (0.028, 0.1, 0.03)) for x in (-0.1, 0.1))),
    "cap": Style(0.014, lumps=(((0, 0.055, 0.1), (0.075, 0.01, 0.09)),), wear=Wear.HAT),
    "beanie": Style(0.018, lumps=(((0, 0.1, -0.025), (0.07, 0.06, 0.075)),), wear=Wear.HAT),
    "brimmed_hat": Style(
        0.008, lumps=(((0, 0.06, 0), (0.155, 0.011, 0.175)), ((0, 0.095, 0), (0.088, 0.065, 0.105))), wear=Wear.HAT
    ),
}


@dataclass(frozen=True)
class Headwear:
    style: str
    fullness: float  # 1 is the style as it is listed
    seed: int

    def put_on(self, fitting: Fitting) -> None:
        body, style = fitting.body, STYLES[self.style]
        centre = body.at("head")
        size = (body.height - centre[1]) / ADULT_CROWN
        local = (body.vertices - centre) / size
        hairline = np.interp(local[:, 2], (-0.08, -0.02, 0.03, 0.07), (-0.07, -0.02, 0.03, 0.06))
        scalp = ramp(local[:, 1] - hairline, -0.015, 0.025) * (weight_on(body.weights, "head", "neck") > 0.5)
        depth = size * style.volume * self.fullness * (0.8 + 0.4 * creases(2 * local, self.seed))
        # Away from the centre, not along the normals, which would blow the ears up.
        fitting.vertices += normalised(local) * (scalp * depth)[:, None]
        fitting.cover(scalp * (style.volume > 0), 0, style.wear)

        sphere, faces = _unit_sphere()
        for offset, radii in style.lumps:
            fitting.add(centre + size * (sphere * radii + offset), faces, {"head": 1.0}, style.wear)
        if style.fall:
            self._hang_loose_hair(fitting, size, size * style.fall * self.fullness)

    def _hang_loose_hair(self, fitting: Fitting, size: float, fall: float) -> None:
        body = fitting.body
        centre = body.at("head")
        top = centre + Y * 0.06 * size
        beneath = (np.abs(fitting.vertices[:, 0]) < 0.11 * size) & (fitting.vertices[:, 1] > centre[1] - fall - 0.05)
        tube = Tube(fitting.vertices[beneath], top, centre - Y * fall, taper=0.1, ease=0.004 * size)
        extra = np.zeros((7, 13))
        extra[0] = -0.02 * size
        vertices, faces = tube.sheet(np.linspace(0.33 * np.pi, 1.67 * np.pi, 13), extra)
        on_head = ramp(vertices[:, 1], body.at("neck")[1] - 0.03, centre[1] - 0.05 * size)
        fitting.add(vertices, faces, {"head": on_head, "chest": 1 - on_head}, Wear.HAIR)


@cache
def _unit_sphere() -> tuple[FloatArray, IntArray]:
    from trimesh.creation import icosphere

    sphere = icosphere(subdivisions=1)
    return np.array(sphere.vertices), np.array(sphere.faces)
