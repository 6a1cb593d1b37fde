"""One frame in three dimensions: the person's mesh, and the points that the sensor saw."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from ...assets.cast import Cast
from ...assets.figure import CORNER_TEXELS
from ...assets.foundation.arrays import FloatArray
from ...assets.parts import LABELS
from ...render.camera import MILLIMETRES
from ...render.frame import Frame
from ...render.renderer import pose_scene
from ...render.scene import Scene
from .palette import PART_COLOURS
from .signing import SIGNATURE


def mesh_files(frame: Frame, scene: Scene, cast: Cast, name: str) -> dict[str, bytes]:
    """Files by name, coloured by part, in the world: metres, y up, the floor at 0."""

    def in_world(points: FloatArray) -> FloatArray:
        world: FloatArray = Rotation.from_quat(scene.camera.rotation).inv().apply(points) + scene.camera.position
        return world

    stage = pose_scene(scene, cast).stage
    labels = np.zeros(stage.vertices.shape[1], np.uint8)
    labels[stage.faces] = stage.texels[:, CORNER_TEXELS] % LABELS
    mesh = trimesh.Trimesh(in_world(stage.vertices.T), stage.faces, vertex_colors=PART_COLOURS[labels], process=False)
    rows, columns = np.nonzero(frame.depth)
    fx, fy, cx, cy = frame.intrinsics
    rays = np.c_[(columns - cx) / fx, (rows - cy) / fy, np.ones(len(rows))]
    points = in_world(rays * frame.depth[rows, columns, None] / MILLIMETRES)
    shapes = {"mesh": mesh}
    if len(points):
        shapes["points"] = trimesh.PointCloud(points, PART_COLOURS[frame.labels[rows, columns]])

    stem, _, suffix = name.rpartition(".")
    if suffix.lower() == "ply":  # a PLY file holds one shape
        signed = f"\ncomment {SIGNATURE}\nelement".encode()
        files = (shape.export(file_type="ply").replace(b"\nelement", signed, 1) for shape in shapes.values())
        return dict(zip((name, f"{stem}-points.{suffix}"), files, strict=False))
    whole = trimesh.Scene(shapes, metadata={"generator": SIGNATURE})
    if suffix.lower() == "glb":
        return {name: whole.export(file_type="glb")}
    return {name: trimesh.exchange.gltf.export_gltf(whole, embed_buffers=True)["model.gltf"]}
