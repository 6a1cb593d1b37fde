"""Reading and retargeting all of `cmu/`; and its BVH files alone, beside pybvh only parsing them."""

import warnings

import pybvh
from depthparts.assets.foundation.work import InProcessPool
from depthparts.mocap.captures import read_captures
from depthparts.mocap.readers import find_motion_files

from .inputs import CpuTimer, data_folder


def main() -> None:
    if not (data := data_folder()):
        raise SystemExit("Set DATA to a folder that holds cmu/")
    paths = find_motion_files([data / "cmu"])
    groups = {suffix: [path for path in paths if path.suffix == suffix] for suffix in (".bvh", ".amc")}
    seconds = {}
    for suffix, own in groups.items():
        read_captures(own[:1], InProcessPool())  # loads the kernels
        with CpuTimer() as timer:
            read_captures(own, InProcessPool())
        seconds[suffix] = timer.seconds
    with warnings.catch_warnings(action="ignore"), CpuTimer() as rival:
        for path in groups[".bvh"]:
            pybvh.read_bvh_file(path)
    print(f"reading and retargeting {len(paths)} files: {sum(seconds.values()):.1f} CPU-seconds")
    ours = seconds[".bvh"]
    print(f"its {len(groups['.bvh'])} BVH files: {ours:.1f} s")
    print(f"pybvh only parses those in {rival.seconds:.1f} s: {rival.seconds / ours:.2f}x")


if __name__ == "__main__":
    main()
