"""Finding two legs, two arms and a head in a hierarchy.

Limbs are twin branches. Along each, three joints are sought that have a limb's proportions, keep their distances
as the clip plays, and start as far from their twins as hips or shoulders do. Costs are squared standard deviations.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, chain, combinations, product

import numpy as np

from ...assets.foundation.arrays import FloatArray, middle
from ...assets.skeleton import ARM_BONES, LEG_BONES
from ..motion import Motion
from .names import is_attachment, leftness, role_of

Limb = tuple[int, int, int]


@dataclass(frozen=True)
class Kind:
    bones: tuple[str, ...]
    ratio: float  # of the upper bone to the lower
    apart: float  # the twins' roots, in lengths of the limb
    beyond: float  # the most that a hand or a foot adds, in the same


ARM, LEG = Kind(ARM_BONES[1:], 1.1, 0.65, 0.5), Kind(LEG_BONES, 1.0, 0.23, 0.35)
ARM_TO_LEG, MIN_ARM_TO_LEG, MAX_ARM_TO_LEG = 0.63, 0.25, 2.0
MOST_BRANCHES, LONGEST_LIMB, SHORTLIST = 8, 14, 4
SAMPLES = 50  # frames
CLEAR_LEAD = 10  # more than the match between arms and legs could make up
MAX_LEG_EXCESS = 5  # the most that a pair may cost as legs beyond its cost as arms
WORST = 25  # cost of anything that is taken for a pair of limbs


@dataclass(frozen=True)
class Pair:
    fork: int
    limbs: tuple[Limb, Limb]  # left first, if the names say which that is
    is_sided: bool
    length: float
    cost: float


def _off(value: float, usual: float, spread: float) -> float:
    return (math.log(max(value / usual, 1e-9)) / spread) ** 2


@lru_cache(maxsize=4096)
def _likeliest(kind: Kind, lengths: tuple[float, ...], names: tuple[str, ...]) -> list[tuple[float, Limb, float]]:
    """The likeliest limbs on a branch, by its joints' lengths and names alone: cost, places on it, and length."""
    along, roles = list(accumulate(lengths)), list(map(role_of, names))
    misnamed = [
        [-3 if role == bone else 4 * bool(role or not name) for name, role in zip(names, roles, strict=True)]
        for bone in kind.bones
    ]
    found = []
    for root, bend, end in combinations(range(len(names)), 3):
        upper, lower = along[bend] - along[root], along[end] - along[bend]
        if 0.4 * upper < lower < 2.5 * upper:
            cost = _off(upper / lower, kind.ratio, 0.25) + misnamed[0][root] + misnamed[1][bend] + misnamed[2][end]
            cost += min(max((along[-1] - along[end]) / (upper + lower) - kind.beyond, 0) / 0.15, 2) ** 2
            found.append((cost, (root, bend, end), upper + lower))

    def last_at(place: int, length: float) -> int:
        """Of joints in one place, the last has all their rotations."""
        same = (
            other for other in range(place, len(names)) if names[other] and along[other] - along[place] < 1e-3 * length
        )
        return max(same, default=place)

    limbs: dict[Limb, tuple[float, Limb, float]] = {}
    for cost, (root, bend, end), length in sorted(found):
        limb = last_at(root, length), last_at(bend, length), last_at(end, length)
        limbs.setdefault(limb, (cost, limb, length))
        if len(limbs) == SHORTLIST:
            break
    return list(limbs.values())


def _is_better_as_arms(legs: Pair, arms: Pair) -> bool:
    """Whether `arms` uses a joint of `legs`, and costs clearly less."""
    shares_joint = not set(chain(*legs.limbs)).isdisjoint(chain(*arms.limbs))
    return shares_joint and legs.cost > arms.cost + MAX_LEG_EXCESS


class Anatomy:
    def __init__(self, motion: Motion) -> None:
        self.motion, joints = motion, motion.joints
        self._sample = np.s_[:: max(motion.frames // SAMPLES, 1)]
        steps = [one.offset if one.translation is None else one.translation[motion.frames // 2] for one in joints]
        self._lengths: list[float] = np.linalg.norm(steps, axis=1).tolist()
        self._children = [[one for one in own if not is_attachment(joints[one].name)] for own in motion.children]
        self._reach = list(self._lengths)  # from a joint's parent to its furthest tip
        for index in reversed(range(len(joints))):
            self._children[index].sort(key=lambda child: -self._reach[child])
            self._reach[index] += max((self._reach[child] for child in self._children[index]), default=0)

    def limbs(self) -> tuple[Pair | None, Pair | None]:
        """The arms and the legs, as far as there are any."""
        twins = list(self._twins())
        longest = max((self._reach[first] for _, first, _ in twins), default=0)
        twins = [one for one in twins if self._reach[one[1]] > 0.2 * longest]
        arms, legs = (self._pairs(kind, twins) for kind in (ARM, LEG))
        # Or the arms of an upper body become the legs of a body whose arms are in its face.
        legs = [leg for leg in legs if not any(_is_better_as_arms(leg, arm) for arm in arms)]
        bodies = [
            (arm.cost + leg.cost + _off(arm.length / leg.length, ARM_TO_LEG, 0.3), arm, leg)
            for arm, leg in product(arms, legs)
            if self._make_one_body(arm, leg)
        ]
        if bodies:
            return self._on_the_same_sides(*min(bodies, key=lambda body: body[0])[1:])
        # Short twin branches, such as a jaw and a tongue, can have a limb's proportions too.
        min_length = 0.6 * max((pair.length for pair in (*arms, *legs)), default=0)
        arms, legs = ([pair for pair in pairs if pair.length > min_length] for pairs in (arms, legs))
        is_arm = min((pair.cost for pair in arms), default=WORST) < min((pair.cost for pair in legs), default=WORST)
        return (arms[0], None) if is_arm else (None, next(iter(legs), None))

    def measure_lower_body(self, chest: int) -> float:
        """Return the length of the longest branch off the trunk below `chest`, in the file's unit; 0 if it has none."""
        trunk = self.motion.lineage(chest)
        branches = (child for index in trunk[:-1] for child in self._children[index] if child not in trunk)
        return max((self._reach[child] - self._lengths[child] for child in branches), default=0)

    def _on_the_same_sides(self, arms: Pair, legs: Pair) -> tuple[Pair, Pair]:
        """A pair whose names do not tell its sides follows the other."""
        if arms.is_sided and legs.is_sided:
            return arms, legs
        shoulders, hips = (np.subtract(*(self.motion.position(limb[0]) for limb in one.limbs)) for one in (arms, legs))
        if (shoulders * hips).sum() >= 0:
            return arms, legs
        if legs.is_sided:
            return replace(arms, limbs=arms.limbs[::-1]), legs
        return arms, replace(legs, limbs=legs.limbs[::-1])

    def head(self, limb_joints: list[int], chest: int) -> int:
        """The chest itself, if nothing stands on it."""
        motion = self.motion
        branch = [
            child for child in self._children[chest] if not any(child in motion.lineage(one) for one in limb_joints)
        ]
        trunk = motion.lineage(chest)[:1]
        for index, joint in enumerate(motion.joints):
            if role_of(joint.name) == "head" and not is_attachment(joint.name) and motion.lineage(index)[:1] == trunk:
                return index
        path = [one for one in self._path(branch[0]) if motion.joints[one].name] if branch else []
        # A face's joints branch from the head; a neck has at most three.
        forks = [one for one in path[1:] if len(motion.children[one]) > 1]
        return [*forks, *path[:4][-1:], chest][0]

    def _twins(self) -> Iterator[tuple[int, int, int]]:
        hidden: set[int] = set()
        for fork, joint in enumerate(self.motion.joints):
            if joint.parent in hidden or (joint.parent >= 0 and is_attachment(joint.name)):
                hidden.add(fork)
                continue
            for first, second in combinations(self._children[fork][:MOST_BRANCHES], 2):
                if self._reach[second] > 0.6 * self._reach[first]:
                    yield fork, first, second

    def _path(self, index: int) -> list[int]:
        path = [index]
        while self._children[path[-1]] and len(path) < LONGEST_LIMB:
            # What is held or worn may reach further than the rest of a limb.
            named = [child for child in self._children[path[-1]] if self._leads_to_limb(child)]
            path.append((named or self._children[path[-1]])[0])
        return path

    def _leads_to_limb(self, index: int) -> bool:
        return role_of(self.motion.joints[index].name) in (*ARM.bones[1:], *LEG.bones[1:])

    def _pairs(self, kind: Kind, twins: list[tuple[int, int, int]]) -> list[Pair]:
        """The best on each fork, cheapest first. The clip is asked only about those that could still matter."""
        options = [
            ((cost + other_cost) / 2 + _off(length, other_length, 0.12), branches, one, other, length)
            for branches in twins
            for (cost, one, length), (other_cost, other, other_length) in product(
                *(self._shortlist(kind, start) for start in branches[1:])
            )
        ]
        best: dict[tuple[int, int, int], Pair] = {}
        for cost, branches, one, other, length in sorted(options):
            if cost > min((pair.cost + CLEAR_LEAD for pair in best.values()), default=WORST):
                break
            if branches in best and cost >= best[branches].cost:
                continue
            cost += _off(float(middle(self._distances(one[0], other[0]))) / length, kind.apart, 0.4)
            cost += sum(map(self._looseness, (one, other))) / 2
            votes = sum(
                leftness(*(self.motion.joints[joint].name for joint in twin)) for twin in zip(one, other, strict=True)
            )
            pair = Pair(
                branches[0],
                (one, other) if votes >= 0 else (other, one),
                abs(votes) >= 2,
                length,
                cost + 4 * (abs(votes) < 2),
            )
            if pair.cost < min(WORST, best[branches].cost if branches in best else WORST):
                best[branches] = pair
        return sorted(best.values(), key=lambda pair: pair.cost)

    def _shortlist(self, kind: Kind, start: int) -> list[tuple[float, Limb, float]]:
        path = self._path(start)
        found = _likeliest(
            kind, tuple(self._lengths[joint] for joint in path), tuple(self.motion.joints[joint].name for joint in path)
        )
        return [(cost, (path[root], path[bend], path[end]), length) for cost, (root, bend, end), length in found]

    def past_twist(self, arm: Limb) -> Limb:
        """Some rigs have a "wrist" halfway down the forearm, which only twists."""
        for child in self.motion.children[arm[2]]:
            is_far_hand = (
                role_of(self.motion.joints[child].name) == "hand" and self._lengths[child] > 0.4 * self._lengths[arm[2]]
            )
            if is_far_hand and self._distances(arm[1], child).min() > 0.9999 * (
                self._distances(*arm[1:]).max() + self._lengths[child]
            ):
                return arm[0], arm[1], child
        return arm

    def _distances(self, first: int, second: int) -> FloatArray:
        apart = self.motion.position(first)[self._sample] - self.motion.position(second)[self._sample]
        distances: FloatArray = np.sqrt((apart * apart).sum(axis=1))
        return distances

    def _looseness(self, limb: Limb) -> float:
        """A bone that spans a real joint is shorter than the way along it."""
        cost = 0.0
        for start, end in (limb[:2], limb[1:]):
            lineage = self.motion.lineage(end)
            if len(between := lineage[lineage.index(start) + 1 :]) > 1:
                cost += min(
                    _off(float(self._distances(start, end).mean()), sum(self._lengths[one] for one in between), 0.02), 9
                )
        return cost

    def _make_one_body(self, arms: Pair, legs: Pair) -> bool:
        above_arms, above_legs = (self.motion.lineage(pair.fork) for pair in (arms, legs))
        joints = [{joint for limb in pair.limbs for joint in limb} for pair in (arms, legs)]
        to_arms, to_legs = (
            {link for limb in pair.limbs for link in self.motion.lineage(limb[2])} for pair in (arms, legs)
        )
        is_apart = not joints[0] & to_legs and not joints[1] & to_arms
        is_proportionate = MIN_ARM_TO_LEG < arms.length / legs.length < MAX_ARM_TO_LEG
        return is_apart and is_proportionate and above_arms[0] == above_legs[0] and arms.fork not in above_legs[:-1]
