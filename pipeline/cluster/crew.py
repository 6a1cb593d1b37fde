"""Keeping a number of Ray actors alive, each with the current resident."""

import logging
import os
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ray

from ...assets.foundation.errors import InputError
from ...assets.foundation.sources import source_digest
from ...assets.foundation.work import MOST_LOSSES, Device, Ticket, WorkerLost

GRACE = 15  # seconds that the others wait for a new worker; a later one joins when it can
LONGEST_WAIT = 1800  # for a cluster that has no room at all

log = logging.getLogger(__name__)


class _Worker:
    def __init__(self, home: str | None) -> None:
        if home:  # the user's cache and credentials are there, not in Ray's private home
            os.environ["HOME"] = home
        self.resident: object = None

    def arrive(self) -> tuple[str, str, str]:
        gpu = f"{ray.get_runtime_context().get_node_id()} {os.environ.get('CUDA_VISIBLE_DEVICES')}"
        return socket.gethostname(), gpu, source_digest("pipeline")

    def install(self, build: Callable[..., object] | None, *arguments: Any) -> None:
        self.resident = None
        self.resident = build(*arguments) if build else None

    def call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return method(self.resident, *arguments)


def _answer(_: object) -> None:
    """A sign of life."""


@dataclass(eq=False)
class Member:
    seat: int
    actor: Any
    awaited: Ticket | None  # what it must finish before it is given work
    losses: int  # of this seat, since it last finished any work
    hired: float = field(default_factory=time.monotonic)
    node: str = ""  # empty until it has arrived
    gpu: str = ""


def result_of(ticket: Ticket) -> Any:
    try:
        return ray.get(ticket)
    except ray.exceptions.RayError as error:
        cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
        if "ModuleNotFoundError" in str(error):
            missing = str(error).strip().rpartition("\n")[2]
            raise InputError(f"a node lacks a package ({missing}). Install depthparts alike on all.") from None
        if isinstance(cause, ray.exceptions.RayError | MemoryError):
            raise WorkerLost(str(cause).partition("\n")[0].rstrip(".") or "out of memory") from None
        if isinstance(cause, InputError | OSError):
            raise cause from None
        raise


class Crew:
    """One actor a core, sharing out any GPUs."""

    def __init__(self, wanted: int | None, is_local: bool, device: Device) -> None:
        self.home, self._device = str(Path.home()) if is_local else None, device
        self._digest = source_digest("pipeline")
        self._installation: tuple[Any, ...] = (None,)
        if device == "cuda" and wanted and not is_local and not self._cores():
            self._wait_for_gpu_node()
        cores = self._cores()
        if not cores and (not wanted or device == "cuda"):
            raise InputError(
                f"the cluster has no cores{' with GPUs' * (device == 'cuda')} for workers. "
                "If it grows on demand, say how many to ask for with --workers."
            )
        self.capacity = wanted or cores
        if cores < self.capacity:
            log.warning("the cluster has cores for %d of the %d workers. The rest join if it grows.", cores, wanted)
        needs = {"num_cpus": 1.0} | (
            {"num_gpus": self._gpu_share(min(self.capacity, cores))} if device == "cuda" else {}
        )
        self._worker: Any = ray.remote(**needs)(_Worker)  # type: ignore[call-overload]
        self.rehire()

    def _wait_for_gpu_node(self) -> None:
        """A pending actor makes the autoscaler add a GPU node, whose resources then decide the workers' GPU share."""
        self._worker = ray.remote(num_cpus=1, num_gpus=1)(_Worker)
        self.members = [self._hire(0, 0)]
        self.gather()
        ray.kill(self.members[0].actor)

    def _nodes(self) -> list[dict[str, float]]:
        """The resources of those that workers can run on."""
        alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        return [node for node in alive if self._device == "cpu" or node.get("GPU")]

    def _cores(self) -> int:
        return int(sum(node.get("CPU", 0) for node in self._nodes()))

    def _gpu_share(self, workers: int) -> float:
        """As few workers on one GPU as will seat them all."""
        nodes = self._nodes()
        crowd = next(
            count
            for count in range(1, workers + 1)
            if sum(min(count * node["GPU"], node.get("CPU", 0)) for node in nodes) >= workers
        )
        return 10_000 // crowd / 10_000  # Ray counts in these steps

    def _hire(self, seat: int, losses: int) -> Member:
        actor = self._worker.remote(self.home)
        return Member(seat, actor, actor.arrive.remote(), losses)

    def replace(self, member: Member, loss: WorkerLost) -> None:
        if member.losses + 1 >= MOST_LOSSES:
            raise loss.for_good()
        log.warning("a worker%s was lost. Its work goes to another.", member.node and f" on {member.node}")
        ray.kill(member.actor)
        self.members[member.seat] = self._hire(member.seat, member.losses + 1)

    def make_way(self, most: int) -> tuple[int, int]:
        """Let all go, until `rehire`. Returns how many larger workers fit in their place, and the cores of each."""
        for member in self.members:
            ray.kill(member.actor)
        nodes, cores = self._nodes(), max(min(self.capacity, self._cores()), 1)
        room = int(sum(min(node["GPU"], node.get("CPU", 0)) for node in nodes)) if self._device == "cuda" else cores
        workers = max(count for count in range(1, min(most, max(room, 1), cores) + 1) if most % count == 0)
        fitting = (
            each
            for each in range(cores // workers, 1, -1)
            if sum(node.get("CPU", 0) // each for node in nodes) >= workers
        )
        return workers, next(fitting, 1)

    def rehire(self) -> None:
        self.members = [self._hire(seat, 0) for seat in range(self.capacity)]

    def install(self, build: Callable[..., object] | None, *arguments: Any) -> None:
        self._installation = (build, *map(ray.put, arguments))
        for member in self.members:
            if member.node:
                member.awaited = member.actor.install.remote(*self._installation)

    def call_the_roll(self) -> None:
        for member in self.members:
            member.awaited = member.awaited or member.actor.call.remote(_answer)

    def awaited(self) -> dict[Ticket, Member]:
        return {member.awaited: member for member in self.members if member.awaited}

    def attend_to(self, member: Member) -> None:
        """Take the next step with one whose awaited call has ended."""
        try:
            reply = result_of(member.awaited)
        except WorkerLost as loss:
            self.replace(member, loss)
            return
        member.awaited = None
        if not member.node:
            member.node, member.gpu, digest = reply
            if digest != self._digest and not self.home:
                raise InputError(f"node {member.node} has another version of depthparts. Install the same on all.")
            member.awaited = member.actor.install.remote(*self._installation)

    def gather(self) -> list[Member]:
        """Those that are ready, once no other is worth waiting for."""
        started, has_told = time.monotonic(), False
        resource = "GPU" if self._device == "cuda" else "core"
        while awaited := self.awaited():
            for ticket in ray.wait(list(awaited), num_returns=len(awaited), timeout=0.5)[0]:
                self.attend_to(awaited[ticket])
            arrived, now = [member for member in self.members if member.node], time.monotonic()
            if not arrived and now - started > GRACE and not has_told:
                log.info("Waiting for the cluster to have a free %s", resource)
                has_told = True
            if not arrived and now - started > LONGEST_WAIT:
                raise ChildProcessError(
                    f"the cluster had no free {resource} for {LONGEST_WAIT // 60} minutes. "
                    "Run the same command to resume."
                )
            if arrived and not any(member.awaited for member in arrived):
                is_coming = any(now - member.hired < GRACE for member in self.members if not member.node)
                if not is_coming or self._cores() <= len(arrived):
                    break
        return [member for member in self.members if not member.awaited]
