"""What draws a scene. Posing before it and the sensor after it are the same for all."""

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Literal, Protocol, Self

from pydantic import field_validator, model_validator

from ..assets.cast import Cast
from ..assets.foundation.settings import Section
from .renderer import Drawn
from .scene import Scene

# For each back end, a module here that has a `Drawer`.
BACKENDS = {
    "builtin": "renderer",
    "pyrender": "opengl",
    "blender": "renderer",  # it only lights what is drawn
}
NAMES = tuple(BACKENDS)


class RenderSettings(Section):
    """What draws the frames."""

    backend: Literal[NAMES] = "builtin"  # type: ignore[valid-type]
    """Our own rasteriser; "pyrender", through OpenGL (the gl extra); or "blender", which path-traces the colour."""
    channels: tuple[Literal["colour", "normals", "surface"], ...] = ()
    """Images besides depth and labels: any of "colour", "normals" and "surface" (chart, U and V)."""

    @field_validator("channels")
    @classmethod
    def _in_order(cls, channels: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(channels)))

    @model_validator(mode="after")
    def _check_blender(self) -> Self:
        if self.backend == "blender" and "colour" not in self.channels:
            raise ValueError('the blender back end draws colour, so it needs render.channels = ["colour"]')
        return self


class Drawer(Protocol):
    def draw(self, scenes: Sequence[Scene], margin: int) -> Iterator[Drawn]:
        """`margin` is in pixels round each person. Use each drawing before taking the next."""


def drawer_class(settings: RenderSettings) -> Callable[[Cast], Drawer]:
    found: Callable[[Cast], Drawer] = import_module(f".{BACKENDS[settings.backend]}", __package__).Drawer
    return found
