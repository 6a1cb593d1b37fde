"""SIGKILL a run's driver at 20 seeded moments. Each time, the same command must finish with the same files."""

import tempfile
import time
from pathlib import Path

from tests.faults import kill_and_resume, outputs, seeded_moments, start_run

KILLS = 20


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("warm", "calm"):
            started = time.monotonic()
            start_run(Path(folder, name)).communicate()
        seconds, expected = time.monotonic() - started, outputs(Path(folder, "calm"))
        for number, moment in enumerate(seeded_moments(KILLS, seconds)):
            out = Path(folder, str(number))
            kept = kill_and_resume(out, moment)
            assert outputs(out) == expected
            print(f"killed at {moment:4.1f} of {seconds:.1f} s: all {kept} finished shards kept, the same files")


if __name__ == "__main__":
    main()
