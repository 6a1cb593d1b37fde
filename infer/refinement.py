"""From the forest's parts to a whole skeleton: a small network corrects a guess, again and again."""

from dataclasses import dataclass

import numpy as np

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.jit import kernel
from ..assets.parts import JOINT_PARTS, LABELS
from ..assets.skeleton import MIRRORED_JOINTS
from .clues import CLUES, JOINTS, MODES_SHOWN, Subject, describe, mirrored, mirrored_joints, unexplained
from .forest import CERTAIN, PackedForest, Survey
from .network import Design, Layer, PackedLayer, layer_of_row
from .proposals import EVIDENCE, MODES, Modes, climb

WIDTH, STEPS = 288, 2 * 3  # pairs, of a step in the mirror and one out of it
# Its output for each joint: a move in STRIDEs, then the log odds of each of the `choices`.
OUTPUTS, STRIDE = 8, 0.1  # metres
DESIGN = Design(CLUES, (Layer(WIDTH), *(Layer(WIDTH, adds=before) for before in range(4)), Layer(JOINTS * OUTPUTS)))
BANDWIDTH, LEAST_CHANCE, PUSH_BACK = 0.08, 0.1, 0.04  # of the modes that it starts from
UNSEEN = -6  # log odds, which tell it that a guess is the first
MAX_MOVE, MAX_LOGIT = 20, 10  # limits of its outputs
DISTINCT = 0.08  # metres between a joint's proposals
_JOINT_LABELS = np.argwhere(JOINT_PARTS)


@dataclass(frozen=True)
class Refined:
    found: Modes  # the evidence is 1, the network's log odds, whether it is a second choice, and the whole body's odds
    unexplained: float  # the share of the pixels that lie clear of the skeleton

    def modes(self, bandwidth: FloatArray, threshold: FloatArray) -> Modes:
        return self.found


@kernel
def make_subject(forest: PackedForest, survey: Survey, votes: IntArray, intrinsics: FloatArray) -> Subject:
    """Build the refiner's input from a non-empty `survey` and its `sum_leaf_distributions`."""
    points = np.ascontiguousarray(survey.points.T)
    ensemble_size = (len(forest.node_offsets) - 1) * forest.view_count
    chances, modes = _part_clues(points, survey.areas, votes, ensemble_size)
    return Subject(points, survey.areas, chances, modes, survey.image, intrinsics)


@kernel
def refine_joints(
    layers: tuple[PackedLayer, ...], subject: Subject, symmetric: bool
) -> tuple[FloatArray, FloatArray, float]:
    """Return the surface and evidence of the joints' `Modes`, and the fraction of pixels that they leave unexplained.

    If the network was trained on mirror images too (`symmetric`), every other step runs on the mirror image.
    """
    guess, clues = first_guess(subject), np.empty(CLUES, np.float32)
    other = mirrored(subject) if symmetric else subject
    for step in range(STEPS):
        guess = mirrored_joints(guess) if symmetric else guess
        describe(subject if step % 2 else other, guess, clues)
        output = output_for(layers, clues)
        correct(guess, output, 0.5 if step == STEPS - 1 else 1.0)
    places, evidence = _modes(subject, guess, output)
    return places, evidence, float(unexplained(subject.points, guess).mean())


@kernel
def output_for(layers: tuple[PackedLayer, ...], clues: FloatArray) -> FloatArray:
    """(joints, OUTPUTS): what DESIGN gives, for one person."""
    hidden = np.maximum(layer_of_row(layers[0], clues), np.float32(0))
    for layer in range(1, len(layers) - 1):
        hidden = np.maximum(hidden + layer_of_row(layers[layer], hidden), np.float32(0))
    return layer_of_row(layers[-1], hidden).reshape(JOINTS, OUTPUTS)


@kernel
def first_guess(subject: Subject) -> FloatArray:
    guess = subject.modes[:, 0].copy()
    guess[:, 3] = UNSEEN
    return guess


@kernel
def correct(guess: FloatArray, output: FloatArray, share: float) -> None:
    """Make a `share` of each move."""
    for joint in range(JOINTS):
        for axis in range(3):
            guess[joint, axis] += share * STRIDE * min(max(output[joint, axis], -MAX_MOVE), MAX_MOVE)
        guess[joint, 3] = min(max(output[joint, 3], UNSEEN + 1), MAX_LOGIT)


@kernel
def choices(subject: Subject, guess: FloatArray) -> FloatArray:
    """(joints, MODES, 3): the guess, the guess for the other side's joint, and the part's own modes."""
    places = np.empty((JOINTS, MODES, 3), np.float32)
    for joint in range(JOINTS):
        for axis in range(3):
            places[joint, 0, axis], places[joint, 1, axis] = guess[joint, axis], guess[MIRRORED_JOINTS[joint], axis]
            for mode in range(MODES_SHOWN):
                places[joint, 2 + mode, axis] = subject.modes[joint, mode, axis] * (
                    1 + PUSH_BACK / subject.modes[joint, mode, 2]
                )
    return places


@kernel
def _modes(subject: Subject, guess: FloatArray, output: FloatArray) -> tuple[FloatArray, FloatArray]:
    places, overall = choices(subject, guess), guess[:, 3].mean()
    kept, evidence = np.full(places.shape, np.nan), np.full((JOINTS, MODES, EVIDENCE), np.nan)
    for joint in range(JOINTS):
        for mode in range(MODES):
            (x, y, z), is_repeat = places[joint, mode], False
            for other in kept[joint, :mode]:
                is_repeat |= (other[0] - x) ** 2 + (other[1] - y) ** 2 + (other[2] - z) ** 2 < DISTINCT**2
            if not is_repeat:
                kept[joint, mode] = x, y, z
                evidence[joint, mode] = (
                    1.0,
                    np.float64(output[joint, 3 + mode]),
                    np.float64(mode > 0),
                    np.float64(overall),
                )
    return kept, evidence


@kernel
def _part_clues(points: FloatArray, areas: FloatArray, votes: IntArray, opinions: int) -> tuple[IntArray, FloatArray]:
    """A subject's chances and modes. A joint that has no mode is given the middle of the points."""
    count = len(areas)
    chances, modes = np.zeros((JOINTS, count), np.uint8), np.zeros((JOINTS, MODES_SHOWN, 4), np.float32)
    by_label = np.empty((LABELS, count), np.uint16)
    for point in range(count):
        for label in range(LABELS):
            by_label[label, point] = votes[point, label]
    for joint, label in _JOINT_LABELS:
        for point in range(count):
            chances[joint, point] = min(
                chances[joint, point] + np.int32(by_label[label, point] * np.float32(1 / opinions)), CERTAIN
            )
    for axis in range(3):
        modes[:, :, axis] = points[axis].mean()
    samples, surface, evidence = np.empty((5, count), np.float32), np.empty((3, 3)), np.empty((3, EVIDENCE))
    for joint in range(JOINTS):
        taken = 0
        for point in range(count):
            if chances[joint, point] > LEAST_CHANCE * CERTAIN:
                chance = chances[joint, point] / CERTAIN
                samples[0, taken], samples[1, taken], samples[2, taken] = (
                    points[0, point],
                    points[1, point],
                    points[2, point],
                )
                samples[3, taken], samples[4, taken] = chance * areas[point], chance
                taken += 1
        evidence[:] = -np.inf
        climb(samples, taken, BANDWIDTH, surface, evidence)
        for mode in range(MODES_SHOWN):
            best = np.argmax(evidence[:, 1])
            if evidence[best, 0] > 0:
                x, y, z = surface[best]
                modes[joint, mode] = x, y, z, max(evidence[best, 1] + 10, 0.1) / 3
            evidence[best] = -np.inf
    return chances, modes
