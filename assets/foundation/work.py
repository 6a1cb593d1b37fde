"""What a stage is handed to do its work: a pool of workers, and somewhere to report progress."""

import math
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from typing import Any, Literal, TypeVar, get_args

from .errors import InputError

Device = Literal["cpu", "cuda"]
Result = TypeVar("Result")
Ticket = Any  # stands for a result that may still be in the making, on any machine
Advance = Callable[[float], None]  # told how much more of the work is done

MOST_LOSSES = 8  # in a row, with nothing finished in between
MAX_GPU_PRODUCERS = 24  # workers that prepare input for one GPU; each has up to two results in flight


def check_device(device: str) -> None:
    if device not in get_args(Device):
        raise InputError(f'the device must be "cpu" or "cuda", not {device!r}.')


def unobserved(amount: float) -> None:
    """Progress that nobody watches."""


class WorkerLost(Exception):
    """A worker died, and its resident and results with it."""

    def for_good(self) -> ChildProcessError:
        return ChildProcessError(
            f"workers died {MOST_LOSSES} times in a row at the same work ({self}). If memory ran out, lower "
            "--workers, forest.memory_mb or network.batch. Run the same command again to resume."
        )


class Pool(ABC):
    """Workers that each keep one object, their resident, between calls. They are numbered from 0 to `size`."""

    device: Device  # what they train on
    is_local = True  # whether they are sure to see the caller's files

    @property
    @abstractmethod
    def seats(self) -> Sequence[int]:
        """Each worker's lasting number, which passes to whoever replaces it."""

    @property
    def size(self) -> int:
        return len(self.seats)

    @property
    def capacity(self) -> int:
        """How many seats there are, empty ones included."""
        return self.size

    @property
    def spare_memory(self) -> float:
        """Bytes that each worker can use without crowding its machine."""
        return math.inf

    def narrowed(self, most: int) -> Pool:
        """At most so many of the same workers, and only one of those that share a GPU."""
        return self

    def regroup(self) -> None:  # noqa: B027
        """Go on after `WorkerLost`, with the workers that are left and any new ones, which get a fresh resident."""

    @abstractmethod
    def install(self, build: Callable[..., object] | None, *arguments: Any) -> None:
        """Make `build(*arguments)` the resident of every worker; `None` only lets the old ones go."""

    def share(self, value: object) -> None:
        """Make a copy of `value` the resident of every worker."""
        # Arrays that arrive from another process are read-only, which kernels would be compiled again for.
        self.install(deepcopy, value)

    def put(self, value: object) -> Ticket:
        """A ticket for `value`, which then travels once to each machine however many calls take it."""
        return value

    @abstractmethod
    def submit(self, worker: int, method: Callable[..., Any], *arguments: Any, results: int = 1) -> list[Ticket]:
        """Start `method(resident, *arguments)`. With several `results`, each item it returns gets a ticket.

        Tickets among the arguments arrive as their values, without passing through the caller.
        """

    @abstractmethod
    def fetch(self, ticket: Ticket) -> Any:
        """Wait for a result. May raise `WorkerLost`."""

    def on_every_worker(self, method: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
        shared = list(map(self.put, arguments))
        tickets = [self.submit(worker, method, *shared)[0] for worker in range(self.size)]
        return map(self.fetch, tickets)

    def fetch_ahead(self, tickets: Iterable[Ticket], max_pending: int) -> Iterator[Any]:
        """Yield the results of `tickets` in order. It is read lazily, so at most `max_pending` calls are in flight."""
        pending = deque[Ticket]()
        for ticket in tickets:
            pending.append(ticket)
            if len(pending) == max_pending:
                yield self.fetch(pending.popleft())
        while pending:
            yield self.fetch(pending.popleft())

    def in_lockstep(self, function: Callable[..., Result], report: Callable[[Any], None], most: int) -> Result:
        """Run `function(report, rank, workers)` on at most so many at once, in a torch process group.

        The result is the first's. After a loss they all start again, so `function` must keep its own checkpoint.
        """
        return function(report, 0, 1)

    @abstractmethod
    def map(self, method: Callable[[Any, Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        """`method(resident, item)` for each item, in the items' order. Those of a lost worker go to another."""


def retry_on_worker_loss[Result](
    pool: Pool, action: Callable[[], Result], get_progress: Callable[[], int] = lambda: 0
) -> Result:
    """Call `action` until it ends without `WorkerLost`. It gives up after MOST_LOSSES at one `get_progress()`."""
    loss_counts = Counter[int]()
    while True:
        try:
            return action()
        except WorkerLost as loss:
            loss_counts[progress := get_progress()] += 1
            if loss_counts[progress] == MOST_LOSSES:
                raise loss.for_good() from None
        pool.regroup()


class InProcessPool(Pool):
    """Runs everything in the calling process, one worker after another."""

    def __init__(self, size: int = 1, device: Device = "cpu") -> None:
        self.device = device
        self._residents: list[object] = [None] * size

    @property
    def seats(self) -> Sequence[int]:
        return range(len(self._residents))

    def install(self, build: Callable[..., object] | None, *arguments: Any) -> None:
        self._residents = [build(*arguments) if build else None for _ in range(self.size)]

    def submit(self, worker: int, method: Callable[..., Any], *arguments: Any, results: int = 1) -> list[Ticket]:
        value = method(self._residents[worker], *arguments)
        return [value] if results == 1 else list(value)

    def fetch(self, ticket: Ticket) -> Any:
        return ticket

    def map(self, method: Callable[[Any, Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        return (method(self._residents[0], item) for item in items)
