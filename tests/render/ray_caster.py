"""Moller and Trumbore's ray-triangle test, on every pixel: slow, and nothing like the rasteriser."""

import numpy as np

ON_EDGE = 1e-4


def cast_rays(vertices, faces, intrinsics, width, height):
    """For each pixel: depth (0 for none), face (-1 for none), barycentric shares, and whether it grazes an edge."""
    fx, fy, cx, cy = intrinsics
    a, b, c = vertices.astype(np.float64)[faces.T]
    side, other = b - a, c - a
    depth, hit = np.zeros((height, width)), np.full((height, width), -1)
    shares, grazes = np.zeros((height, width, 2)), np.zeros((height, width), bool)
    normal, for_u, for_v = np.cross(other, side), np.cross(other, -a), np.cross(-a, side)
    reach = (other * for_v).sum(axis=1)
    for row in range(height):
        rays = np.c_[(np.arange(width) - cx) / fx, np.full(width, (row - cy) / fy), np.ones(width)]
        facing = rays @ normal.T
        with np.errstate(all="ignore"):
            u, v, distance = rays @ for_u.T / facing, rays @ for_v.T / facing, reach / facing
            margin = np.where((facing > 0) & (distance > 0.01), np.minimum(np.minimum(u, v), 1 - u - v), -1)
        nearest = np.where(margin >= 0, distance, np.inf).argmin(axis=1)
        chosen = np.arange(width), nearest
        found = margin[chosen] >= 0
        depth[row], hit[row] = np.where(found, distance[chosen], 0), np.where(found, nearest, -1)
        shares[row], grazes[row] = np.c_[u[chosen], v[chosen]], (np.abs(margin) < ON_EDGE).any(axis=1)
    return depth, hit, shares, grazes


def labels_at(texels, hit, shares):
    cells = np.clip(4 * np.nan_to_num(shares), 0, 3).astype(int)
    return np.where(hit >= 0, texels[hit, 4 * cells[..., 0] + cells[..., 1]], 0)
