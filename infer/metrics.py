"""Scores: mean average precision, the share of joints within 10 cm, per-class pixel accuracy, and people found."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..assets.foundation.arrays import BoolArray, FloatArray, IntArray
from ..assets.parts import LABELS, PART_NAMES
from ..assets.skeleton import JOINT, JOINT_NAMES, SCORED_JOINTS
from ..render.frame import Company, Crop, Posture
from .finder import Candidate
from .labelling import label_readings
from .model import METHODS, Model
from .proposals import MODES
from .search import find_people

NEAR_ENOUGH = 0.1  # metres
HALF = 0.5  # of a person in a room must show, for them to count
SCORED = [JOINT[name] for name in SCORED_JOINTS]
ARMS = [JOINT[name] for name in SCORED_JOINTS if name.endswith(("elbow", "wrist", "hand"))]
CONFIDENCES = np.linspace(0, 1, 6)
NOT_FOUND = np.full((len(METHODS), len(JOINT_NAMES), MODES, 4), np.nan)


@dataclass(frozen=True)
class Outcomes:
    """What a model made of some frames, beside the truth. A row is a person."""

    proposals: FloatArray  # (people, METHODS, joints, modes, 4), the most confident first; NaN if they were not found
    truth: FloatArray  # (people, joints, 3), NaN where not labelled
    visible: BoolArray  # (people, joints)
    confusion: IntArray  # (pooled or not, true label, predicted label), in pixels
    counts: Counter[str]

    @classmethod
    def join(cls, parts: Sequence[Outcomes]) -> Outcomes:
        joined = (np.concatenate([getattr(part, name) for part in parts]) for name in ("proposals", "truth", "visible"))
        proposals, truth, visible = joined
        confusion, counts = (
            np.sum([part.confusion for part in parts], axis=0),
            sum((part.counts for part in parts), Counter[str]()),
        )
        return cls(proposals, truth, visible, confusion, counts)


def match(candidates: Sequence[Candidate], company: Company) -> list[int | None]:
    """Whom each candidate is of: the person who owns most of its pixels, unless an earlier one has taken them."""
    matches: list[int | None] = []
    for cut in candidates:
        owners = np.bincount(company.owners[cut.window][cut.depth > 0], minlength=len(company.joints) + 2)
        person = int(owners[1 : len(company.joints) + 1].argmax()) if len(company.joints) else None
        matches.append(
            None if person is None or person in matches or owners[person + 1] < 0.4 * owners.sum() else person
        )
    return matches


def try_model(model: Model, crops: Iterable[Crop]) -> Outcomes:
    """Labels are scored on frames of a lone person that have any. Without a company, the likeliest person counts."""
    rows, counts = [], Counter[str]()
    confusion = np.zeros((2, LABELS * LABELS), np.int64)
    for crop in crops:
        # A lone person's crop is as full as a room, so it gets an empty margin, as its whole frame had.
        margin = 0 if crop.company or crop.left + crop.top == 0 == crop.labels.max(initial=0) else len(crop.depth)
        (sightings,) = find_people(model, np.pad(crop.depth, ((0, margin), (0, 0)))[None], crop.own_intrinsics)
        found = [np.array([one.proposals(method) for method in METHODS]) for one in sightings]
        counts["frames"] += 1
        if company := crop.company:
            matches = match([one.candidate for one in sightings], company)
            counts.update({"rooms": 1, "with a false person": None in matches})
            for person in np.flatnonzero(company.shown >= HALF).tolist():
                own = found[matches.index(person)] if person in matches else NOT_FOUND
                rows.append((own, company.joints[person], company.visible[person]))
                for group in ("people", *["lying"] * bool(company.postures[person] == Posture.LYING)):
                    counts.update({group: 1, f"{group} found": person in matches})
            continue
        rows.append(([*found, NOT_FOUND][0], crop.joints, crop.visible))
        if crop.labels.any():
            joints = rows[-1][0][METHODS.index(model.method), :, 0, :3]
            pooled, votes = label_readings(model.forest, crop.depth, crop.own_intrinsics, joints)
            cells = crop.labels[crop.depth > 0].astype(np.int64) * LABELS
            confusion += [np.bincount(cells + own, minlength=LABELS**2) for own in (pooled, votes.argmax(axis=1))]
    shapes = NOT_FOUND.shape, (len(JOINT_NAMES), 3), (len(JOINT_NAMES),)
    proposals, truth, visible = (
        np.reshape([row[column] for row in rows], (-1, *shape)) for column, shape in enumerate(shapes)
    )
    return Outcomes(proposals, truth, visible > 0, confusion.reshape(2, LABELS, LABELS), counts)


def near_truth(proposals: FloatArray, truth: FloatArray) -> BoolArray:
    """(..., modes), for proposals (..., modes, 3 or more) and truth (..., 3)."""
    near: BoolArray = np.linalg.norm(proposals[..., :3] - truth[..., None, :], axis=-1) <= NEAR_ENOUGH
    return near


def average_precision(proposals: FloatArray, truth: FloatArray, visible: BoolArray) -> float:
    """For one joint: proposals (frames, modes, 4), the most confident first; truth (frames, 3); visible (frames,).

    A frame's first proposal near the truth is right, and every other is wrong. A hidden joint is no miss.
    """
    near = near_truth(proposals, truth)
    right = near & (near.cumsum(axis=1) == 1)
    made = np.isfinite(proposals[..., 3]) & np.isfinite(truth).all(axis=1, keepdims=True)
    ranked = right[made][np.argsort(-proposals[..., 3][made], kind="stable")]
    precision = ranked.cumsum() / np.arange(1, len(ranked) + 1)
    return float(precision[ranked].sum() / max((visible | near.any(axis=1)).sum(), 1))


def score(outcomes: Outcomes, method: str) -> dict[str, Any]:
    """The headline figures are `method`'s, over the paper's 16 joints, and None where the frames lack the labels."""
    methods = {name: _joint_scores(outcomes.proposals[:, place], outcomes) for place, name in enumerate(METHODS)}
    parts, unpooled = map(_part_accuracies, outcomes.confusion)
    counts = outcomes.counts

    def share(some: str, whole: str) -> float | None:
        return counts[some] / counts[whole] if counts[whole] else None

    return {
        "frames": counts["frames"],
        "method": method,
        **next(own for name, own in methods.items() if name == method),
        "per_class_accuracy": _mean(list(parts.values())),
        "per_class_accuracy_unpooled": _mean(list(unpooled.values())),
        "people_found": share("people found", "people"),
        "lying_found": share("lying found", "lying"),
        "frames_with_a_false_person": share("with a false person", "rooms"),
        "methods": {
            name: {key: own[key] for key in ("mAP", "within_10cm", "arms_within_10cm")} for name, own in methods.items()
        },
        "parts": parts,
    }


def _joint_scores(proposals: FloatArray, outcomes: Outcomes) -> dict[str, Any]:
    labelled = np.isfinite(outcomes.truth.sum(axis=-1))
    found = near_truth(proposals, outcomes.truth)[..., 0]
    joints = {
        name: {
            "average_precision": average_precision(
                proposals[:, joint], outcomes.truth[:, joint], outcomes.visible[:, joint]
            ),
            "within_10cm": float(found[labelled[:, joint], joint].mean()),
        }
        for joint, name in enumerate(JOINT_NAMES)
        if labelled[:, joint].any()
    }
    right, confidence = (values[:, SCORED][labelled[:, SCORED]] for values in (found, proposals[..., 0, 3]))
    bins = np.digitize(np.nan_to_num(confidence), CONFIDENCES[1:-1])
    return {
        "mAP": _mean([joints[name]["average_precision"] for name in SCORED_JOINTS if name in joints]),
        "within_10cm": _mean(right.tolist()),
        "arms_within_10cm": _mean(found[:, ARMS][labelled[:, ARMS]].tolist()),
        "joints": joints,
        "by_confidence": {
            f"{low:.1f} to {high:.1f}": {
                "joints": int((bins == place).sum()),
                "within_10cm": _mean(right[bins == place].tolist()),
            }
            for place, (low, high) in enumerate(pairwise(CONFIDENCES))
        },
    }


def _part_accuracies(confusion: IntArray) -> dict[str, float]:
    pixels = confusion.sum(axis=1)
    return {
        PART_NAMES[label]: float(confusion[label, label] / pixels[label]) for label in range(1, LABELS) if pixels[label]
    }


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None
