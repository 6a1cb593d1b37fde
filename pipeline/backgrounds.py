"""The user's photos, made small enough to send to every worker."""

import io
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..assets.foundation.errors import InputError
from .colour_files import PHOTOS, read_photo
from .recipe import Recipe
from .storage.copies import on_this_machine

MOST_PHOTOS = 50_000

log = logging.getLogger(__name__)


def find_backgrounds(folder: Path) -> list[Path]:
    files = [
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in PHOTOS and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise InputError(f"colour.backgrounds: {folder} is not a folder with photos ({', '.join(PHOTOS)}).")
    if len(files) > MOST_PHOTOS:
        raise InputError(f"colour.backgrounds: {folder} has more than the limit of {MOST_PHOTOS:,} photos.")
    return files


def load_backgrounds(recipe: Recipe) -> list[bytes]:
    """JPEGs, in an order that does not depend on their names."""

    def shrunk(path: Path) -> bytes:
        stream = io.BytesIO()
        try:
            read_photo(path, 2 * max(recipe.camera.width, recipe.camera.height)).save(stream, "JPEG", quality=90)
        except ValueError as error:
            log.warning("skipped %s", error if isinstance(error, InputError) else f"{path}: {error}.")
            return b""
        return stream.getvalue()

    with on_this_machine([recipe.colour.backgrounds]) as (folder,), ThreadPoolExecutor() as threads:
        if not (photos := sorted(filter(None, threads.map(shrunk, find_backgrounds(folder))))):
            raise InputError(f"colour.backgrounds: none of the photos in {folder} can be read.")
        return photos
