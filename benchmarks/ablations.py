"""The paper's studies, on a finished run's frames: `ablations.png` and `ablations.json` in its folder."""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np
from depthparts.assets.foundation.work import InProcessPool
from depthparts.assets.parts import LABELS
from depthparts.infer.cloud import POINTS, PartCloud, sample_surface
from depthparts.infer.forest import Forest
from depthparts.infer.labelling import label_readings
from depthparts.infer.metrics import SCORED, average_precision
from depthparts.infer.model import Model
from depthparts.pipeline import Dataset
from depthparts.render.frame import Crop
from depthparts.train.settings import ForestSettings
from depthparts.train.trainer import train_forest
from matplotlib.figure import Figure

TEST_FRAMES = 300
# Each study varies one setting of this forest.
USUAL = {"images": 6000, "depth": 20, "trees": 1, "max_offset": 1.0}
STUDIES = {
    "images": (30, 300, 3000, 6000, 30_000),
    "depth": (8, 12, 16, 20, 24),
    "trees": (1, 2, 3, 6),
    "max_offset": (0.1, 0.25, 0.5, 1.0, 1.27),
}
TITLES = {"images": "training images", "depth": "tree depth", "trees": "trees", "max_offset": "largest offset (m)"}


def per_class_accuracy(forest: Forest, test: list[Crop]) -> float:
    truth = np.concatenate([crop.labels[crop.depth > 0] for crop in test])
    found = np.concatenate([label_readings(forest, crop.depth, crop.own_intrinsics)[1].argmax(axis=1) for crop in test])
    return float(np.mean([np.mean(found[truth == label] == label) for label in np.unique(truth[truth > 0])]))


def map_from_true_labels(model: Model, test: list[Crop]) -> float:
    proposals = []
    for crop in test:
        survey = sample_surface(crop.depth, crop.own_intrinsics, POINTS)
        chances = np.eye(LABELS, dtype=np.float32)[crop.labels[survey.pixels[:, 1] - 1, survey.pixels[:, 0] - 1]]
        proposals.append(model.parameters["parts"].propose(PartCloud(survey.points, survey.areas, chances)))
    columns = np.array(proposals), np.array([crop.joints for crop in test]), np.array([crop.visible for crop in test])
    return float(np.mean([average_precision(*(column[:, joint] for column in columns)) for joint in SCORED]))


def main(run: Path) -> None:
    train, model = Dataset(run / "train").crops, Model.load(run / "model.npz")
    test = [crop for crop in Dataset(run / "test").crops.between(0, TEST_FRAMES) if crop.depth.any()]

    @cache
    def accuracy(images: int, **settings: float) -> float:
        trees = train_forest(train.between(0, images), ForestSettings(**settings), 0, InProcessPool())
        return per_class_accuracy(Forest(trees, model.forest.symmetric), test)

    results, figure = {}, Figure(figsize=(14, 3.6), layout="constrained")
    for axes, (name, values) in zip(figure.subplots(1, len(STUDIES), sharey=True), STUDIES.items(), strict=True):
        possible = sorted({min(value, len(train)) for value in values})
        results[name] = {value: accuracy(**USUAL | {name: value}) for value in possible}
        print(name, {value: round(share, 3) for value, share in results[name].items()}, flush=True)
        axes.plot(possible, [100 * share for share in results[name].values()], "o-")
        axes.set(xlabel=TITLES[name], ylabel="per-class accuracy (%)", xscale="log" if name == "images" else "linear")
    best = map_from_true_labels(model, test)
    print(f"mAP from true labels: {best:.3f}")
    figure.suptitle(f"mAP from true labels: {best:.3f}")
    figure.savefig(run / "ablations.png")
    (run / "ablations.json").write_text(json.dumps(results | {"mAP_from_true_labels": best}, indent=2))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
