"""The recipe's section on training."""

from pydantic import Field

from ..assets.foundation.settings import Section, Share
from ..infer.colour.model import SIZES, Backbone
from ..infer.forest import MOST_TREES
from .candidates import BLOCK

MOST_PIXELS = 100_000  # from one image
MOST_CANDIDATES, MOST_LEVELS = 16384, 8


class ForestSettings(Section):
    """The decision forest."""

    trees: int = Field(default=2, ge=1, le=MOST_TREES)
    """Their distributions are averaged."""
    depth: int = Field(default=24, ge=1, le=40)
    """The most splits on the way to a leaf."""
    images_per_tree: int = Field(default=0, ge=0)
    """Each tree takes the next so many training images; 0 gives every tree all of them."""
    pixels_per_image: int = Field(default=350, ge=1, le=MOST_PIXELS)
    """Drawn afresh for each tree."""
    balance: Share = 0.75
    """At 0 every pixel of the body counts the same; at 1 a wrist counts as much as a thigh."""
    min_leaf_pixels: int = Field(default=40, ge=1, le=1000)
    """No split leaves fewer on a side. This bounds the leaves, and so the model's size."""
    max_offset: float = Field(default=1.0, ge=0.02, le=1.27)
    """Metres from a pixel to its furthest probe."""
    candidates: int = Field(default=1024, ge=128, le=MOST_CANDIDATES)
    """Splits tried at each node, in blocks of 128."""
    rows_per_node: int = Field(default=4000, ge=100, le=60_000)
    """A split is chosen on about so many of its pixels, at most."""
    levels_per_round: int = Field(default=4, ge=1, le=MOST_LEVELS)
    """Levels grown from one set of probes. Fewer is slower and a little more accurate."""
    voting_trees: int = Field(default=2, ge=1, le=MOST_TREES)
    """The first so many trees also cast offset votes."""
    vote_cells: int = Field(default=12_000, ge=1, le=500_000)
    """Groups of leaves in each of those, at 80 bytes each."""
    memory_mb: int = Field(default=1000, ge=1)
    """A worker's budget for probe readings, lowered if its machine has less to spare. It does not change the model."""

    @property
    def search(self) -> tuple[int, int, int]:
        """For kernels: blocks of candidates, the most rows at a node, and the fewest on a side."""
        return -(-self.candidates // BLOCK), self.rows_per_node, self.min_leaf_pixels


class CourseSettings(Section):
    passes: float = Field(default=1.25, gt=0, le=1000)
    """Times that it goes through its training frames."""
    replicas: int = Field(default=1, ge=1, le=64)
    """Averaged copies that share those passes, a CPU core each: quicker, a little less accurate. A GPU trains one."""


class RefinerSettings(CourseSettings):
    """The network that makes a skeleton of the forest's parts."""


class FinderSettings(CourseSettings):
    """The network that finds people in rooms."""

    passes: float = Field(default=3, gt=0, le=1000)
    """Times that it goes through the training rooms."""


class NetworkSettings(Section):
    """The network that finds a pose in a colour image."""

    backbone: Backbone = "resnet18"
    """VNect has ResNet-50; ResNet-18 suits a small machine."""
    pretrained: bool = True
    """Start from ImageNet weights, which timm downloads from the Hugging Face Hub, once."""
    size: int = Field(default=128, ge=SIZES[0], le=SIZES[-1], multiple_of=SIZES.step)
    """Pixels along each side of its input."""
    passes: float = Field(default=1.8, gt=0, le=10_000)
    """Over the training frames."""
    batch: int = Field(default=50, ge=2, le=1024)
    """Frames that a worker takes at once."""
    replicas: int = Field(default=2, ge=1, le=1024)
    """Batches in a step, and so the most workers that share it. Further cores become their threads."""
    learning_rate: float = Field(default=0.004, gt=0, le=1)
    """At its peak."""
