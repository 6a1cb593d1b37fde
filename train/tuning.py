"""Choosing each joint's proposal parameters, on frames that were not trained on."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ..assets.foundation.arrays import Array, BoolArray, FloatArray
from ..assets.foundation.work import Advance, Pool, unobserved
from ..assets.skeleton import JOINT, JOINT_NAMES, SCORED_JOINTS, other_side
from ..infer.metrics import average_precision, near_truth
from ..infer.model import METHODS, Method, Model
from ..infer.proposals import Modes, ProposalParameters
from ..infer.sightings import as_candidate, examine
from .frames import Frames

# Bandwidths and thresholds.
GRIDS: dict[Method, list[tuple[float, float]]] = {
    "votes": list(product((0.06, 0.09, 0.13), (0.1, 0.3))),
    "parts": list(product((0.07, 0.11, 0.16), (0.05, 0.15))),
    "refined": [(0.0, 0.0)],
}
BATCH = 50  # frames
CLOSE = 0.18  # metres; modes nearer to the truth than this show how deep the joint lies


def tune_proposals(model: Model, frames: Frames, pool: Pool, advance: Advance = unobserved) -> Model:
    """For each method and joint, the point of the grid with the best average precision plus share within 10 cm."""
    pool.share(model)
    batches = []
    for batch, jobs in zip(pool.map(_try_grids, frames.in_batches(BATCH)), frames.in_batches(BATCH), strict=True):
        batches.append(batch)
        advance(len(jobs))
    pool.install(None)
    if not (rows := [row for batch in batches for row in batch]):
        return model
    truth, visible, *found = map(np.array, zip(*rows, strict=True))
    tuned = {
        method: _tune(method, Modes(own[..., :3], own[..., 3:]), truth, visible)
        for method, own in zip(METHODS, found, strict=True)
    }
    parameters = {method: own for method, (_, own) in tuned.items()}
    return replace(model, parameters=parameters, method=max(METHODS, key=lambda method: tuned[method][0]))


def _tune(method: Method, modes: Modes, truth: FloatArray, visible: BoolArray) -> tuple[float, ProposalParameters]:
    """`modes` are (frames, grid, joints, ...). Returns the total score too."""
    tuned, total, grid = ProposalParameters.untuned(), 0.0, GRIDS[method]
    for name in (name for name in JOINT_NAMES if not name.startswith("right_")):
        # Left and right share their parameters, which doubles the frames behind them.
        joints = sorted({JOINT[name], JOINT[other_side(name)]})

        def pooled(values: Array, joints: list[int] = joints) -> FloatArray:
            return np.concatenate([values[:, joint] for joint in joints], dtype=float)

        fits = [
            _fit(
                Modes(pooled(modes.surface[:, point]), pooled(modes.evidence[:, point])),
                pooled(truth),
                pooled(visible) > 0,
                method,
            )
            for point in range(len(grid))
        ]
        best = max(range(len(grid)), key=lambda point: fits[point][0])
        tuned.bandwidth[joints], tuned.threshold[joints] = grid[best]
        score, tuned.push_back[joints], tuned.calibration[joints] = fits[best]
        total += score * (name in SCORED_JOINTS)
    return total, tuned


def _try_grids(model: Model, frames: Frames) -> list[list[Array]]:
    """For each person: their true joints, which are visible, and each method's modes (grid, joints, MODES, 7)."""
    rows = []
    for crop in frames:
        for sighting in filter(None, examine(model, [as_candidate(crop.depth)], crop.own_intrinsics)):
            rows.append([crop.joints, crop.visible])
            for method in METHODS:
                evidence = sighting.evidence(method)
                modes = (
                    evidence.modes(*(np.full(len(JOINT_NAMES), value) for value in point)) for point in GRIDS[method]
                )
                rows[-1].append(
                    np.array([np.concatenate([one.surface, one.evidence], axis=-1) for one in modes], np.float32)
                )
    return rows


def _fit(modes: Modes, truth: FloatArray, visible: BoolArray, method: Method) -> tuple[float, float, FloatArray]:
    """The score, push-back and calibration of one joint's modes (frames, MODES, ...)."""
    untuned = ProposalParameters.untuned()
    close = np.linalg.norm(modes.surface - truth[:, None], axis=-1) < CLOSE
    reach = np.linalg.norm(modes.surface, axis=-1)
    behind = np.linalg.norm(truth, axis=-1)[:, None] - reach
    push_back = np.asarray(np.median(behind[close]) if close.any() else untuned.push_back[0]) * (method == "parts")
    found = np.isfinite(modes.surface[..., 0])
    right = near_truth(modes.surface * (1 + push_back / reach[..., None]), truth)
    if method == "refined":  # its choices overlap, and only the first that is near counts
        right &= right.cumsum(axis=1) == 1
    prior = np.array([0.0, 1, 0, 0]) if method == "refined" else untuned.calibration[0]
    calibration = _logistic_regression(modes.evidence[found], right[found], prior)
    proposals = modes.proposals(np.full(len(truth), push_back, float), np.tile(calibration, (len(truth), 1)))
    return (
        average_precision(proposals, truth, visible) + near_truth(proposals, truth)[:, 0].mean(),
        float(push_back),
        calibration,
    )


def _logistic_regression(evidence: FloatArray, right: BoolArray, prior: FloatArray) -> FloatArray:
    pull = 0.1  # towards the prior, which keeps the fit sane on a handful of frames

    def loss(weights: FloatArray) -> tuple[float, FloatArray]:
        odds, away = (evidence * weights).sum(axis=1), weights - prior
        gradient = (evidence * (expit(odds) - right)[:, None]).sum(axis=0) + pull * away
        return float((np.logaddexp(0, odds) - odds * right).sum() + pull / 2 * away @ away), gradient

    # The last digits vary with the routines that BLAS picks for a machine.
    return minimize(loss, prior, jac=True, method="BFGS", options={"gtol": 0.1}).x.round(5)
