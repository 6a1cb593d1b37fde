"""Exact selection of 100,000 poses from about 500,000, beside compiled brute force."""

import numba
import numpy as np
from depthparts.assets.foundation.work import InProcessPool
from depthparts.mocap.captures import read_captures
from depthparts.mocap.generated import generate_poses
from depthparts.mocap.readers import find_motion_files
from depthparts.mocap.selection import select_furthest

from .inputs import CpuTimer, data_folder

PICKS, TIMED_PICKS, SUBSET = 100_000, 200, 20_000
BLOCK = 256


@numba.njit
def brute_force(blocks, count, zero):
    """`blocks` is (blocks, joints, 3, BLOCK), so the inner loop is vectorised; `zero` sets the precision."""
    nearest = np.full((len(blocks), BLOCK), zero + np.float32(np.inf))
    largest = np.full(BLOCK, zero)
    picks = np.zeros(count, np.int64)
    for taken in range(1, count):
        pick = blocks[picks[taken - 1] // BLOCK, :, :, picks[taken - 1] % BLOCK] + zero
        for block in range(len(blocks)):
            largest[:] = 0
            for joint in range(len(pick)):
                x, y, z = pick[joint]
                xs, ys, zs = blocks[block, joint, 0], blocks[block, joint, 1], blocks[block, joint, 2]
                for slot in range(BLOCK):
                    largest[slot] = max(largest[slot], (xs[slot] - x) ** 2 + (ys[slot] - y) ** 2 + (zs[slot] - z) ** 2)
            for slot in range(BLOCK):
                nearest[block, slot] = min(nearest[block, slot], largest[slot])
        picks[taken] = np.argmax(nearest)
    return picks


def in_blocks(joints):
    padded = np.concatenate([joints, np.repeat(joints[:1], -len(joints) % BLOCK, axis=0)])
    return np.ascontiguousarray(padded.reshape(-1, BLOCK, *joints.shape[1:]).transpose(0, 2, 3, 1))


def main() -> None:
    if data := data_folder():
        with CpuTimer() as reading:
            clips = read_captures(find_motion_files([data / "cmu"]), InProcessPool()).captures
        joints = np.concatenate([clip.poses.joints for clip in clips])
        print(f"reading and retargeting {len(clips)} clips: {reading.seconds:.1f} CPU-s")
    else:
        print("DATA is not set, so these are generated poses, which lie further apart than frames of mocap")
        joints = generate_poses(500_000, 0).joints

    subset = joints[:: len(joints) // SUBSET]
    same = np.array_equal(select_furthest(subset, SUBSET // 4).picks, brute_force(in_blocks(subset), SUBSET // 4, 0.0))
    print(f"{SUBSET // 4:,} picks from a subset of {len(subset):,} are those of brute force: {same}")

    with CpuTimer() as ours:
        distances = select_furthest(joints, PICKS).distances
    blocks = in_blocks(joints)
    brute_force(blocks, 2, np.float32(0))
    with CpuTimer() as rival:
        brute_force(blocks, TIMED_PICKS + 1, np.float32(0))
    scaled = rival.seconds * PICKS / TIMED_PICKS
    print(
        f"{len(distances):,} of {len(joints):,}: {(distances >= 0.05).sum():,} are 5 cm apart, "
        f"the last {100 * distances[-1]:.2f} cm"
    )
    print(
        f"selection {ours.seconds:.1f} CPU-s; brute force {scaled:.0f} (from {TIMED_PICKS} picks): "
        f"{scaled / ours.seconds:.0f}x"
    )
    if not same:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
