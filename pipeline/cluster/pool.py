"""A pool of Ray actors that goes on when some are lost."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, Any

from ...assets.foundation.errors import InputError
from ...assets.foundation.work import Device, InProcessPool, Pool, Result, Ticket, WorkerLost
from .ray_setup import joined_ray, local_ray

if TYPE_CHECKING:
    from .crew import Crew, Member

CALLS_IN_FLIGHT = 2  # a worker, so that none waits for the driver
IN_A_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"  # `ray job submit` sets it


@contextmanager
def open_pool(
    workers: int | None = None,
    address: str | None = None,
    device: Device = "cpu",
    is_small: bool = False,
    method: str = "forest",
) -> Iterator[Pool]:
    """`workers` defaults to one a core, or to 0 for work so small that it ends before Ray would have started.

    0 works in this process. Ray is not started until it is needed.
    """
    if workers is None and is_small and not address:
        workers = 0
    if workers != 0 and IN_A_JOB in os.environ:
        address = address or "auto"
    gpus = _gpu_count(method) if device == "cuda" and not address else 0
    if workers == 0:
        if address:
            raise InputError("--workers 0 runs in this process, so it cannot use --address.")
        yield InProcessPool(device=device)
        return
    with ExitStack() as stack:

        @cache
        def crew() -> Crew:
            stack.enter_context(joined_ray(address) if address else local_ray(workers, gpus))
            from .crew import Crew

            return Crew(workers, not address, device)

        yield RayPool(crew, not address, device)


def _gpu_count(method: str) -> int:
    """Return the number of GPUs, or raise if a library that `method` needs cannot use them."""
    if method != "network":
        from ...assets.foundation import gpu

        gpu.gpu_count()
    from ...infer import devices

    return devices.gpu_count()


class RayPool(Pool):
    def __init__(self, crew: Callable[[], Crew], is_local: bool, device: Device, most: int | None = None) -> None:
        self._crew, self.is_local, self.device, self._most = crew, is_local, device, most
        self._gathered: list[Member] = []

    @property
    def _ray(self) -> Any:
        self._crew()
        return import_module("ray")

    @property
    def _members(self) -> list[Member]:
        if not self._gathered:
            self._gathered = self._crew().gather()
            if self._most and self.device == "cuda":
                self._gathered = list({member.gpu: member for member in self._gathered}.values())
            self._gathered = self._gathered[: self._most]
        return self._gathered

    @property
    def seats(self) -> Sequence[int]:
        return [member.seat for member in self._members]

    @property
    def size(self) -> int:
        return len(self._members)

    @property
    def capacity(self) -> int:
        return self._crew().capacity

    @property
    def spare_memory(self) -> float:
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        return float(min(node["object_store_memory"] / min(node["CPU"], self.size) for node in nodes))

    def narrowed(self, most: int) -> Pool:
        return RayPool(self._crew, self.is_local, self.device, most)

    def regroup(self) -> None:
        self._crew().call_the_roll()
        self._gathered = []

    def install(self, build: Callable[..., object] | None, *arguments: Any) -> None:
        self._crew().install(build, *arguments)
        self._gathered = []

    def put(self, value: object) -> Ticket:
        return self._ray.put(value)

    def submit(self, worker: int, method: Callable[..., Any], *arguments: Any, results: int = 1) -> list[Ticket]:
        member = self._members[worker]
        member.losses = 0  # here it is for the caller to count them
        tickets = member.actor.call.options(num_returns=results).remote(method, *arguments)
        return [tickets] if results == 1 else list(tickets)

    def fetch(self, ticket: Ticket) -> Any:
        from .crew import result_of

        return result_of(ticket)

    def in_lockstep(self, function: Callable[..., Result], report: Callable[[Any], None], most: int) -> Result:
        crew = self._crew()
        from .lockstep import run_in_lockstep

        result: Result = run_in_lockstep(function, report, *crew.make_way(most), self.device, crew.home)
        crew.rehire()
        self._gathered = []
        return result

    def map(self, method: Callable[[Any, Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        crew, waiting = self._crew(), enumerate(items)
        returned: list[tuple[int, Any]] = []  # by lost workers
        running: dict[Ticket, tuple[Member, tuple[int, Any]]] = {}
        loads: dict[Member, int] = {}
        finished: dict[int, Result] = {}
        next_position = 0
        while True:
            ready = [member for member in crew.members if not member.awaited] or crew.gather()
            for load in range(CALLS_IN_FLIGHT):
                for member in (member for member in ready if loads.get(member, 0) == load):
                    for job in [returned.pop()] if returned else islice(waiting, 1):
                        running[member.actor.call.remote(method, job[1])] = member, job
                        loads[member] = load + 1
            while next_position in finished:
                yield finished.pop(next_position)
                next_position += 1
            if not running:
                self._gathered = []
                return
            awaited = crew.awaited()
            tickets = [*awaited, *running]
            self._ray.wait(tickets)
            for ticket in self._ray.wait(tickets, num_returns=len(tickets), timeout=0)[0]:
                if ticket in awaited:
                    crew.attend_to(awaited[ticket])
                elif ticket in running:
                    member, (position, _) = running[ticket]
                    try:
                        # At once, since a result is lost with the node that holds it.
                        finished[position] = self.fetch(ticket)
                    except WorkerLost as loss:
                        lost = [other for other, (owner, _) in running.items() if owner is member]
                        returned += [running.pop(other)[1] for other in reversed(lost)]
                        crew.replace(member, loss)
                    else:
                        del running[ticket]
                        member.losses, loads[member] = 0, loads[member] - 1
