"""One run at a time for each output: `flock` on a disk, and a lease at a URL."""

import _thread
import fcntl
import os
import secrets
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location
from ...assets.foundation.retrying import retrying
from .locations import RemotePath

RENEWAL = 2.0  # seconds
RELEASE_TIMEOUT_SECONDS = 2.0
EXPIRY = 20.0  # a lease that is watched this long, and not renewed, was left by a killed run

_HOLDER = secrets.token_hex(8)
_dead_holders: set[bytes] = set()


def locked(lock: Location, output: Location) -> AbstractContextManager[None]:
    if isinstance(lock, RemotePath):
        return _leased(lock, output)
    assert isinstance(lock, Path)
    return _flocked(lock, output)


def _in_use(output: Location) -> InputError:
    return InputError(f"{output} is in use by another run.")


@contextmanager
def _flocked(path: Path, output: Location) -> Iterator[None]:
    def opened() -> IO[bytes]:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("ab")

    with retrying(output, opened) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # A holder removes the file as it leaves, and a lock on a removed file keeps nobody out.
            is_ours = os.path.samestat(os.fstat(file.fileno()), path.stat())
        except BlockingIOError, FileNotFoundError:
            is_ours = False
        if not is_ours:
            raise _in_use(output)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


@contextmanager
def _leased(lock: RemotePath, output: Location) -> Iterator[None]:
    """Leases are numbered files, and the highest holds. Each is made by a conditional write, so only one run can."""
    old = _leases(lock)
    if old and not _has_expired(old[max(old)]):
        raise _in_use(output)
    number = max(old, default=0) + 1
    own = lock.parent / f"{lock.name}-{number}"
    if not own.create(f"{_HOLDER} {secrets.token_hex(8)}".encode()):
        raise _in_use(output)
    released, lost = threading.Event(), threading.Event()

    def is_ours() -> bool:
        """A number comes round again once all who held it have left."""
        return max(_leases(lock), default=0) == number and own.read_bytes().startswith(_HOLDER.encode())

    def release() -> None:
        keeper.join()
        with suppress(OSError):
            if is_ours():
                own.unlink(missing_ok=True)

    def keep() -> None:
        for renewal in count():
            if released.wait(RENEWAL):
                return
            with suppress(OSError):  # the run itself finds out if the storage stays down
                if not is_ours():
                    lost.set()
                    # A job in a shell's background ignores SIGINT.
                    _thread.interrupt_main(
                        signal.SIGINT if callable(signal.getsignal(signal.SIGINT)) else signal.SIGTERM
                    )
                    return
                own.write_bytes(f"{_HOLDER} {renewal}".encode())

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        if not is_ours():
            raise _in_use(output)
        for lease in old.values():
            lease.unlink(missing_ok=True)
        yield
    except KeyboardInterrupt:
        if lost.is_set():
            raise InputError(f"{output} was taken over by another run while this one could not reach it.") from None
        raise
    finally:
        released.set()
        # Storage that is down must not hold up the exit; the lease then expires.
        releasing = threading.Thread(target=release, daemon=True)
        releasing.start()
        releasing.join(RELEASE_TIMEOUT_SECONDS)


def _leases(lock: RemotePath) -> dict[int, RemotePath]:
    found = {path.name.removeprefix(f"{lock.name}-"): path for path in lock.parent.glob(".*")}
    return {int(number): path for number, path in found.items() if number.isdecimal()}


def _has_expired(lease: RemotePath) -> bool:
    """By our own clock alone, since those of other machines may be wrong."""
    try:
        first = lease.read_bytes()
        holder, deadline = first.partition(b" ")[0], time.monotonic() + EXPIRY
        while holder not in _dead_holders and time.monotonic() < deadline:
            time.sleep(RENEWAL / 4)
            if lease.read_bytes() != first:
                return False
        _dead_holders.add(holder)
    except FileNotFoundError:
        pass
    return True
