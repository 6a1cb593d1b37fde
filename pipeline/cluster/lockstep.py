"""Ray Train: workers that run one function together, in a torch process group."""

import os
import pickle
import secrets
import socket
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil
import ray

from ...assets.foundation.errors import InputError, missing_extra
from ...assets.foundation.work import MOST_LOSSES, Device, WorkerLost

try:
    import ray.train
    from ray.train.collective import broadcast_from_rank_zero
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
    from ray.util.queue import Queue
except ImportError:
    raise missing_extra("training a network on workers", "nets") from None

# Or glibc gives each large tensor back to the system, and every step faults its pages in again.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 30), "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}


def run_in_lockstep(
    function: Callable[..., Any],
    report: Callable[[Any], None],
    workers: int,
    cores: int,
    device: Device,
    home: str | None,
) -> Any:
    """What worker 0's `function(report, rank, workers)` returns. If one is lost, all start again."""
    post = Queue(actor_options={"num_cpus": 0})
    # On a node, since Ray Train cannot start from a ray:// client, and would take Ctrl-C for itself.
    training = ray.remote(num_cpus=0, max_retries=0)(_fit).remote(
        pickle.dumps(function), post, workers, cores, device, home
    )
    result, is_over = None, False
    while not is_over:
        is_over = bool(ray.wait([training], timeout=1)[0])
        for kind, value in post.get_nowait_batch(post.size()):
            if kind == "error":
                raise value
            if kind == "report":
                report(value)
            else:
                result = value
    if failure := ray.get(training):
        raise WorkerLost(failure).for_good()
    return result


def _fit(job: bytes, post: Any, workers: int, cores: int, device: Device, home: str | None) -> str | None:
    """Why it failed, if it did."""
    with tempfile.TemporaryDirectory(
        dir=Path.home() if home else None
    ) as scratch:  # a private instance clears its home
        trainer = DataParallelTrainer(
            lambda: _work(job, post, cores, device, home, scratch),
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers, use_gpu=device == "cuda", resources_per_worker={"CPU": cores}
            ),
            run_config=ray.train.RunConfig(  # type: ignore[call-arg]  # its types are of the older API
                name="network",
                storage_path=scratch,
                failure_config=ray.train.FailureConfig(max_failures=MOST_LOSSES - 1),
                worker_runtime_env={"env_vars": KEEP_MEMORY},
            ),
        )
        try:
            trainer.fit()
        except ray.train.TrainingFailedError as error:
            return str(error).strip().rpartition("\n")[2]
    return None


def _work(job: bytes, post: Any, cores: int, device: Device, home: str | None, scratch: str) -> None:
    import torch

    if home:  # before the job's modules look for their cache
        os.environ["HOME"] = home
    context = ray.train.get_context()
    rank, workers = context.get_world_rank(), context.get_world_size()
    torch.set_num_threads(cores)
    if workers > 1:
        _join(rank, workers, device, scratch if home else None)
    try:
        result = pickle.loads(job)(lambda value: post.put(("report", value)), rank, workers)
    except (InputError, OSError) as error:  # starting again would not mend it
        post.put(("error", error))
    except Exception as error:
        if _is_worker_loss(error):
            raise  # Ray Train restarts the group
        # As text, because a traceback cannot be pickled, and neither can some exceptions.
        post.put(("error", RuntimeError(f"training failed on worker {rank}:\n{traceback.format_exc()}")))
    else:
        if rank == 0:
            post.put(("result", result))


def _is_worker_loss(error: Exception) -> bool:
    """Whether `error` comes from a lost peer or node, or from exhausted memory, and not from the function itself."""
    from torch.distributed import DistError

    # Gloo reports a closed connection as a plain RuntimeError that quotes its source file.
    is_gloo_error = isinstance(error, RuntimeError) and "gloo/transport" in str(error)
    return is_gloo_error or isinstance(error, DistError | ray.exceptions.RayError | MemoryError)


def _join(rank: int, workers: int, device: Device, shared: str | None) -> None:
    """Ray Train's own meeting listens on every interface. Ours is in a `shared` folder, or at the node's address."""
    from torch import distributed

    address = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
    for name, own in psutil.net_if_addrs().items():
        if any(one.address == address for one in own):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", name)
            os.environ.setdefault("NCCL_SOCKET_IFNAME", name)
    if shared:  # a TCP store would ask a name server about loopback
        store = distributed.FileStore(f"{shared}/{broadcast_from_rank_zero(secrets.token_hex())}", workers)
    else:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listener = socket.create_server((address, 0), family=family) if rank == 0 else None
        host, port = broadcast_from_rank_zero(listener and listener.getsockname()[:2])
        store = distributed.TCPStore(host, port, workers, rank == 0, master_listen_fd=listener and listener.detach())
    distributed.init_process_group("nccl" if device == "cuda" else "gloo", store=store, rank=rank, world_size=workers)
