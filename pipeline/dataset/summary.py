"""What a dataset holds: its counts, and the spread of its parts, heights, distances and views."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...assets.foundation.arrays import FloatArray
from ...assets.parts import LABELS, PART_NAMES
from ...assets.skeleton import JOINT, JOINT_NAMES
from ...mocap.posture import heading_of
from .reader import Dataset
from .schema import crops_of, matrix_of

SAMPLE = 5000  # frames
PERCENTILES = {"min": 0, "5%": 5, "25%": 25, "median": 50, "75%": 75, "95%": 95, "max": 100}


def summarise(dataset: Dataset) -> dict[str, Any]:
    """As JSON values."""
    measures: dict[str, list[FloatArray]] = defaultdict(list)
    pixels, visible, sampled, first = np.zeros(LABELS), np.zeros(len(JOINT_NAMES)), 0, 0
    for source in dataset.sources:
        # Frames are drawn independently, so a source's first ones are a fair sample of it.
        count = min(-(-SAMPLE * source.frames // len(dataset)), source.frames)
        for shard in dataset.shards:
            if first <= shard.first < first + count:
                for batch in shard.batches(0, min(shard.frames, first + count - shard.first)):
                    for name, values in _measure(batch).items():
                        measures[name].append(values)
                    for crop in crops_of(batch, shard.size):
                        pixels += np.bincount(crop.labels[crop.labels > 0], minlength=LABELS)
                        visible += crop.company.visible.sum(axis=0) if crop.company else crop.visible
        first, sampled = first + source.frames, sampled + count
    people = max(sum(map(len, measures["height_m"])), 1)
    return {
        "frames": len(dataset),
        "split": dataset.split,
        "shards": len(dataset.shards),
        "bytes": sum(shard.bytes for shard in dataset.shards),
        "credits": dataset.credits,
        "sources": [{key: value for key, value in asdict(one).items() if key != "inputs"} for one in dataset.sources],
        "sampled_frames": sampled,
        "sampled_people": sum(map(len, measures["height_m"])),
        "person_pixels": pixels.sum() / people,
        "parts": dict(zip(PART_NAMES[1:], (pixels[1:] / max(pixels.sum(), 1)).tolist(), strict=True)),
        "visible": dict(zip(JOINT_NAMES, (visible / people).tolist(), strict=True)),
        "spread": {
            name: dict(
                zip(PERCENTILES, np.percentile(np.concatenate(parts), [*PERCENTILES.values()]).tolist(), strict=True)
            )
            for name, parts in measures.items()
            if sum(map(len, parts))
        },
    }


def _measure(batch: Any) -> dict[str, FloatArray]:
    people, scene = batch["people"].flatten(), batch["scene"]
    eye, position = matrix_of(scene.field("camera_position")), matrix_of(people.field("position"))
    forward = Rotation.from_quat(matrix_of(scene.field("camera_rotation"))).inv().apply((0, 0, 1))
    pelvis = Rotation.from_quat(matrix_of(people.field("rotations"))[:, :4]).as_matrix().reshape(-1, 3, 3)
    towards = eye[batch["people"].value_parent_indices().to_numpy()] - position
    heading = heading_of(pelvis) - np.arctan2(towards[:, 0], towards[:, 2])
    return {
        "height_m": people.field("height").to_numpy(),
        "distance_m": matrix_of(people.field("joints"))[:, 3 * JOINT["pelvis"] + 2],
        "heading_degrees": (np.degrees(heading) + 180) % 360 - 180,
        "camera_height_m": eye[:, 1],
        "camera_pitch_degrees": np.degrees(np.arcsin(-forward[:, 1])),
    }
