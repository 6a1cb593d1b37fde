"""Finding out, before any work, whether the workers can reach what they are to read and write."""

import secrets
import socket
from pathlib import Path

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, file_digest, partial_name, write_text
from ...assets.foundation.work import MOST_LOSSES, Pool, WorkerLost


def check_input(pool: Pool, file: Location) -> None:
    """`file` stands for its folder."""
    loss_count = 0
    while not pool.is_local:
        try:
            list(pool.on_every_worker(_require_sight, file.absolute(), file_digest(file)))
        except WorkerLost as loss:
            loss_count += 1
            if loss_count == MOST_LOSSES:
                raise loss.for_good() from None
            pool.regroup()
        else:
            return


def check_output(pool: Pool, folder: Location) -> None:
    if not pool.is_local:
        # Fresh, since a node may have a folder of the same name on its own disk.
        probe = folder / partial_name("probe")
        write_text(probe, secrets.token_hex(16))
        try:
            check_input(pool, probe)
        finally:
            probe.unlink(missing_ok=True)


def require_folder(mark: Location) -> None:
    """On a worker, before it writes: one that joined late has not been asked yet, and would write to its own disk."""
    if isinstance(mark, Path):
        _require_sight(None, mark)


def _require_sight(_: object, file: Location, digest: str | None = None) -> None:
    try:
        if file_digest(file) == digest if digest else file.exists():
            return
        reason = "it has other files there"
    except OSError as error:
        reason = error.strerror or str(error)
    remedy = (
        "Use a URL such as s3://BUCKET/FOLDER, or a disk that every node mounts at the same path."
        if isinstance(file, Path)
        else "Every node needs its own credentials for that storage, and a route to it."
    )
    raise InputError(f"{file.parent} cannot be seen from node {socket.gethostname()} ({reason}). {remedy}")
