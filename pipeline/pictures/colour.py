"""Pictures of colour, normals and surface coordinates, and of what a network makes of a photo."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageOps

from ...assets.charts import WHOLE_UV
from ...assets.foundation.arrays import Array, IntArray
from ...assets.skeleton import JOINT
from ...infer import Person
from ...render.camera import project
from ...render.frame import Frame
from .figures import CHAINS, VIEWS, draw_skeleton, image_of
from .images import BACKDROP, depth_colours, label_colours
from .palette import PART_COLOURS, normal_colours

if TYPE_CHECKING:
    from ...infer.colour.readings import Reading

SQUARES = 4  # along each side of a chart
SHEET_WIDTH, SMALL_TILE, LARGE_TILE = 1600, 200, 520  # pixels
LARGEST_PHOTO = 1000


def surface_colours(surface: IntArray, behind: Array | tuple[int, int, int] = BACKDROP) -> IntArray:
    """A colour for each chart, chequered by U and V."""
    is_dark = (surface[..., 1:] // ((WHOLE_UV + 1) // SQUARES)).sum(axis=-1, keepdims=True) % 2
    return np.where(surface[..., :1] > 0, PART_COLOURS[surface[..., 0]] * (1 - 0.3 * is_dark), behind).astype(np.uint8)


def channel_sheet(frames: Sequence[Frame], first: int = 0) -> Image.Image:
    """Every channel of each frame, side by side, numbered from `first`."""
    painters = {"colour": np.asarray, "normals": normal_colours, "surface": surface_colours}
    strips = [
        [painters[name](image) for name, image in frame.channels.items()]  # type: ignore[operator]
        + [depth_colours(frame.depth), label_colours(frame.labels, frame.depth)]
        for frame in frames
    ]
    width, each = LARGE_TILE if len(frames) == 1 else SMALL_TILE, len(strips[0])
    height = round(width * len(frames[0].depth) / frames[0].depth.shape[1])
    across = min(max(SHEET_WIDTH // (each * width), 1), len(frames))
    sheet = Image.new("RGB", (across * each * width, -(-len(frames) // across) * height), BACKDROP)
    for index, strip in enumerate(strips):
        row, column = divmod(index, across)
        for place, colours in enumerate(strip, column * each):
            tile = ImageOps.pad(Image.fromarray(colours), (width, height), Image.Resampling.NEAREST, BACKDROP)
            sheet.paste(tile, (place * width, row * height))
        ImageDraw.Draw(sheet).text((column * each * width + 3, row * height + 2), str(first + index), "white")
    return sheet


def photo_picture(
    picture: Image.Image, reading: Reading | None, people: Sequence[Person], truth: Frame | None = None, note: str = ""
) -> Image.Image:
    """The skeleton, the surface, and the joints from the side and the top. `people` are measured from the pelvis."""
    figure = Figure(figsize=(13, 3.8), dpi=90)
    figure.subplots_adjust(left=0.01, right=0.99, top=0.92, bottom=0.18, wspace=0.3)
    photo, mapped, *views = figure.subplots(1, 4, width_ratios=(3, 3, 2, 2))
    step = max(picture.size) // LARGEST_PHOTO + 1
    small, edges = np.asarray(picture.reduce(step)), (-0.5, picture.width - 0.5, picture.height - 0.5, -0.5)
    surface = reading.surface(*picture.size)[::step, ::step] if reading else np.zeros_like(small)
    for axes, title, colours in ((photo, "skeleton", small), (mapped, "surface", surface_colours(surface, small // 2))):
        axes.imshow(colours, extent=edges)
        axes.set(title=title, xlim=edges[:2], ylim=edges[2:])
        axes.set_axis_off()
    for axes, title in zip(views, ("side", "top"), strict=True):
        across, down = VIEWS[title]
        for person in people:
            draw_skeleton(
                axes, person, {name: (one.position[across], one.position[down]) for name, one in person.joints.items()}
            )
        axes.set(title=title, xlabel=f"{'xyz'[across]} (m)", ylabel=f"{'xyz'[down]} (m)", visible=bool(people))
        axes.set_aspect("equal", "datalim")
        axes.yaxis.set_inverted(down == 1)
    for person in people:
        draw_skeleton(photo, person, {name: joint.pixel for name, joint in person.joints.items()})
    for _, chain in CHAINS if truth else ():
        assert truth
        joints = truth.joints[[JOINT[name] for name in chain]]
        photo.plot(*project(joints, truth.intrinsics).T, color="yellow", linewidth=1)
        for axes, title in zip(views, ("side", "top"), strict=True):
            axes.plot(*(joints - truth.joints[JOINT["pelvis"]])[:, VIEWS[title]].T, color="goldenrod", linewidth=1)
    legend = "Their left is blue and their right is red. Unsure joints are hollow." + " The truth is yellow." * bool(
        truth
    )
    figure.text(0.01, 0.03, f"{note} {legend if people else 'Nobody'}".strip())
    return image_of(figure)
