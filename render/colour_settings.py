"""The recipe's colour section. It stands apart from `colour/`, which depth-only work never imports."""

from pydantic import Field

from ..assets.foundation.settings import Section, Share


class ColourSettings(Section):
    """Colour images, where render.channels asks for them."""

    backgrounds: str = ""
    """A folder of your own photos, with nobody in them, to stand lone people in front of."""
    background_share: Share = 0.7
    """The share of frames that take one of those photos. The rest have a generated background."""
    patterned_share: Share = 0.35
    """Of garments."""
    occluded_share: Share = 0.25
    """The share of lone people with something in front of them. It hides them in every channel."""
    samples: int = Field(default=24, ge=1, le=4096)
    """Paths a pixel, with the blender back end."""
