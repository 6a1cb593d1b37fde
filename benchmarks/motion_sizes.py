"""The motion commands on one clip, on 10,000 short ones, and on one of 200,000 frames; and selection from 2 million."""

import tempfile
from pathlib import Path

import numpy as np
from depthparts.infer.tracking.bvh import bvh_text
from depthparts.mocap.generated import generate_poses
from depthparts.mocap.selection import select_furthest

from .datasets import measured
from .inputs import CpuTimer

FRAMES, BETWEEN, CLIPS, SELECTED_FROM = 200_000, 40, 10_000, 2_000_000


def gliding(frames: int) -> np.ndarray:
    """Joints that move from each generated pose to the next."""
    poses = generate_poses(frames // BETWEEN + 1, 7).joints
    shares = np.linspace(0, 1, BETWEEN, endpoint=False, dtype=np.float32)[:, None, None]
    return (poses[:-1, None] * (1 - shares) + poses[1:, None] * shares).reshape(frames, -1, 3)


def write_clips(folder: Path) -> dict[str, Path]:
    joints = gliding(FRAMES)
    joints[..., 1] -= joints[..., 1].min(axis=1, keepdims=True)
    hierarchy, motion = bvh_text(joints, 30).split(f"Frames: {FRAMES}\n")
    interval, *rows = motion.splitlines(keepends=True)

    def write(path: Path, own: list[str]) -> Path:
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join([hierarchy, f"Frames: {len(own)}\n", interval, *own]))
        return path

    length = FRAMES // CLIPS
    for clip in range(CLIPS):
        write(folder / f"short/{clip}.bvh", rows[clip * length : (clip + 1) * length])
    return {
        "one clip of 300 frames": write(folder / "small.bvh", rows[:300]),
        f"one of {FRAMES:,}": write(folder / "long.bvh", rows),
        f"{CLIPS:,} of {length}": folder / "short",
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        inputs, out = write_clips(Path(name)), Path(name, "poses.npz")
        measured("poses", Path(name, "small.bvh"), "--out", out)  # compiles
        for title, path in inputs.items():
            for command in (["mocap", "inspect", path], ["poses", path, "--out", out, "--count=100000", "--overwrite"]):
                print("{}, {}: {:.1f} s, {:.0f} MB".format(title, command[0], *measured(*command)), flush=True)
    joints = gliding(SELECTED_FROM)
    with CpuTimer() as timer:
        select_furthest(joints, 100_000)
    print(f"selecting 100,000 of {len(joints):,}: {timer.seconds:.0f} CPU-s")


if __name__ == "__main__":
    main()
