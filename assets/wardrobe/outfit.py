"""Choosing what a person wears, and putting it on."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..body import Body
from ..figure import Figure
from ..foundation.arrays import IntArray
from .fitting import Fitting
from .garments import Cloth, Shoes, Skirt, Top, Trousers
from .headwear import Headwear

# How often each is chosen, by women and by men.
KINDS = {"trousers": (55, 68), "shorts": (12, 22), "skirt": (12, 1), "dress": (13, 1), "coat": (8, 8)}
HEADWEAR = {
    "bald": (1, 8),
    "cropped": (3, 20),
    "short": (8, 34),
    "curly": (8, 12),
    "afro": (4, 3),
    "bob": (13, 3),
    "shoulder_length": (14, 2),
    "long": (13, 1),
    "bun": (10, 1),
    "ponytail": (14, 1),
    "pigtails": (3, 0),
    "cap": (3, 7),
    "beanie": (3, 5),
    "brimmed_hat": (3, 3),
}


class Layer(Protocol):
    def put_on(self, fitting: Fitting) -> None: ...


@dataclass(frozen=True)
class Outfit:
    kind: str = "bare"
    layers: tuple[Layer, ...] = ()  # innermost first


def dress(body: Body, outfit: Outfit, texels: IntArray) -> Figure:
    fitting = Fitting(body)
    for layer in outfit.layers:
        layer.put_on(fitting)
    return fitting.finish(texels)


def sample_outfit(male: float, rng: np.random.Generator) -> Outfit:
    def choose(table: dict[str, tuple[int, int]]) -> str:
        odds = np.array(list(table.values())) @ (1 - male, male)
        return str(rng.choice(list(table), p=odds / odds.sum()))

    def seed() -> int:
        return int(rng.integers(2**32))

    def cloth(thickest: float) -> Cloth:
        return Cloth(rng.beta(1.8, 1.2), rng.uniform(0.002, thickest), seed())

    kind = choose(KINDS)
    layers: list[Layer] = []
    if rng.random() < 0.9:
        shaft_heights = np.array([0, 0.02, 0.08, 0.25], np.float64)
        layers.append(Shoes(rng.uniform(0.005, 0.016), rng.choice(shaft_heights, p=[0.4, 0.4, 0.15, 0.05])))
    if kind in ("trousers", "coat"):
        layers.append(Trousers(cloth(0.006), rng.uniform(1.6, 1.9) if rng.random() < 0.1 else rng.uniform(1.95, 2.05)))
    elif kind == "shorts":
        layers.append(Trousers(cloth(0.005), rng.uniform(0.4, 1.15)))

    if kind == "coat":
        layers.append(Top(Cloth(rng.uniform(0.6, 1), rng.uniform(0.012, 0.028), seed()), rng.uniform(1.95, 2.05), 0))
        layers.append(Skirt(rng.uniform(0.35, 1.1), rng.uniform(0, 0.03), seed()))
    else:
        sleeve_lengths = np.array([0.05, rng.uniform(0.45, 0.9), rng.uniform(1.2, 1.6), 1.97], np.float64)
        sleeve = rng.choice(sleeve_lengths, p=[0.1, 0.42, 0.1, 0.38])
        hem = 0.04 if kind in ("skirt", "dress") or rng.random() < 0.2 else rng.uniform(-0.07, 0.04)
        layers.append(Top(cloth(0.016 if sleeve > 1.9 else 0.005), sleeve, hem))
    if kind in ("skirt", "dress"):
        layers.append(Skirt(rng.uniform(0.55, 1.3 if kind == "skirt" else 1.85), rng.uniform(0, 0.08), seed()))
    layers.append(Headwear(choose(HEADWEAR), rng.uniform(0.75, 1.25), seed()))
    return Outfit(kind, tuple(layers))
