"""A shard's rows, to and from Arrow. docs/formats.md describes them."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ...assets.charts import CHARTS
from ...assets.foundation.arrays import Array
from ...assets.furniture import THING
from ...assets.parts import LABELS
from ...assets.skeleton import BONE_NAMES, JOINT_NAMES
from ...render.camera import FOCAL_LENGTHS, Camera
from ...render.frame import CHANNELS, MOST_PEOPLE, Channels, Company, Crop, Posture
from ...render.scene import Placement, Scene

CROPPED: dict[str, np.dtype[Any]] = {"depth": np.dtype("<u2"), "labels": np.dtype("u1"), "owners": np.dtype("u1")}
_FIELDS = ("joints", "visible", "shown", "posture")
CROP_COLUMNS = ["size", "intrinsics", "crop", *(f"people.list.element.{name}" for name in _FIELDS), *CROPPED]
SCENE_COLUMNS = ["size", "intrinsics", "scene", "people"]
JOINTS = len(JOINT_NAMES)
_CODEC = pa.Codec("lz4")  # twice as fast as zstd, for half as many bytes again


def _vectors(rows: Sequence[Any], dtype: type[np.generic], width: int = -1) -> pa.Array:
    values = np.array(rows, dtype).reshape(len(rows), width)
    return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])


def _struct(**columns: Any) -> pa.Array:
    return pa.StructArray.from_arrays(list(columns.values()), list(columns))


def to_table(indices: Sequence[int], scenes: Sequence[Scene], crops: Sequence[Crop], heights: Array) -> pa.Table:
    """`heights` are those of the cast."""
    cameras = [scene.camera for scene in scenes]
    placements = [person for scene in scenes for person in scene.people]
    figures = np.array([person.figure for person in placements], np.int32)
    everyone = [row for crop in crops for row in _rows_of(crop)]
    people = _struct(
        joints=_vectors([row[0] for row in everyone], np.float32, 3 * JOINTS),
        visible=_vectors([row[1] for row in everyone], np.bool_, JOINTS),
        shown=pa.array([row[2] for row in everyone], pa.float32()),
        posture=pa.array([person.posture for person in placements], pa.int8()),
        height=heights[figures].astype(np.float32),
        figure=figures,
        pose=pa.array([person.pose for person in placements], pa.int32()),
        mirrored=pa.array([person.mirrored for person in placements], pa.bool_()),
        rotations=_vectors([person.rotations for person in placements], np.float32, 4 * len(BONE_NAMES)),
        position=_vectors([person.position for person in placements], np.float32, 3),
    )
    columns = {
        "index": pa.array(indices, pa.int64()),
        "size": _vectors([(camera.width, camera.height) for camera in cameras], np.int32),
        "intrinsics": _vectors([camera.intrinsics for camera in cameras], np.float64),
        "crop": _vectors([(crop.left, crop.top, *crop.depth.shape[::-1]) for crop in crops], np.int32),
        "scene": _struct(
            camera_position=_vectors([camera.position for camera in cameras], np.float32),
            camera_rotation=_vectors([camera.rotation for camera in cameras], np.float32),
            noise_seed=pa.array([scene.noise_seed for scene in scenes], pa.uint64()),
            things=pa.array(
                [None if one.things is None else one.things.ravel() for one in scenes], pa.list_(pa.float32())
            ),
        ),
        "people": pa.ListArray.from_arrays(
            np.cumsum([0, *(len(scene.people) for scene in scenes)], dtype=np.int32), people
        ),
    }
    images = [(crop.depth, crop.labels, crop.company.owners if crop.company else None) for crop in crops]
    for name, channel in zip(CROPPED, zip(*images, strict=True), strict=True):
        packed = [None if image is None else _CODEC.compress(image.reshape(-1), asbytes=True) for image in channel]
        columns[name] = pa.array(packed, pa.binary())
    for name in CHANNELS:
        cells = [getattr(crop.channels, name) for crop in crops]
        if cells[0] is not None:
            packed = cells if name == "colour" else [_CODEC.compress(one.reshape(-1), asbytes=True) for one in cells]
            columns[name] = pa.array(packed, pa.binary())
    return pa.table(columns)


def _rows_of(crop: Crop) -> Iterable[tuple[Array, Array, float | None]]:
    company = crop.company
    return (
        zip(company.joints, company.visible, company.shown, strict=True)
        if company
        else [(crop.joints, crop.visible, None)]
    )


def matrix_of(column: pa.Array) -> Array:
    values: Array = column.flatten().to_numpy(zero_copy_only=False, writable=True)
    return values.reshape(len(column), column.type.list_size)


def crops_of(batch: pa.RecordBatch, size: tuple[int, int]) -> Iterator[Crop]:
    """Raises ValueError or OSError for rows that kernels could not safely be given."""
    boxes, intrinsics = matrix_of(batch["crop"]), matrix_of(batch["intrinsics"])
    people, offsets = batch["people"].flatten(), batch["people"].offsets.to_numpy()
    joints, visible = matrix_of(people.field("joints")).reshape(-1, JOINTS, 3), matrix_of(people.field("visible"))
    if (matrix_of(batch["size"]) != size).any():
        raise ValueError("its images are not of the manifest's size")
    if boxes.min() < 0 or (boxes[:, :2].astype(np.int64) + boxes[:, 2:] > size).any():
        raise ValueError("a crop is outside its image")
    if not ((intrinsics[:, :2] >= FOCAL_LENGTHS[0]) & (intrinsics[:, :2] <= FOCAL_LENGTHS[1])).all():
        raise ValueError("a focal length is out of range")
    channels = [(batch[name], dtype) for name, dtype in CROPPED.items() if not batch[name].null_count]
    more = {name: batch[name] for name in CHANNELS if name in batch.schema.names}
    for row, (left, top, width, height) in enumerate(boxes.tolist()):
        depth, labels, *owners = (
            np.frombuffer(_CODEC.decompress(cells[row].as_buffer(), width * height * dtype.itemsize), dtype).reshape(
                height, width
            )
            for cells, dtype in channels
        )
        own = np.s_[offsets[row] - offsets[0] : offsets[row + 1] - offsets[0]]
        if labels.max(initial=0) >= LABELS or len(joints[own]) > MOST_PEOPLE:
            raise ValueError("a label or a count of people is out of range")
        if owners:
            shown, postures = (people.field(name).to_numpy()[own] for name in ("shown", "posture"))
            company = Company(owners[0], joints[own], visible[own], shown, postures)
            crop = Crop.of_room(left, top, depth, labels, intrinsics[row], company)
        else:
            crop = Crop(left, top, depth, labels, joints[own][0], visible[own][0], intrinsics[row])
        yield replace(crop, channels=_channels_of(more, row, size)) if more else crop


def _channels_of(columns: dict[str, pa.Array], row: int, size: tuple[int, int]) -> Channels:
    from PIL import Image

    found: dict[str, Any] = {}
    for name, cells in columns.items():
        if name == "colour":
            found[name] = cells[row].as_py()
            image = Image.open(io.BytesIO(found[name]), formats=["JPEG"])
            if (image.size, image.mode) != (size, "RGB"):
                raise ValueError("its colour is not of the manifest's size")
        else:
            data = _CODEC.decompress(cells[row].as_buffer(), 3 * size[0] * size[1])
            found[name] = np.frombuffer(data, np.int8 if name == "normals" else np.uint8).reshape(*size[::-1], 3)
    if "surface" in found and found["surface"][..., 0].max() >= CHARTS:
        raise ValueError("a chart is out of range")
    return Channels(**found)


def scene_of(row: dict[str, Any]) -> Scene:
    def floats(values: list[float]) -> Array:
        return np.array(values, np.float32)

    scene, (width, height), (fx, fy, cx, cy) = row["scene"], row["size"], row["intrinsics"]
    camera = Camera(width, height, (fx, fy, cx, cy), floats(scene["camera_position"]), floats(scene["camera_rotation"]))
    people = tuple(
        Placement(
            one["figure"],
            one["pose"],
            one["mirrored"],
            floats(one["rotations"]).reshape(len(BONE_NAMES), 4),
            floats(one["position"]),
            Posture(one["posture"]),
        )
        for one in row["people"]
    )
    things = None if scene["things"] is None else floats(scene["things"]).reshape(-1, THING)
    return Scene(camera, people, scene["noise_seed"], things)
