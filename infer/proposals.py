"""Joint proposals: the modes of each part's pixels, found by mean shift and pushed back into the body."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..assets.foundation.arrays import FloatArray
from ..assets.foundation.jit import formula, kernel, summing_kernel
from ..assets.parts import JOINT_PARTS
from ..assets.rotations import row3
from ..assets.skeleton import JOINT_NAMES

MODES = 4  # a joint, at most
MOST_STEPS = 12
SETTLED = 0.002  # metres
EVIDENCE = 4  # what is known of a mode: 1, and the logs of its density, its share of the part, and its mean chance


@dataclass(frozen=True)
class ProposalParameters:
    """One row a joint."""

    bandwidth: FloatArray  # (joints,), metres
    threshold: FloatArray  # (joints,), the least chance at which a pixel takes part
    push_back: FloatArray  # (joints,), metres from the surface to the joint, along the line of sight
    calibration: FloatArray  # (joints, EVIDENCE), from a mode's evidence to the log odds that it is right

    @classmethod
    def untuned(cls) -> ProposalParameters:
        """The paper's means, with modes ranked by density."""
        count = len(JOINT_NAMES)
        return cls(
            np.full(count, 0.065), np.full(count, 0.14), np.full(count, 0.039), np.tile([6.0, 1, 0, 0], (count, 1))
        )

    def propose(self, evidence: Evidence) -> FloatArray:
        """(joints, MODES, 4)."""
        return evidence.modes(self.bandwidth, self.threshold).proposals(self.push_back, self.calibration)


@dataclass(frozen=True)
class Modes:
    """A row for each joint of a frame, or for one joint in many frames. Modes that it lacks are NaN."""

    surface: FloatArray  # (rows, MODES, 3)
    evidence: FloatArray  # (rows, MODES, EVIDENCE)

    def proposals(self, push_back: FloatArray, calibration: FloatArray) -> FloatArray:
        """(rows, MODES, 4): x, y, z and confidence, the most confident first. Each row has its parameters."""
        return _ranked(self.surface, self.evidence, push_back, calibration)


class Evidence(Protocol):
    def modes(self, bandwidth: FloatArray, threshold: FloatArray) -> Modes:
        """(joints, MODES, ...), given a bandwidth and a threshold for each joint."""


@kernel
def _ranked(surface: FloatArray, evidence: FloatArray, push_back: FloatArray, calibration: FloatArray) -> FloatArray:
    proposals, odds = np.full((len(surface), MODES, 4), np.nan), np.empty(MODES)
    for row in range(len(surface)):
        for mode in range(MODES):
            odds[mode] = 0
            for kind in range(EVIDENCE):
                odds[mode] += evidence[row, mode, kind] * calibration[row, kind]
        for mode in range(MODES):
            if np.isfinite(odds[mode]):
                rank, (x, y, z) = 0, row3(surface[row], mode)
                for other in range(MODES):
                    rank += odds[other] > odds[mode] or (odds[other] == odds[mode] and other < mode)
                scale = 1 + push_back[row] / np.sqrt(x * x + y * y + z * z)
                proposals[row, rank] = scale * x, scale * y, scale * z, 0.5 + 0.5 * np.tanh(0.5 * odds[mode])
    return proposals


@kernel
def part_modes(
    points: FloatArray, areas: FloatArray, chances: FloatArray, bandwidths: FloatArray, thresholds: FloatArray
) -> tuple[FloatArray, FloatArray]:
    surface = np.full((len(JOINT_PARTS), MODES, 3), np.nan)
    evidence = np.full((len(JOINT_PARTS), MODES, EVIDENCE), np.nan)
    samples = np.empty((5, len(points)), np.float32)  # x, y, z, weight and chance
    over_joint = np.empty(len(points), np.float32)
    for joint in range(len(JOINT_PARTS)):
        over_joint[:] = 0
        for label in range(len(chances)):
            if JOINT_PARTS[joint, label]:
                for point in range(len(points)):
                    over_joint[point] += chances[label, point]
        count = 0
        for point in range(len(points)):
            chance = over_joint[point]
            if chance > thresholds[joint]:
                samples[0, count], samples[1, count], samples[2, count] = (
                    points[point, 0],
                    points[point, 1],
                    points[point, 2],
                )
                samples[3, count], samples[4, count] = chance * areas[point], chance
                count += 1
        climb(samples, count, bandwidths[joint], surface[joint], evidence[joint])
    return surface, evidence


@kernel
def climb(samples: FloatArray, count: int, bandwidth: float, surface: FloatArray, evidence: FloatArray) -> None:
    """Fill `surface` and `evidence` with modes of the first `count` samples (5, N): x, y, z, weight and chance."""
    found, mass, unclaimed = 0, samples[3, :count].sum(), samples[4, :count].copy()
    for _ in range(len(surface) * 3 // 2 if count else 0):
        # Start from the likeliest point that is not near an earlier start or mode.
        seed = int(np.argmax(unclaimed))
        if found == len(surface) or unclaimed[seed] == 0:
            break
        x, y, z, density, purity = _mean_shift(samples, count, seed, bandwidth)
        _claim(samples, unclaimed, samples[0, seed], samples[1, seed], samples[2, seed], bandwidth)
        _claim(samples, unclaimed, np.float32(x), np.float32(y), np.float32(z), bandwidth)
        is_new = True
        for mode in range(found):
            gap = (surface[mode, 0] - x) ** 2 + (surface[mode, 1] - y) ** 2 + (surface[mode, 2] - z) ** 2
            is_new &= gap > bandwidth**2
        if is_new:
            surface[found] = x, y, z
            evidence[found] = 1.0, np.log(density), np.log(density / mass), np.log(purity)
            found += 1


@formula
def _claim(samples: Any, unclaimed: Any, x: Any, y: Any, z: Any, bandwidth: Any) -> None:
    for sample in range(len(unclaimed)):
        a, b, c = samples[0, sample] - x, samples[1, sample] - y, samples[2, sample] - z
        unclaimed[sample] *= np.float32(a * a + b * b + c * c >= np.float32(2 * bandwidth**2))


@summing_kernel
def _mean_shift(
    samples: FloatArray, count: int, seed: int, bandwidth: float
) -> tuple[float, float, float, float, float]:
    """The mode that a sample climbs to, the density there, and the mean chance of the samples about it."""
    x, y, z = samples[0, seed], samples[1, seed], samples[2, seed]
    sharpness = np.float32(0.125 / bandwidth**2)
    density = purity = np.float32(0)
    for _ in range(MOST_STEPS):
        density = purity = dx = dy = dz = np.float32(0)
        for sample in range(count):
            a, b, c = samples[0, sample] - x, samples[1, sample] - y, samples[2, sample] - z
            # To the eighth power, this is close to exp(-distance^2 / bandwidth^2).
            near = max(np.float32(1) - (a * a + b * b + c * c) * sharpness, np.float32(0))
            near *= near
            near *= near
            weight = samples[3, sample] * near * near
            density, purity = density + weight, purity + weight * samples[4, sample]
            dx, dy, dz = dx + weight * a, dy + weight * b, dz + weight * c
        x, y, z = x + dx / density, y + dy / density, z + dz / density
        if dx * dx + dy * dy + dz * dz < (SETTLED * density) ** 2:
            break
    return np.float64(x), np.float64(y), np.float64(z), np.float64(density), np.float64(purity / density)
