"""Riding out a full disk, or storage that is down for a while."""

import errno
import logging
import time
from collections.abc import Callable

PATIENCE = 30.0  # seconds
LONGEST_PAUSE = 4.0
LASTING = (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError)
LASTING_CODES = (errno.EROFS, errno.ENAMETOOLONG)

log = logging.getLogger(__name__)


class StorageError(OSError):
    """Storage went on failing. What was stored before is sound."""


def retrying[Result](place: object, action: Callable[[], Result]) -> Result:
    """`action` must be safe to repeat. `place` names the storage that it uses."""
    started, pause = time.monotonic(), 0.0
    while True:
        try:
            return action()
        except OSError as error:
            if isinstance(error, (*LASTING, StorageError, ChildProcessError)) or error.errno in LASTING_CODES:
                raise
            problem = f"{place}: {str(error.strerror or error).rstrip('.')}"
        if (waited := time.monotonic() - started) >= PATIENCE:
            raise StorageError(
                f"{problem}, still after {waited:.0f} s. When that is mended, run the same command again to resume."
            )
        if not pause:
            log.warning("%s. Trying again for %.0f s.", problem, PATIENCE)
        pause = min(2 * pause or 0.25, LONGEST_PAUSE, PATIENCE - waited)
        time.sleep(pause)
