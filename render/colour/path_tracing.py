"""Lighting a frame with Blender's path tracer, in place of our own shading."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from ...assets.blender.launch import Tracer
from ...assets.furniture import SHAPE, WALL
from ...assets.rotations import aligning
from ...assets.skeleton import X, Y, Z
from .unlit import Unlit

TO_BLENDER = np.array([1, -1, -1])  # its camera has y up, and looks along -z
GROUND = 300 * np.array([(0, 0, 2), (2, 0, -1), (-2, 0, -1)])  # metres: one triangle


class PathTracer:
    def __init__(self, samples: int) -> None:
        self._trace = Tracer(samples)

    def light(self, frame: Unlit) -> None:
        camera, stage, light = frame.scene.camera, frame.drawn.posed.stage, frame.light
        albedo = np.zeros((camera.height, camera.width, 4), np.float32)
        albedo[tuple(frame.fragments.pixels.T)] = np.c_[frame.albedo[:, :3] ** 2, np.ones(len(frame.albedo))]
        # Paths also meet the parts of a pixel that its centre does not.
        albedo = albedo[tuple(distance_transform_edt(albedo[..., 3] == 0, return_distances=False, return_indices=True))]
        scenery, is_wall, ground = stage.faces[: stage.scenery], np.zeros(0, bool), np.zeros((0, 3))
        if frame.scene.things is None:
            up = np.array(light.up)
            ground = GROUND @ aligning(Y, Z, up, X).T - camera.position[1] * up
        else:
            is_wall = frame.scene.things[stage.things, SHAPE] == WALL
        traced = self._trace(
            light._asdict() | {"sun": light.sun * TO_BLENDER, "up": light.up * TO_BLENDER},
            vertices=stage.vertices.T * TO_BLENDER,
            people=stage.faces[frame.coat.is_outer],
            furniture=scenery[~is_wall],
            walls=scenery[is_wall],
            ground=ground * TO_BLENDER,
            albedo=albedo,
            lens=camera.intrinsics,
        ).transpose(2, 0, 1)
        frame.image[:] = np.sqrt(np.maximum(traced[:3] + (1 - traced[3]) * frame.image**2, 0))
