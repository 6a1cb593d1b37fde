"""Writing a picture of each prediction."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from PIL import Image

from ...assets.foundation.errors import InputError
from ..pictures.images import as_picture
from ..pictures.signing import write_signed
from .results import Each


def with_pictures(
    predictions: Iterable[Each], draw: Callable[[Each], Image.Image], target: Path, inputs: Sequence[Path]
) -> Iterator[Each]:
    """Draw each prediction as it passes. If `target` is a .png, later frames are numbered beside it.

    `inputs` are the input files, and the directories that were named as inputs.
    """
    if target.suffix.lower() in (".jpg", ".jpeg", ".pdf", ".svg", ".gif", ".mp4", ".mov", ".avi", ".webm"):
        raise InputError(f"--picture {target}: pictures are PNG. Name a .png file, or a folder.")
    sources = {path.resolve() for path in inputs}
    is_file = target.suffix.lower() == ".png"
    output_directory = (target.parent if is_file else target).resolve()
    input_directories = set() if is_file else {path.parent.resolve() for path in inputs if path.is_file()}
    if output_directory in sources | input_directories:
        raise InputError(
            f"--picture {target} is in an input directory, so the next run would read the pictures as frames. "
            "Choose another directory."
        )
    taken: set[Path] = set()
    for count, found in enumerate(predictions):
        if is_file:
            path = target.with_stem(f"{target.stem}-{count:05d}") if count else target
        else:
            path = target / f"{found.source.stem}-{found.frame:05d}.png"
            path = path.with_stem(f"{path.stem}-{count}") if path in taken else path
        if path.resolve() in sources:
            raise InputError(f"--picture would replace the input {path}. Choose another name.")
        taken.add(path)
        write_signed(path, as_picture(draw(found)))
        yield found
