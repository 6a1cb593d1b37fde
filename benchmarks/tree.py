"""One tree of depth 20, beside scikit-learn's on the same pixels. Arguments are numbers of pixels."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from depthparts.assets.foundation.hashing import key_of
from depthparts.assets.foundation.work import InProcessPool
from depthparts.infer.forest import descend
from depthparts.train.frames import Frames
from depthparts.train.holding import FIRST_PIXEL, FOCAL_X, FOCAL_Y, LAST_PIXEL, Holding, image_of
from depthparts.train.probes import PROBES, probe_patterns, read_probes
from depthparts.train.settings import ForestSettings
from depthparts.train.trainer import train_forest
from sklearn.tree import DecisionTreeClassifier

from .inputs import CpuTimer, demo_studio, write_shard

SIZES, FEATURES, HELD_OUT = (500_000, 5_000_000), 300, 500
SETTINGS = ForestSettings(trees=1, depth=20, pixels_per_image=500, balance=0, min_leaf_pixels=10)


def pixels_of(frames: Frames) -> Holding:
    """Those that the first tree takes."""
    return Holding(frames, np.arange(len(frames)), SETTINGS, key_of(0, "tree", 0, "pixels"))


def views(held: Holding):
    for frame in held.table:
        yield image_of(held.images, frame), frame[FOCAL_X : FOCAL_Y + 1], np.s_[frame[FIRST_PIXEL] : frame[LAST_PIXEL]]


def features_of(held: Holding) -> np.ndarray:
    """Differences of two probes, and for a quarter, one probe alone: the mix that our own search tries."""
    patterns, pairs = probe_patterns(key_of("rival"), SETTINGS.max_offset), 3 * FEATURES // 4
    features = np.empty((len(held.labels), FEATURES), np.float32, order="F")
    for image, focal_lengths, own in views(held):
        rows = np.arange(3 * (own.stop - own.start))
        jobs, readings = np.c_[own.start + rows // 3, rows % 3, rows], np.empty((len(rows), PROBES), np.int8)
        read_probes(image, focal_lengths, held.pixels, patterns, jobs, readings)
        readings = readings.reshape(-1, 3 * PROBES)
        readings[:, :pairs] -= readings[:, FEATURES : FEATURES + pairs]
        features[own] = readings[:, :FEATURES]
    return features


def compare(frames: Frames, test: Holding) -> None:
    with CpuTimer() as ours:
        (tree,) = train_forest(frames, SETTINGS, 0, InProcessPool())
    reached = np.zeros(len(test.labels), np.int32)
    for image, focal_lengths, own in views(test):
        descend(tree.nodes, image, focal_lengths, test.pixels[own], reached[own])
    accuracy = np.mean(tree.leaves[-tree.nodes["child"][reached], 0, 0] == test.labels)
    held = pixels_of(frames)
    print(f"{len(held.labels):,} pixels: {ours.seconds:.1f} CPU-s, {accuracy:.1%} right", flush=True)
    rival = DecisionTreeClassifier(
        criterion="entropy", max_depth=20, max_features=100, min_samples_leaf=10, random_state=0
    )
    features = features_of(held)
    with CpuTimer() as theirs:
        rival.fit(features, held.labels)
    share = rival.score(features_of(test), test.labels)
    print(f"  scikit-learn: {theirs.seconds:.1f} CPU-s, {share:.1%} right: {theirs.seconds / ours.seconds:.0f}x")


def main() -> None:
    counts = [int(size) // SETTINGS.pixels_per_image for size in sys.argv[1:] or SIZES]
    with tempfile.TemporaryDirectory() as folder:
        frames = Frames.of([write_shard(demo_studio(), Path(folder), range(HELD_OUT + max(counts)))])
        train_forest(frames.between(0, 20), SETTINGS, 0, InProcessPool())  # loads the kernels
        for count in counts:
            compare(frames.between(HELD_OUT, HELD_OUT + count), pixels_of(frames.between(0, HELD_OUT)))


if __name__ == "__main__":
    main()
