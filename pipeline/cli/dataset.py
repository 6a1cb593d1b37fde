"""`dataset`."""

import json
from typing import Annotated, Literal

import typer

from ...assets.foundation.errors import InputError
from .options import (
    Address,
    AsJson,
    Assignments,
    DeviceOption,
    OutFolder,
    Overwrite,
    RecipeOption,
    ReplacePicture,
    Seed,
    Workers,
)
from .printing import describe_dataset

commands = typer.Typer(help="Make datasets, look at them, check, join and export them.", no_args_is_help=True)
DatasetFolder = Annotated[str, typer.Argument(metavar="DATASET", help="A dataset's folder or URL.")]

# Fewer frames than these are done before Ray would have started.
WORTH_WORKERS = {"generate": 5000, "verify": 50_000, "merge": 300_000, "export": 5000}


@commands.command()
def generate(
    poses: Annotated[str, typer.Argument(metavar="POSES", help="A file from `depthparts poses`.")],
    out: OutFolder,
    images: Annotated[int | None, typer.Option(help="In place of the recipe's number for this split.")] = None,
    split: Annotated[
        Literal["train", "tune", "test"], typer.Option(help="Each has its own poses and people.")
    ] = "train",
    rooms: Annotated[
        bool, typer.Option("--rooms", help="Whole rooms with 0 to 4 people, not one cut-out person.")
    ] = False,
    source: RecipeOption = "demo",
    assignments: Assignments = None,
    seed: Seed = None,
    workers: Workers = None,
    address: Address = None,
    device: DeviceOption = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Render labelled frames into Parquet shards. Running it again resumes, mends or extends."""
    from ..cluster.pool import open_pool
    from ..dataset.generate import generate_dataset
    from ..recipe import DatasetSettings, load_recipe
    from ..storage.locations import locate

    key = f"dataset.{DatasetSettings.key(split, rooms)}"
    recipe, folder = load_recipe(source, assignments or (), {"seed": seed, key: images}), locate(out)
    if not (count := recipe.dataset.count(split, rooms)):
        raise InputError(f"{key} is 0. Give --images.")
    effort = 10 if rooms else 1
    effort *= 1000 if recipe.render.backend == "blender" else 3 if recipe.render.channels else 1
    with open_pool(workers, address, device, is_small=count * effort < WORTH_WORKERS["generate"]) as pool:
        generate_dataset(locate(poses), folder, recipe, split, pool, overwrite, rooms)
    print(f"{count:,} {split} frames in {folder}")


@commands.command()
def info(path: DatasetFolder, as_json: AsJson = False) -> None:
    """Print a dataset's counts, recipe and credits, and the spread of its parts, heights, distances and views."""
    from ..dataset.reader import Dataset
    from ..dataset.summary import summarise

    summary = summarise(Dataset(path))
    print(json.dumps(summary) if as_json else describe_dataset(summary))


@commands.command()
def verify(path: DatasetFolder, workers: Workers = None, address: Address = None, as_json: AsJson = False) -> None:
    """Check every shard's hash, counts and geometry, and name the bad ones."""
    from ..cluster.pool import open_pool
    from ..dataset.reader import Dataset
    from ..dataset.verify import verify_dataset

    dataset = Dataset(path)
    with open_pool(workers, address, is_small=len(dataset) < WORTH_WORKERS["verify"]) as pool:
        problems = verify_dataset(dataset, pool)
    shards = len(dataset.shards)
    if as_json:
        print(json.dumps({"ok": not problems, "frames": len(dataset), "shards": shards, "bad": problems}))
    else:
        sound = f"{dataset.path}: all {len(dataset):,} frames are sound"
        print("\n".join(f"{dataset.path / name}: {problem}" for name, problem in problems.items()) or sound)
    if problems:
        raise InputError(
            f"bad shards: {len(problems):,} of {shards:,}. Run the command that made the dataset again, "
            "to rebuild only those."
        )


@commands.command()
def preview(
    path: DatasetFolder,
    out: Annotated[
        str, typer.Option(metavar="FILE", help="A .png; or a .glb, .gltf or .ply for a frame's mesh and points.")
    ] = "preview.png",
    frame: Annotated[int | None, typer.Option(min=0, help="Show this one frame, with its legend and joints.")] = None,
    first: Annotated[int, typer.Option(min=0, help="The first frame of the contact sheet.")] = 0,
    count: Annotated[int, typer.Option(min=1, max=1000, help="How many frames the contact sheet has.")] = 24,
    overwrite: ReplacePicture = False,
) -> None:
    """Draw a contact sheet or one frame large, or write a frame's mesh and point cloud."""
    from ..dataset.preview import write_preview
    from ..dataset.reader import Dataset
    from ..storage.locations import locate

    print(*write_preview(Dataset(path), locate(out), frame, first, count, overwrite), sep="\n")


@commands.command()
def merge(
    paths: Annotated[list[str], typer.Argument(metavar="DATASET...", help="Datasets of one split.")],
    out: OutFolder,
    workers: Workers = None,
    address: Address = None,
    overwrite: Overwrite = False,
) -> None:
    """Copy datasets into one, in the order given."""
    from ..cluster.pool import open_pool
    from ..dataset.merge import merge_datasets
    from ..dataset.reader import Dataset
    from ..storage.locations import locate

    datasets, folder = list(map(Dataset, paths)), locate(out)
    total = sum(map(len, datasets))
    with open_pool(workers, address, is_small=total < WORTH_WORKERS["merge"]) as pool:
        merge_datasets(datasets, folder, pool, overwrite)
    print(f"{total:,} {datasets[0].split} frames in {folder}")


@commands.command()
def export(
    path: DatasetFolder,
    name: Annotated[Literal["png", "webdataset", "coco", "itop"], typer.Option("--format", case_sensitive=False)],
    out: OutFolder,
    workers: Workers = None,
    address: Address = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a dataset as PNG and JSON files, WebDataset tars, COCO keypoints or ITOP's HDF5 pair."""
    from ..cluster.pool import open_pool
    from ..dataset.reader import Dataset
    from ..export.exporting import export_dataset
    from ..storage.locations import locate

    dataset, folder = Dataset(path), locate(out)
    with open_pool(workers, address, is_small=len(dataset) < WORTH_WORKERS["export"]) as pool:
        worked = export_dataset(dataset, name, folder, pool, overwrite)
    print(f"{len(dataset):,} frames exported to {folder}" if worked else f"{folder} is up to date")
