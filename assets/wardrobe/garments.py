"""Tops, trousers, skirts and shoes. Measures are metres on the default adult."""

from dataclasses import dataclass

import numpy as np

from ..body import Body
from ..figure import Wear
from ..foundation.arrays import FloatArray
from ..parts import along_limb, weight_on
from ..skeleton import BONE, LEG_BONES, SIDES, Y, Z
from .drape import Tube, creases, ramp
from .fitting import Fitting

SKIRT_RINGS, SKIRT_COLUMNS = 9, 29


@dataclass(frozen=True)
class Cloth:
    looseness: float  # 0 (tight) to 1 (baggy)
    thickness: float
    seed: int  # of its creases

    def depth(self, body: Body) -> FloatArray:
        """(vertices,): how far it stands off whatever it lies on."""
        return body.size * (self.thickness + 0.012 * self.looseness * creases(body.vertices / body.size, self.seed))

    def tube(self, body: Body, points: FloatArray, start: FloatArray, end: FloatArray) -> Tube:
        taper = 0.015 + 0.4 * (1 - self.looseness) ** 3
        return Tube(points, start, end, taper, body.size * 0.018 * self.looseness**2)

    @property
    def hang(self) -> float:
        """How fully it leaves the skin for its tube."""
        return min(3 * self.looseness, 1)


@dataclass(frozen=True)
class Top:
    """A vest, shirt, jumper or jacket."""

    cloth: Cloth
    sleeve: float  # in bones from the shoulder: 1 ends at the elbow, 2 at the wrist
    hem: float  # above the hip joints

    def put_on(self, fitting: Fitting) -> None:
        body, size = fitting.body, fitting.body.size
        height = body.vertices[:, 1]
        hem = body.at("left_hip")[1] + self.hem * size
        neck, armpit = body.at("neck")[1], body.at("left_shoulder")[1] - 0.08 * size
        off_head = 1 - weight_on(body.weights, "head")
        trunk = (
            (1 - body.on_arms)
            * off_head
            * ramp(height, hem - 0.01, hem + 0.01)
            * ramp(height, neck + 0.02, neck - 0.01)
        )
        middle = Z * body.at("pelvis")[2]
        tube = self.cloth.tube(body, fitting.vertices[body.on_arms < 0.1], middle + Y * armpit, middle + Y * hem)
        fitting.drape(self.cloth.hang * trunk * ramp(height, armpit + 0.03 * size, armpit - 0.08 * size), tube)
        covered = trunk
        for side in SIDES:
            arm = weight_on(body.weights, f"{side}_upper_arm", f"{side}_forearm", f"{side}_hand")
            limb = [body.at(f"{side}_{joint}") for joint in ("shoulder", "elbow", "wrist")]
            covered = covered + _wrap_limb(fitting, self.cloth, arm, limb, self.sleeve, 0.3)
        fitting.cover(covered, self.cloth.depth(body), Wear.TOP)


@dataclass(frozen=True)
class Trousers:
    """Shorts, leggings or trousers."""

    cloth: Cloth
    length: float  # in bones from the hip: 1 ends at the knee, 2 at the ankle

    def put_on(self, fitting: Fitting) -> None:
        body = fitting.body
        height = body.vertices[:, 1]
        hip, waist = body.at("left_hip")[1], body.pivots[BONE["waist"], 1]
        covered = weight_on(body.weights, "pelvis", "waist") * ramp(height, waist + 0.01, waist - 0.01)
        middle, crotch = Z * body.at("pelvis")[2], hip - 0.08 * body.size
        seat = self.cloth.tube(body, body.vertices[body.on_arms < 0.1], middle + Y * waist, middle + Y * crotch)
        fitting.drape(0.6 * self.cloth.hang * covered * ramp(height, crotch, hip), seat)
        for side in SIDES:
            leg = weight_on(body.weights, *(f"{side}_{bone}" for bone in LEG_BONES))
            limb = [body.at(f"{side}_{joint}") for joint in ("hip", "knee", "ankle")]
            covered = covered + _wrap_limb(fitting, self.cloth, leg, limb, self.length, 0.32)
        fitting.cover(covered, self.cloth.depth(body), Wear.BOTTOM)


def _wrap_limb(
    fitting: Fitting, cloth: Cloth, on_limb: FloatArray, limb: list[FloatArray], length: float, free_from: float
) -> FloatArray:
    """Hang a sleeve or a trouser leg, clear of the trunk from `free_from` on. Returns what it covers."""
    body = fitting.body
    root, middle, end = limb
    place = along_limb(body.vertices, root, middle, end)
    covered = on_limb * ramp(place, length + 0.03, length - 0.03)
    # Hang it on the straightened limb, so that its width carries on past the elbow or knee.
    lower = place > 1
    straight = body.vertices.copy()
    straight[lower] += (place[lower, None] - 1) * (2 * middle - root - end)
    inside = (on_limb > 0.7) & (place < 1.9)
    tube = cloth.tube(body, straight[inside], root + free_from * (middle - root), 2 * middle - root)
    amount = cloth.hang * covered * ramp(place, free_from - 0.2, free_from + 0.1)
    moved = amount > 0
    fitting.vertices[moved] += tube.push(straight[moved]) * amount[moved, None]
    return covered


@dataclass(frozen=True)
class Skirt:
    """A skirt, or what hangs below the waist of a dress or a coat."""

    length: float  # in bones from the hip: 1 ends at the knee, 2 at the ankle
    flare: float  # added to the hem's radius
    seed: int  # of its pleats

    def put_on(self, fitting: Fitting) -> None:
        body, size = fitting.body, fitting.body.size
        hip, knee, ankle = (body.at(f"left_{joint}") for joint in ("hip", "knee", "ankle"))
        waist = body.pivots[BONE["waist"], 1]
        hem = float(np.interp(self.length, (0, 1, 2), (hip[1], knee[1], ankle[1])))
        height = body.vertices[:, 1]
        beneath = (body.on_arms < 0.1) & (height > hem - 0.03) & (height < waist + 0.03)
        middle = Z * body.at("pelvis")[2]
        tube = Tube(fitting.vertices[beneath], middle + Y * waist, middle + Y * hem, taper=0, ease=0.004 * size)

        drop = np.linspace(0, 1, SKIRT_RINGS)[:, None]
        pleats = np.resize(np.random.default_rng(self.seed).uniform(0.6, 1.4, SKIRT_COLUMNS - 1), SKIRT_COLUMNS)
        extra = size * (self.flare * drop * pleats + 0.012 * np.minimum(3 * drop, 1))
        extra[0] = -0.02 * size  # the waistband tucks into the body
        vertices, faces = tube.sheet(np.linspace(0, 2 * np.pi, SKIRT_COLUMNS), extra)

        on_legs = ramp(vertices[:, 1], hip[1] + 0.07 * size, hip[1] - 0.13 * size)
        on_shins = ramp(vertices[:, 1], knee[1] + 0.06 * size, knee[1] - 0.1 * size)
        left = ramp(vertices[:, 0], -0.9 * hip[0], 0.9 * hip[0])
        shares: dict[str, FloatArray | float] = {"pelvis": 1 - on_legs}
        for side, share in zip(SIDES, (left, 1 - left), strict=True):
            shares |= {f"{side}_thigh": on_legs * share * (1 - on_shins), f"{side}_shin": share * on_shins}
        fitting.add(vertices, faces, shares, Wear.BOTTOM)
        fitting.hidden |= beneath & (height > hem + 0.07 * size) & (height < hip[1])


@dataclass(frozen=True)
class Shoes:
    thickness: float
    shaft: float  # how far they reach above the ankle

    def put_on(self, fitting: Fitting) -> None:
        body = fitting.body
        x, height, z = body.vertices.T
        top = body.at("left_ankle")[1] + self.shaft * body.size
        for side, here in zip(SIDES, (x > 0, x < 0), strict=True):
            foot = here * weight_on(body.weights, f"{side}_foot")
            inside = foot > 0.6
            heel, toes = (
                np.array([body.at(f"{side}_foot")[0], 0.025 * body.size, end(z[inside])]) for end in (np.min, np.max)
            )
            last = Tube(body.vertices[inside], heel, toes, taper=0.35, ease=0, front=Y)
            fitting.drape(foot * ramp(z, body.at(f"{side}_ankle")[2], body.at(f"{side}_foot")[2]), last)
        fitting.cover(ramp(height, top + 0.01, top - 0.01), self.thickness * body.size, Wear.SHOES)
