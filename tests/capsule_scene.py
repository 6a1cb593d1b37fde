"""A ray-cast figure between a wall and a floor, for any camera. It uses none of the product's rendering."""

import numpy as np

INTRINSICS = (285.0, 285.0, 159.5, 119.5)
HEAD = np.array([0, -0.55, 2.5])
WALL_DISTANCE, FLOOR_Y = 4.0, 1.1
# Two ends, as (x, y) from the head, and a radius. Each is repeated with x negated.
CAPSULES = [
    ((0, 0), (0, 0.01), 0.105),
    ((0, 0.1), (0, 0.2), 0.05),
    ((0.06, 0.32), (0.05, 0.72), 0.115),
    ((0.05, 0.26), (0.19, 0.27), 0.06),
    ((0.19, 0.27), (0.33, 0.52), 0.045),
    ((0.33, 0.52), (0.46, 0.82), 0.037),
    ((0.09, 0.78), (0.12, 1.18), 0.075),
    ((0.12, 1.18), (0.14, 1.6), 0.052),
]


def compute_rays(size=(320, 240), intrinsics=INTRINSICS, distortion=None):
    """Return (H, W, 3) with z = 1, or NaN past 62 degrees. Only the radial terms of `distortion` are used."""
    rows, columns = np.indices(size[::-1])
    rays = (np.dstack([columns, rows]) - intrinsics[2:]) / intrinsics[:2]
    if distortion:
        k1, k2, _, _, k3, k4, k5, k6 = [*distortion, 0, 0, 0, 0][:8]
        radii = np.linspace(1e-9, 1.88, 2000)
        distorted = radii * np.polyval([k3, k2, k1, 1], radii**2) / np.polyval([k6, k5, k4, 1], radii**2)
        rays *= np.interp(np.linalg.norm(rays, axis=-1), distorted, radii / distorted, right=np.nan)[..., None]
    return np.dstack([rays, np.ones(size[::-1])])


def render_depth(rays, head=HEAD):
    """Return uint16 millimetres (H, W)."""
    depth = np.minimum(WALL_DISTANCE, FLOOR_Y / np.maximum(rays[..., 1], 1e-6))
    is_near_figure = np.abs(rays[..., 0] * head[2] - head[0]) < 0.8
    near_rays, near_depth = rays[is_near_figure], depth[is_near_figure]
    squared_lengths = (near_rays**2).sum(axis=-1)
    for start, end, radius in CAPSULES:
        for x, y in np.linspace(start, end, 14):
            for centre in (np.add(head, (x, y, 0)), np.add(head, (-x, y, 0))):
                along = near_rays @ centre
                discriminant = along**2 - squared_lengths * (centre @ centre - radius**2)
                hit = discriminant > 0
                distances = (along[hit] - np.sqrt(discriminant[hit])) / squared_lengths[hit]
                near_depth[hit] = np.minimum(near_depth[hit], distances)
    depth[is_near_figure] = near_depth
    return np.rint(np.nan_to_num(1000 * depth)).astype(np.uint16)
