"""Plots: one frame large, a prediction from three sides, and the coverage of a pose library."""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from PIL import Image

from ...assets.foundation.arrays import FloatArray, IntArray
from ...assets.parts import PART_NAMES
from ...assets.skeleton import JOINT, JOINT_CHAINS, JOINT_NAMES, both_sides
from ...infer import Person
from ...infer.cloud import sample_surface
from ...render.camera import project
from ...render.frame import Frame
from .images import depth_colours, label_colours
from .palette import LEFT, MIDDLE, PART_COLOURS, RIGHT

CHAINS = list(zip((MIDDLE, LEFT, LEFT, RIGHT, RIGHT), JOINT_CHAINS, strict=True))
SURE = 0.3  # less confident joints are drawn hollow and unconnected
OUTLINE = [withStroke(linewidth=3.5, foreground="white")]
VIEWS = {"front": (0, 1), "side": (2, 1), "top": (0, 2)}


def image_of(figure: Figure) -> Image.Image:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]


def draw_skeleton(axes: Axes, person: Person, places: dict[str, Sequence[float]]) -> None:
    for colour, chain in CHAINS:
        sure = {name: person.joints[name].confidence >= SURE for name in chain if name in places}
        for start, end in pairwise(chain):
            if sure.get(start) and sure.get(end):
                axes.plot(
                    *zip(places[start], places[end], strict=True), color=colour, linewidth=2, path_effects=OUTLINE
                )
        for name in sure.keys() - (chain[:1] if colour != MIDDLE else ()):
            axes.plot(*places[name], "o", color=colour, markersize=5, fillstyle="full" if sure[name] else "none")


def frame_picture(frame: Frame, title: str) -> Image.Image:
    """The whole depth image; the person close up with their joints named; and their parts, with a legend."""
    figure = Figure(figsize=(17, 8), dpi=90, layout="constrained")
    whole, near, parts = figure.subplots(1, 3)
    everyone = [
        dict(zip(JOINT_NAMES, project(one.joints, frame.intrinsics).tolist(), strict=True)) for one in frame.people
    ]
    rows, columns = np.nonzero(frame.depth if frame.depth.any() else frame.depth + 1)
    margin = 2 + 0.1 * max(np.ptp(rows), np.ptp(columns))
    window = {
        "xlim": (columns.min() - margin, columns.max() + margin),
        "ylim": (rows.max() + margin, rows.min() - margin),
    }
    whole.imshow(depth_colours(frame.depth), interpolation="nearest")
    whole.set_title(f"{title}: depth")
    for axes, name, colours in (
        (near, "joints (hollow: hidden)", depth_colours(frame.depth)),
        (parts, "parts", label_colours(frame.labels, frame.depth)),
    ):
        axes.imshow(colours, interpolation="nearest")
        axes.set(title=name, facecolor="0.3", **window)
    for (pixels, person), (colour, chain) in product(zip(everyone, frame.people, strict=True), CHAINS):
        near.plot(*zip(*(pixels[name] for name in chain), strict=True), color=colour, linewidth=1.5)
        for name in chain[colour != MIDDLE :]:
            near.plot(*pixels[name], "o", color=colour, fillstyle="full" if person.visible[JOINT[name]] else "none")
    # Names stand in two columns, in the order of height, so that none covers another.
    for pixels, is_left in product(everyone[:1], (True, False)):
        names = sorted(
            (name for name in JOINT_NAMES if name.startswith(("left", "head", "spine")) == is_left),
            key={name: row for name, (_, row) in pixels.items()}.__getitem__,
        )
        for height, name in zip(np.linspace(0.95, 0.05, len(names)), names, strict=True):
            line = {"arrowstyle": "-", "color": "0.6", "linewidth": 0.6}
            place, align = ((1.03, height), "left") if is_left else ((-0.03, height), "right")
            near.annotate(name, pixels[name], place, textcoords="axes fraction", ha=align, arrowprops=line)
    near.set(xticks=[], yticks=[])
    keys = [Patch(color=colour / 255, label=name) for name, colour in zip(PART_NAMES, PART_COLOURS, strict=True)]
    figure.legend(handles=keys, loc="outside right center", frameon=False)
    return image_of(figure)


def prediction_picture(
    depth: IntArray, labels: IntArray, intrinsics: FloatArray, people: Sequence[Person]
) -> Image.Image:
    """Depth, parts, and the joints from the front, the side and the top."""
    figure = Figure(figsize=(14, 3.8), dpi=90)
    figure.subplots_adjust(left=0.01, right=0.99, top=0.92, bottom=0.18, wspace=0.38)
    panels = figure.subplots(1, 2 + len(VIEWS))
    rows, columns = np.nonzero(depth if depth.any() else depth + 1)
    for axes, title, colours in zip(
        panels, ("depth", "parts"), (depth_colours(depth), label_colours(labels, depth)), strict=False
    ):
        axes.imshow(colours, interpolation="nearest")
        axes.set(
            title=title, xlim=(columns.min() - 0.5, columns.max() + 0.5), ylim=(rows.max() + 0.5, rows.min() - 0.5)
        )
        axes.set_axis_off()
    for number, person in enumerate(people):
        pixels = [joint.pixel for joint in person.joints.values() if joint.in_view]
        draw_skeleton(panels[0], person, {name: joint.pixel for name, joint in person.joints.items()})
        for place in [np.median(pixels, axis=0)] if pixels else ():
            panels[1].text(*place, str(number if person.id is None else person.id), path_effects=OUTLINE, size=12)
    figure.text(
        0.01, 0.03, "Their left is blue and their right is red. Unsure joints are hollow." if people else "Nobody"
    )

    points = sample_surface(
        depth * (labels > 0), np.asarray(intrinsics, np.float64), 2000.0 * max(len(people), 1)
    ).points
    for axes, (title, (across, down)) in zip(panels[2:], VIEWS.items(), strict=True):
        axes.plot(points[:, across], points[:, down], ".", color="0.82", markersize=2)
        for person in people:
            draw_skeleton(
                axes,
                person,
                {name: (joint.position[across], joint.position[down]) for name, joint in person.joints.items()},
            )
        axes.set(title=title, xlabel=f"{'xyz'[across]} (m)", ylabel=f"{'xyz'[down]} (m)")
        axes.set_aspect("equal", "datalim")
        axes.yaxis.set_inverted(down == 1)
        axes.set_visible(bool(people))
    return image_of(figure)


def coverage_picture(joints: FloatArray, distances: FloatArray) -> Image.Image:
    """Where the poses (N, joints, 3) put hands and feet, and how near each pick was to an earlier one."""
    figure = Figure(figsize=(14, 3.6), dpi=90, layout="constrained")
    *maps, curve = figure.subplots(1, 5)
    views = [(part, view) for part in ("hand", "foot") for view in ("front", "side")]
    for axes, (part, view) in zip(maps, views, strict=True):
        places = joints[:, [JOINT[name] for name in both_sides(part)]].reshape(-1, 3)
        axes.hist2d(
            places[:, VIEWS[view][0]], places[:, 1], 70, range=[[-1.2, 1.2], [-1.1, 1.3]], norm="log", cmap="magma_r"
        )
        axes.set(title=f"{part}, from the {view}", aspect="equal", xlabel="metres from the pelvis")
    curve.plot(np.arange(2, len(distances) + 1), 100 * distances[1:])
    curve.set(title="distance to earlier picks", xlabel="poses picked", ylabel="cm", ylim=(0, 40))
    return image_of(figure)
