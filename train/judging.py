"""Teaching the judge, on what the finder cuts out of rooms that it has not learnt from."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from ..assets.foundation.arrays import BoolArray, FloatArray
from ..assets.foundation.work import Advance, Pool, unobserved
from ..infer.finder import find_candidates
from ..infer.judge import HIDDEN, TRAITS, Judge
from ..infer.metrics import match
from ..infer.model import Model
from ..infer.sightings import examine
from .frames import Frames

BATCH = 50  # rooms
FALSE_ROOMS = 0.013  # the share of rooms in which a false person is put up with
DECAY, STEPS, FOLDS = 2.0, 120, 4


def teach_judge(model: Model, rooms: Frames, pool: Pool, advance: Advance = unobserved) -> Model:
    assert model.finder
    pool.share(model)
    tables = []
    for batch in pool.map(_try_candidates, rooms.in_batches(BATCH)):
        tables += batch
        advance(len(batch))
    pool.install(None)
    with threadpool_limits(1):  # so that the sums do not depend on the cores
        return replace(model, finder=replace(model.finder, judge=fit_judge(tables)))


def _try_candidates(model: Model, rooms: Frames) -> list[FloatArray]:
    """For each room (candidates, TRAITS + 1): their traits, and whether they are people."""
    tables = []
    for room in rooms:
        assert model.finder and room.company
        candidates = find_candidates(model.finder.weights, room.depth, room.own_intrinsics)
        sightings = list(filter(None, examine(model, candidates, room.own_intrinsics)))
        pairs = zip(sightings, match([one.candidate for one in sightings], room.company), strict=True)
        tables.append(np.reshape([[*one.traits, person is not None] for one, person in pairs], (-1, TRAITS + 1)))
    return tables


def fit_judge(tables: list[FloatArray]) -> Judge:
    """It says yes at even odds, or is stricter if those let too many false people into rooms it has not learnt."""
    table, rooms = np.concatenate(tables), np.repeat(np.arange(len(tables)), list(map(len, tables)))
    traits, is_person, worst = table[:, :-1], table[:, -1] > 0, np.zeros(len(tables))
    for fold in range(FOLDS):
        held_out = rooms % FOLDS == fold
        false = held_out & ~is_person
        np.maximum.at(worst, rooms[false], _fit(traits[~held_out], is_person[~held_out]).log_odds(traits[false]))
    judge = _fit(traits, is_person)
    judge.second[-1] -= np.quantile(worst, 1 - FALSE_ROOMS)
    return judge


def _fit(traits: FloatArray, is_person: BoolArray) -> Judge:
    if not len(traits):
        return Judge.undecided()
    mean, spread = traits.mean(axis=0), traits.std(axis=0) + 0.01
    inputs = np.c_[(traits - mean) / spread, np.ones(len(traits))].astype(np.float32)

    def layers(weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        return weights[HIDDEN + 1 :].reshape(TRAITS + 1, HIDDEN), weights[: HIDDEN + 1]

    def loss(weights: FloatArray) -> tuple[float, FloatArray]:
        first, second = layers(weights.astype(np.float32))
        hidden = np.tanh(inputs @ first)
        odds = hidden @ second[:-1] + second[-1]
        errors = expit(odds) - is_person
        gradient = np.r_[
            errors @ hidden, errors.sum(), (inputs.T @ (errors[:, None] * second[:-1] * (1 - hidden**2))).ravel()
        ]
        misfit = (np.logaddexp(0, odds) - odds * is_person).sum(dtype=np.float64)
        return float(misfit + DECAY / 2 * weights @ weights), gradient + DECAY * weights

    start = np.random.default_rng(0).normal(0, 0.1, (TRAITS + 2) * HIDDEN + 1)
    first, second = layers(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}).x)
    scaled = first[:-1] / spread[:, None]
    return Judge(np.r_[scaled, [first[-1] - mean @ scaled]], second)
