"""Figures lit and coloured by part, to be looked at and not trained on."""

import textwrap

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

from ...assets.cast import Cast
from ...assets.figure import TEXELS, Figure, Material
from ...assets.rotations import normalised
from ...assets.skeleton import BONE_NAMES
from ...render.camera import Camera
from ...render.raster import NOTHING, rasterise
from ...render.renderer import place
from ...render.scene import Placement
from .images import BACKDROP
from .palette import PART_COLOURS

DISTANCE = 6.0  # metres
LIGHT = normalised(np.array([-0.3, -0.4, -1]))
MATERIAL_COLOURS = {
    Material.SKIN: (225, 170, 135),
    Material.CLOTH: (120, 160, 215),
    Material.SHOE: (130, 130, 130),
    Material.HAIR: (150, 100, 55),
}
TILE, ACROSS = (130, 250), 4
# Degrees about z, then about x.
STRIDE = {
    "left_thigh": (0, -25),
    "left_shin": (0, -5),
    "right_thigh": (0, 12),
    "right_shin": (0, 30),
    "right_foot": (0, 25),
}
STRIDE |= {"left_upper_arm": (-72, 15), "left_forearm": (-75, 0), "left_hand": (-75, 0)}
STRIDE |= {"right_upper_arm": (72, -20), "right_forearm": (80, -70), "right_hand": (80, -70)}


def portrait_camera(width: int, height: int, metres: float) -> Camera:
    """Level, facing -z, and seeing so many `metres` from just below the floor upwards."""
    focal_length = height * DISTANCE / metres
    lens = focal_length, focal_length, (width - 1) / 2, (height - 1) / 2
    return Camera(
        width, height, lens, np.array([0, 0.45 * metres, DISTANCE], np.float32), np.array([1, 0, 0, 0], np.float32)
    )


def portrait(figure: Figure, person: Placement, camera: Camera, by_part: bool = True) -> Image.Image:
    """Coloured by part, or else by material."""
    vertices = place(figure, person, camera)[0]
    drawing = rasterise(vertices, figure.faces, camera.intrinsics, camera.width, camera.height)
    rows, columns = np.nonzero(drawing.hits != NOTHING)
    hits = drawing.hits[rows, columns]
    a, b, c = vertices.T[figure.faces[hits // TEXELS].T]
    light = 0.3 + 0.7 * np.abs(normalised(np.cross(b - a, c - a)) @ LIGHT)
    materials = np.array([MATERIAL_COLOURS[material] for material in Material])
    colours = PART_COLOURS[figure.texels.ravel()[hits]] if by_part else materials[figure.materials[hits // TEXELS]]
    pixels = np.full((camera.height, camera.width, 3), BACKDROP, np.uint8)
    pixels[round(camera.intrinsics[3] + camera.intrinsics[1] * camera.position[1] / DISTANCE)] = 105  # the floor
    pixels[rows + drawing.top, columns + drawing.left] = colours * light[:, None]
    return Image.fromarray(pixels)


def line_up(cast: Cast, count: int) -> Image.Image:
    """Each in mid-stride: by material from the front and from behind, and by part."""
    camera, (width, height) = portrait_camera(*TILE, 2.35), TILE
    across, tall = min(count, ACROSS), height + 40
    pose = Rotation.from_euler("zx", [STRIDE.get(bone, (0, 0)) for bone in BONE_NAMES], degrees=True)
    sheet = Image.new("RGB", (3 * across * width, -(-count // across) * tall), BACKDROP)
    for index in range(count):
        left, top = 3 * width * (index % across), tall * (index // across)
        for view, (degrees, by_part) in enumerate(((15, False), (125, False), (15, True))):
            rotations = (Rotation.from_euler("y", degrees, degrees=True) * pose).as_quat()
            person = Placement(index, 0, False, rotations.astype(np.float32), np.zeros(3, np.float32))
            sheet.paste(portrait(cast[index], person, camera, by_part), (left + view * width, top))
        caption = f"{index}: {cast.heights[index]:.2f} m, {', '.join(cast.files_of(index)) or 'generated'}"
        ImageDraw.Draw(sheet).text((left + 8, top + height), textwrap.fill(caption, 70, max_lines=2), "silver")
    return sheet
