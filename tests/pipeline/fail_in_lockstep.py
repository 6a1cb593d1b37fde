"""Run as a script: two Ray Train workers, of which one dies in the first attempt and raises in the second."""

import os
import sys
from functools import partial
from pathlib import Path


def train_and_fail(attempt_directory, report, rank, worker_count):
    import torch

    attempt_count = len(list(attempt_directory.glob(f"{rank}-*")))
    (attempt_directory / f"{rank}-{attempt_count}").touch()
    torch.distributed.barrier()
    if rank == 1 and attempt_count == 0:
        os._exit(1)
    torch.distributed.all_reduce(torch.ones(1))
    return {}["missing key"] if rank == 1 else None


if __name__ == "__main__":
    from depthparts.pipeline.cluster.pool import open_pool

    from tests.pipeline import fail_in_lockstep  # workers cannot import __main__

    with open_pool(2, method="network") as pool:
        pool.in_lockstep(partial(fail_in_lockstep.train_and_fail, Path(sys.argv[1])), print, 2)
