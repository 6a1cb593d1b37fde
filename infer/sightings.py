"""From cut-out candidates to their joint proposals and scores.

Candidates are processed in batches, in kernels that release the GIL, so that threads can use every core.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.jit import kernel
from .cloud import POINTS, PartCloud, sample_surface
from .finder import Candidate
from .forest import PackedForest, Survey, find_leaves, sum_leaf_distributions
from .judge import FINDER_TRAITS, compute_traits
from .model import Method, Model
from .network import PackedLayer
from .proposals import MODES, Evidence, Modes
from .refinement import Refined, make_subject, refine_joints
from .votes import Votes

SMALLEST_PERSON = 0.02  # square metres facing the camera; a child shows 0.1
FLATTEST = 0.01  # metres that a person's pixels stray from a plane, at least


@dataclass(eq=False)
class Sighting:
    """A model's result for one candidate."""

    model: Model
    candidate: Candidate
    lens: FloatArray  # of its window
    survey: Survey
    leaves: IntArray  # from `find_leaves`
    votes: IntArray  # from `sum_leaf_distributions`
    refined: Refined
    # `_score_sightings` sets these, for a whole batch at once.
    default_proposals: FloatArray = field(init=False)  # by the model's default method
    confidence: float = field(init=False)  # the mean of its joints'
    traits: FloatArray = field(init=False)  # the judge's input
    odds: float = field(init=False)  # the logit of its being a person

    def evidence(self, method: Method) -> Evidence:
        if method == "votes":
            return Votes.cast(self.model.ballots, self.leaves, self.survey).reconsidered()
        if method == "parts":
            return PartCloud(self.survey.points, self.survey.areas, self.model.forest.chances(self.votes))
        return self.refined

    def proposals(self, method: Method) -> FloatArray:
        """(joints, MODES, 4): x, y, z and confidence, the most confident first."""
        if method == self.model.method:
            return self.default_proposals
        return self.model.parameters[method].propose(self.evidence(method))

    @property
    def is_flat(self) -> bool:
        return bool(np.linalg.eigvalsh(np.cov(self.survey.points.T, bias=True))[0] < FLATTEST**2)


def as_candidate(depth: IntArray, left: int = 0, top: int = 0) -> Candidate:
    """Someone who is cut out already."""
    return Candidate(left, top, depth, np.zeros(FINDER_TRAITS))


def examine(model: Model, candidates: Sequence[Candidate], intrinsics: FloatArray) -> list[Sighting | None]:
    """Return each candidate's result, or None where it is smaller than SMALLEST_PERSON.

    `intrinsics` (4,) are those of the frames that the candidates were cut from.
    """
    sightings: list[Sighting | None] = [None] * len(candidates)
    if not candidates:
        return sightings
    window_intrinsics = intrinsics - np.array([(0.0, 0.0, candidate.left, candidate.top) for candidate in candidates])
    # Unlike np.concatenate, this does not release and wait for the GIL at every array.
    windows = np.frombuffer(bytearray().join(candidate.depth.ravel().data for candidate in candidates), np.uint16)
    shapes = np.array([candidate.depth.shape for candidate in candidates])
    results = _estimate_poses(model.forest.packed, model.quick_refiner, windows, shapes, window_intrinsics)
    for index, survey, leaves, votes, (surface, evidence, unexplained) in results:
        refined = Refined(Modes(surface, evidence), unexplained)
        sightings[index] = Sighting(model, candidates[index], window_intrinsics[index], survey, leaves, votes, refined)
    if results:
        _score_sightings(model, list(filter(None, sightings)))
    return sightings


def _score_sightings(model: Model, sightings: Sequence[Sighting]) -> None:
    """Set the proposals, confidence, traits and odds of `sightings`, of which there is at least one."""
    parameters, count = model.parameters[model.method], len(sightings)
    modes = [
        sighting.evidence(model.method).modes(parameters.bandwidth, parameters.threshold) for sighting in sightings
    ]
    joined = Modes(np.concatenate([each.surface for each in modes]), np.concatenate([each.evidence for each in modes]))
    proposals = joined.proposals(np.tile(parameters.push_back, count), np.tile(parameters.calibration, (count, 1)))
    proposals = proposals.reshape(count, -1, MODES, 4)
    confidences = np.fmax(proposals[:, :, 0, 3], 0).mean(axis=1).tolist()
    traits = compute_traits(
        np.array([sighting.candidate.traits for sighting in sightings]),
        np.array([sighting.refined.found.evidence[:, 0, 1] for sighting in sightings]),
        np.array([sighting.refined.unexplained for sighting in sightings]),
    )
    logits = model.finder.judge.log_odds(traits).tolist() if model.finder else [np.inf] * count
    for index, sighting in enumerate(sightings):
        sighting.default_proposals, sighting.confidence = proposals[index], confidences[index]
        sighting.traits, sighting.odds = traits[index], logits[index]


@kernel
def _estimate_poses(
    forest: PackedForest, layers: tuple[PackedLayer, ...], windows: IntArray, shapes: IntArray, intrinsics: FloatArray
) -> list[tuple[int, Survey, IntArray, IntArray, tuple[FloatArray, FloatArray, float]]]:
    """Run the forest and the refiner on each window that is large enough. `windows` are flattened and concatenated."""
    results, offset = [], 0
    for index in range(len(shapes)):
        height, width = shapes[index]
        depth = windows[offset : offset + height * width].reshape(height, width)
        offset += height * width
        survey = sample_surface(depth, intrinsics[index], POINTS)
        if survey.areas.sum() >= SMALLEST_PERSON:
            leaves = find_leaves(forest, survey)
            votes = sum_leaf_distributions(forest, leaves)
            subject = make_subject(forest, survey, votes, intrinsics[index])
            results.append((index, survey, leaves, votes, refine_joints(layers, subject, forest.view_count == 2)))
    return results
