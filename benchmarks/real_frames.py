"""A model on real frames: cut out, pasted into empty rooms, in whole scenes, and tracked.

python -m benchmarks.real_frames MODEL [SUBJECT...]
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from depthparts.assets.foundation.arrays import FloatArray, IntArray
from depthparts.assets.skeleton import JOINT_NAMES
from depthparts.infer import Person, PoseEstimator, Tracker
from depthparts.infer.metrics import ARMS, NEAR_ENOUGH, SCORED
from depthparts.pipeline.depth_files import read_depth
from scipy.ndimage import map_coordinates

from .inputs import data_folder

STILL = 0.03  # metres that a still joint moves at most in a clip, by the reference


def joints_of(people: list[Person]) -> FloatArray:
    return people[0].as_array()[:, :3] if people else np.full((len(JOINT_NAMES), 3), np.nan)


def shares(found: list[FloatArray], truth: list[FloatArray]) -> str:
    near = np.linalg.norm(np.concatenate(found) - np.concatenate(truth), axis=-1) <= NEAR_ENOUGH
    return f"{near[:, SCORED].mean():.1%} within 10 cm, arms {near[:, ARMS].mean():.1%}"


def recordings(paths: list[Path]) -> Iterator[tuple[IntArray, FloatArray, FloatArray]]:
    for path in paths:
        with np.load(path) as file:
            order = [file["joint_names"].tolist().index(name) for name in JOINT_NAMES]
            yield file["depth"], file["intrinsics"], file["joints"][:, order]


def scenes(folder: Path) -> Iterator[tuple[str, IntArray, list[float], int]]:
    for entry in json.loads((folder / "index.json").read_text()):
        raw = next(read_depth(folder / entry["file"]))
        depth = np.rint(raw * (1000 * entry["metres_per_unit"])).astype(np.uint16)
        yield entry["file"], depth, entry["intrinsics"], entry["people"]


def pasted(person: IntArray, lens: FloatArray, room: IntArray, room_lens: list[float]) -> IntArray:
    """The room as the person's camera would see it, moved back until nothing in it would hide them."""
    rows, columns = np.indices(person.shape)
    places = [
        (own - lens[2 + axis]) / lens[axis] * room_lens[axis] + room_lens[2 + axis]
        for axis, own in ((1, rows), (0, columns))
    ]
    seen = map_coordinates(room, places, order=0).astype(int)
    gaps = (person - seen)[(person > 0) & (seen > 0)]
    return np.where(person > 0, person, (seen + gaps.max(initial=0)) * (seen > 0)).astype(np.uint16)


def main() -> None:
    data, estimator = data_folder(), PoseEstimator.load(sys.argv[1])
    assert data, "set DATA"
    subjects, rooms = sys.argv[2:] or ["s1", "s3", "s5", "s7"], []
    for name, depth, own_lens, count in scenes(data / "scenes"):
        print(f"{name}: {len(estimator.predict(depth, own_lens))} found, of {count}")
        rooms += [(depth, own_lens)] * (count == 0)
    for subject in subjects:
        ((frames, lens, truth),) = recordings([data / f"kinect/frames/{subject}.npz"])
        in_rooms = [pasted(frame, lens, *rooms[number % len(rooms)]) for number, frame in enumerate(frames)]
        for kind, stack in (("cut out", frames), ("in rooms", in_rooms)):
            start = time.perf_counter()
            found = np.array([joints_of(estimator.predict(frame, lens)) for frame in stack])
            rate, missed = len(stack) / (time.perf_counter() - start), np.isnan(found).all(axis=(1, 2)).mean()
            print(f"{subject}, {kind}: {shares([found], [truth])}; nobody in {missed:.1%}; {rate:.0f} frames a second")

    paths = sorted(path for subject in subjects for path in data.glob(f"kinect/clips/*_{subject}_*.npz"))
    truths, ways = [], {"frame by frame": [], "tracked": []}
    for frames, lens, truth in recordings(paths):
        seen, tracker = list(estimator.predict_many(frames, lens)), Tracker(lens, frames.shape[:0:-1])
        ways["frame by frame"].append(np.array([joints_of(people) for people in seen]))
        ways["tracked"].append(np.array([joints_of(tracker.update(people)) for people in seen]))
        truths.append(truth)
    for way, clips in ways.items():
        steps = [
            np.linalg.norm(np.diff(clip, axis=0), axis=-1)[:, np.ptp(truth, axis=0).max(axis=1) < STILL].ravel()
            for clip, truth in zip(clips, truths, strict=True)
        ]
        jitter = 1000 * np.nanmean(np.concatenate(steps))
        print(f"clips, {way}: {shares(clips, truths)}; still joints move {jitter:.1f} mm a frame")


if __name__ == "__main__":
    main()
