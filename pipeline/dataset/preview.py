"""Looking at a dataset's frames."""

from pathlib import PurePath

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location
from ..pictures.images import as_picture, contact_sheet
from ..pictures.signing import write_signed
from .reader import Dataset

MESH_SUFFIXES = (".glb", ".gltf", ".ply")


def write_preview(
    dataset: Dataset, out: Location, frame: int | None, first: int, count: int, overwrite: bool
) -> list[Location]:
    """What `out`'s suffix asks for: of one `frame` if there is one, else of `count` frames from the `first`."""
    suffix, index = PurePath(out.name).suffix.lower(), first if frame is None else frame
    if suffix not in (".png", *MESH_SUFFIXES):
        raise InputError(f"{out}: a preview's name must end in .png, or in {', '.join(MESH_SUFFIXES)} for a mesh.")
    if index >= len(dataset):
        raise InputError(f"there is no frame {index}: {dataset.path} has 0 to {len(dataset) - 1}.")
    if suffix in MESH_SUFFIXES:
        files = _meshes(dataset, index, out.name)
    elif dataset.channels:
        from ..pictures.colour import channel_sheet

        shown = range(index, min(index + (count if frame is None else 1), len(dataset)))
        files = {out.name: as_picture(channel_sheet([dataset[one] for one in shown], index))}
    elif frame is None:
        files = {out.name: as_picture(contact_sheet(list(dataset.crops.between(first, first + count)), first))}
    else:
        from ..pictures.figures import frame_picture

        files = {out.name: as_picture(frame_picture(dataset[index], f"frame {index}"))}
    for name, data in files.items():
        write_signed(out.parent / name, data, overwrite)
    return [out.parent / name for name in files]


def _meshes(dataset: Dataset, index: int, name: str) -> dict[str, bytes]:
    from ...assets.makehuman.download import default_body_model
    from ...render.bodies import recall_assets
    from ..people import cast_of
    from ..pictures.meshes import mesh_files
    from ..recipe import Recipe

    source, scene = dataset.source(index), dataset.scene(index)
    cast = cast_of(default_body_model(), Recipe(**source.recipe), dataset.split, recall_assets(source.assets))
    return mesh_files(dataset[index], scene, cast, name)
