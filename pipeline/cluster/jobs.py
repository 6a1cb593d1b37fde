"""A whole run as a Ray batch job. The cluster may have no network, so the job carries its inputs."""

import asyncio
import logging
import os
import shlex
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from ...assets.blender.files import extracted
from ...assets.foundation.cache import cache_folder
from ...assets.foundation.errors import InputError, missing_extra
from ...assets.foundation.files import write_whole
from ...assets.foundation.redaction import redact_url
from ...assets.imported.baking import cached_file
from ...assets.makehuman.download import fetch_body
from ...mocap.readers import credit_file, files_behind, find_motion_files, reader_of
from ..backgrounds import find_backgrounds
from ..people import group_of, load_people
from ..progress import as_size
from ..recipe import Recipe
from ..storage.locations import is_url

CACHE = Path("cache")  # in the parcel

log = logging.getLogger(__name__)


def submit_run(recipe: Recipe, options: Sequence[str], server: str, wait: bool) -> str:
    """Start `depthparts run` with these options. Returns the job's id, and if it waits, only upon success."""
    for option in options:
        _reject_credentials(option.partition("=")[2])
    recipe.with_paths(_reject_credentials)
    client = _connect(server)
    with tempfile.TemporaryDirectory() as folder:
        parcel = Path(folder, "job.zip")
        _pack(recipe, parcel)
        command = ["python", "-m", __name__, "run", "recipe.toml", *options]
        try:
            job: str = client.submit_job(entrypoint=shlex.join(command), runtime_env={"working_dir": str(parcel)})
        except RuntimeError as error:
            raise InputError(f"{server}: the job was not taken ({_first_line(error)}).") from None
    if wait:
        from ray.job_submission import JobStatus

        log.info("Job %s goes on if this command is stopped. `ray job stop %s` stops it.", job, job)
        asyncio.run(_follow(client, job))
        if (status := client.get_job_status(job)) != JobStatus.SUCCEEDED:
            raise ChildProcessError(f"job {job} ended as {status}. Submitting it again resumes it.")
    return job


def _connect(server: str) -> Any:
    try:
        from ray.job_submission import JobSubmissionClient

        return JobSubmissionClient(server)
    except (ImportError, RuntimeError) as error:
        if "ray[default]" not in str(error):
            raise InputError(f"{server}: the job server rejected the request ({_first_line(error)}).") from None
        raise missing_extra("a batch job", "cluster") from None
    except Exception as error:  # of the connection, or of the token
        raise InputError(f"{server}: could not use a Ray job server there ({_first_line(error)}).") from None


def _reject_credentials(location: str) -> str:
    """Ray logs a job's command and environment, shows both in its dashboard, and unpacks the job's files on disk."""
    if (redacted := redact_url(location)) != location:
        raise InputError(
            f"{redacted}: the URL contains a password, token or signature, which Ray would store with the job. "
            "Submit the URL without it, and give every node its own credentials, such as FSSPEC_SFTP_USERNAME and "
            "FSSPEC_SFTP_PASSWORD. Or use `depthparts run --address`."
        )
    return location


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


async def _follow(client: Any, job: str) -> None:
    logging.getLogger("ray").setLevel(logging.WARNING)
    async for lines in client.tail_job_logs(job):
        print(lines, end="", file=sys.stderr, flush=True)


def _pack(recipe: Recipe, parcel: Path) -> None:
    """Bodies, clothes and what Blender reads go as they are in the cache, so the cluster needs no extras for them."""
    from ray._private.ray_constants import DASHBOARD_CLIENT_MAX_SIZE

    entries = {entry: Path(entry).resolve() for entry in recipe.poses.mocap if not is_url(entry)}
    clips = find_motion_files(entries.values())
    files = {file for clip in clips for file in files_behind(clip)} | set(
        filter(None, map(credit_file, entries.values()))
    )
    # The folders stay as they are, since subjects are told by them.
    root = Path(os.path.commonpath([*(file.parent for file in files), *entries.values()] or [parcel])).parent
    packed = {"mocap" / file.relative_to(root): file for file in files}
    cached = [fetch_body()]
    for clip in clips:
        with suppress(InputError):  # the job reports it
            cached += [extracted(clip, "motion")] if reader_of(clip).needs_blender else []
    packed |= {CACHE / file.relative_to(cache_folder()): file for file in cached}

    _, own = load_people(recipe)
    packed |= {Path(group_of(about), cached_file(about).name): cached_file(about) for about in own.records}
    names = {entry: str("mocap" / path.relative_to(root)) for entry, path in entries.items()}
    models = [
        one.model_copy(update={"path": f"Bodies/{cached_file(body.about).name}"})
        for one, body in zip(recipe.bodies.models, own.bodies, strict=True)
    ]
    bodies = recipe.bodies.model_copy(update={"models": tuple(models), "wardrobe": "Clothes" * bool(own.garments)})
    rooms = recipe.rooms.model_copy(update={"props": "Props" * bool(own.props)})
    if (photos := recipe.colour.backgrounds) and not is_url(photos):
        packed |= {
            Path("Photos", f"{number}{file.suffix}"): file for number, file in enumerate(find_backgrounds(Path(photos)))
        }
        names[photos] = "Photos"
    with ZipFile(parcel, "w", ZIP_DEFLATED) as archive:
        moved = recipe.with_paths(lambda entry: names.get(entry, entry)).model_copy(
            update={"bodies": bodies, "rooms": rooms}
        )
        archive.writestr("recipe.toml", moved.to_toml())
        for name, file in sorted(packed.items()):
            archive.write(file, name)
            if parcel.stat().st_size > DASHBOARD_CLIENT_MAX_SIZE:
                raise InputError(
                    f"the job's files are past the {as_size(DASHBOARD_CLIENT_MAX_SIZE)} that Ray can carry, packed. "
                    "Put the mocap in storage and give its URL as --mocap, or use `depthparts run --address`."
                )


def _run_packed() -> None:
    """On the cluster, in the unpacked parcel."""
    from ..cli import main

    for file in CACHE.glob("*/*"):
        if not (cached := cache_folder() / file.relative_to(CACHE)).exists():
            write_whole(cached, file.read_bytes())
    main()


if __name__ == "__main__":
    _run_packed()
