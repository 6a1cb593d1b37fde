"""Converting a real camera's frames to upright pinhole images, and results back to the real camera."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..assets.foundation.arrays import BoolArray, FloatArray, IntArray
from ..assets.foundation.errors import InputError
from ..render.camera import LARGEST_SIDE, Pinhole, project
from ..render.camera_file import CameraFile
from .depth import as_intrinsics, as_millimetres
from .people import NEAREST, Joint, Person

MAX_UNDISTORTED_RADIUS = math.tan(math.radians(72))  # a pinhole image stretches without bound towards 90 degrees
MAX_UNDISTORTED_SIDE = LARGEST_SIDE // 4  # pixels; a larger image is subsampled
RADIUS_SAMPLE_COUNT, ANGLE_SAMPLE_COUNT = 500, 180
MIN_LENS_COVERAGE = 0.5  # of the shorter half-side, over which the distortion must be invertible
EDGE_DEPTH_RATIO = 16  # a pixel is at an edge if its 3x3 neighbourhood spans more than its depth over this
QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])  # clockwise in the image, where y is down


@dataclass(frozen=True)
class _Resampling:
    """A map from the stored image to a pinhole one."""

    pinhole: Pinhole
    source_pixels: FloatArray  # (H, W, 2) float32: the column and row in the stored image, or -1 if there is none
    axial_scales: FloatArray | None  # (H, W): the ratio of axial depth to radial depth, if that is what is stored
    max_radius: float  # of a ray at z = 1, up to which the distortion model is valid

    def resample_depth(self, depth: IntArray) -> IntArray:
        """Interpolate on smooth surfaces, and take the nearest reading at edges, where a blend would invent depths."""
        import cv2

        is_edge = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > depth // EDGE_DEPTH_RATIO
        nearest = cv2.remap(depth, self.source_pixels, None, cv2.INTER_NEAREST)
        resampled = cv2.remap(depth, self.source_pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        uses_nearest = cv2.remap(is_edge.view(np.uint8), self.source_pixels, None, cv2.INTER_NEAREST, borderValue=1)
        resampled = cv2.copyTo(nearest, uses_nearest, resampled)
        if self.axial_scales is not None:
            resampled = np.rint(resampled * self.axial_scales)
        return np.asarray(resampled, np.uint16)


class Rectifier:
    """Removes a camera's distortion, radial depth, roll and mirroring, and maps results back.

    `pinhole` describes the rectified image, which covers the whole field of view and so may be larger than the frame.
    """

    def __init__(self, camera: CameraFile) -> None:
        if camera.mirrored is None:
            raise InputError(
                "some drivers of this camera mirror its frames (Microsoft's SDKs, libfreenect2, OpenNI2) and others "
                "do not (ROS), which swaps left and right. Pass --mirrored or --no-mirrored, "
                "or set mirrored = true or false in the camera file."
            )
        self.camera = camera
        self._resampling = _build_resampling(camera) if any(camera.distortion) or camera.depth == "radial" else None
        undistorted = self._resampling.pinhole if self._resampling else camera.pinhole
        self.pinhole = undistorted.reorient(camera.roll, camera.mirrored)
        self._flip = np.array([-1 if camera.mirrored else 1, 1, 1])
        self._rotation = np.linalg.matrix_power(QUARTER_TURN, camera.roll // 90)

    def rectify_depth(self, depth: ArrayLike, depth_scale: float | None = None) -> IntArray:
        """Convert a stored frame (H, W) to the axial depth that `pinhole` would measure, in uint16 millimetres.

        `depth_scale` is in metres per unit, and defaults to the camera's `metres_per_unit`. With neither, integers
        are millimetres and floats are metres.
        """
        scale = self.camera.metres_per_unit if depth_scale is None else depth_scale
        return self.rectify_millimetres(as_millimetres(depth, scale))

    def rectify_millimetres(self, depth: IntArray) -> IntArray:
        """`rectify_depth` for a frame that `as_millimetres` has already validated and converted."""
        as_intrinsics(self.camera.pinhole, depth.shape)
        if self._resampling:
            depth = self._resampling.resample_depth(depth)
        upright = np.rot90(depth, -self.camera.roll // 90)
        return np.ascontiguousarray(upright[:, ::-1] if self.camera.mirrored else upright)

    def restore_person(self, person: Person) -> Person:
        """Map a person found in a rectified image to the real camera's frame, with pixels in the stored image."""
        if not person.joints or not (self._resampling or self.camera.roll or self.camera.mirrored):
            return person
        points = np.array([joint.position for joint in person.joints.values()]) * self._flip @ self._rotation
        pixels, is_in_view = self._project(points)
        rows = zip(person.joints.items(), (points * self._flip).tolist(), pixels.tolist(), is_in_view, strict=True)
        joints = {
            name: Joint((x, y, z), (u, v), joint.confidence, bool(in_view))
            for (name, joint), (x, y, z), (u, v), in_view in rows
        }
        return replace(person, joints=joints)

    def _project(self, points: FloatArray) -> tuple[FloatArray, BoolArray]:
        """Return the stored image's pixels (N, 2) of `points` (N, 3), and whether each is inside it."""
        rays = np.column_stack([points[:, :2] / np.maximum(points[:, 2:], NEAREST), np.ones(len(points))])
        pixels, is_valid = project(rays, self.camera.intrinsics), points[:, 2] > 0
        if self._resampling:
            is_valid &= np.hypot(rays[:, 0], rays[:, 1]) <= self._resampling.max_radius
            pixels = np.where(is_valid[:, None], _distort_rays(self.camera, rays[:, :2]), pixels)
        return pixels, is_valid & _is_inside(pixels, self.camera.size)


def _build_camera_matrix(pinhole: Pinhole) -> FloatArray:
    fx, fy, cx, cy = pinhole.intrinsics
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], np.float64)


def _distort_rays(camera: CameraFile, rays: FloatArray) -> FloatArray:
    """Return the stored image's pixels (..., 2) of `rays` (..., 2), which are x and y at z = 1."""
    import cv2

    points = np.insert(rays.reshape(-1, 2), 2, 1, axis=1)
    matrix, distortion = _build_camera_matrix(camera.pinhole), np.array(camera.distortion, np.float64)
    return np.reshape(cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, distortion)[0], rays.shape)


def _is_inside(pixels: FloatArray, size: tuple[int, int]) -> BoolArray:
    return np.asarray(((pixels >= -0.5) & (pixels < np.subtract(size, 0.5))).all(axis=-1))


def _measure_field_of_view(camera: CameraFile) -> tuple[FloatArray, FloatArray, float]:
    """Return the lowest and highest (x, y) of the rays that the camera sees at z = 1, and their largest radius."""
    focal_lengths, centre = np.reshape(camera.intrinsics, (2, 2))
    if not any(camera.distortion):
        return -centre / focal_lengths, (np.subtract(camera.size, 1) - centre) / focal_lengths, math.inf
    radii = np.linspace(0, MAX_UNDISTORTED_RADIUS, RADIUS_SAMPLE_COUNT)
    angles = np.linspace(0, 2 * np.pi, ANGLE_SAMPLE_COUNT, endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    rays = radii[:, None, None] * directions
    pixels = _distort_rays(camera, rays)
    # Beyond its calibrated field, a distortion polynomial folds back and would sample the image a second time.
    distorted_radii = ((pixels - centre) / focal_lengths * directions).sum(axis=-1).mean(axis=1)
    valid_count = 1 + int(np.cumprod(np.diff(distorted_radii) > 0).sum())
    is_visible = _is_inside(pixels[:valid_count], camera.size)
    if (
        distorted_radii[valid_count - 1] < MIN_LENS_COVERAGE * min(camera.size / focal_lengths) / 2
        or not is_visible.any()
    ):
        raise InputError(
            f"distortion = {list(camera.distortion)} is not invertible over the image. "
            "Give every term of the calibration, in OpenCV's order: k1, k2, p1, p2, k3, k4, k5, k6."
        )
    visible_rays = rays[:valid_count][is_visible]
    return visible_rays.min(axis=0) - radii[1], visible_rays.max(axis=0) + radii[1], float(radii[valid_count - 1])


def _build_resampling(camera: CameraFile) -> _Resampling:
    import cv2

    low, high, max_radius = _measure_field_of_view(camera)
    focal_lengths, centre = np.reshape(camera.intrinsics, (2, 2))
    focal_lengths = focal_lengths * min(1, MAX_UNDISTORTED_SIDE / max((high - low) * focal_lengths))
    # A shift by whole pixels keeps the two sampling grids aligned where the distortion is small.
    centre = centre - np.round(low * focal_lengths + centre)
    width, height = (np.round(high * focal_lengths + centre).astype(int) + 1).tolist()
    (fx, fy), (cx, cy) = focal_lengths.tolist(), centre.tolist()
    pinhole = Pinhole((width, height), (fx, fy, cx, cy))
    columns, rows = cv2.initUndistortRectifyMap(
        _build_camera_matrix(camera.pinhole),
        np.array(camera.distortion, np.float64),
        np.eye(3),
        _build_camera_matrix(pinhole),
        pinhole.size,
        cv2.CV_32FC1,
    )
    source_pixels = np.stack([columns, rows], axis=-1, dtype=np.float32)
    radii = np.hypot((np.arange(width) - cx) / fx, (np.arange(height)[:, None] - cy) / fy)
    source_pixels[~(_is_inside(source_pixels, camera.size) & (radii <= max_radius))] = -1
    axial_scales = (1 / np.hypot(1, radii)).astype(np.float32) if camera.depth == "radial" else None
    return _Resampling(pinhole, source_pixels, axial_scales, max_radius)
