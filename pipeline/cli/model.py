"""`train`, `evaluate` and `predict`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...assets.foundation.errors import InputError
from .options import (
    Address,
    AsJson,
    Assignments,
    DeviceOption,
    ModelFile,
    OutFile,
    Overwrite,
    RecipeOption,
    Seed,
    Workers,
)
from .printing import describe_prediction, describe_scores

FRAMES_WORTH_WORKERS = 3000  # fewer are scored before Ray would have started


def train(
    paths: Annotated[list[str], typer.Argument(metavar="DATASET...", help="Train splits, and any tune splits.")],
    out: OutFile,
    method: Annotated[
        Literal["forest", "network"] | None, typer.Option(help="For depth, or for colour. Default: the recipe's.")
    ] = None,
    source: RecipeOption = "demo",
    assignments: Assignments = None,
    seed: Seed = None,
    workers: Workers = None,
    address: Address = None,
    device: DeviceOption = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Train a forest for depth frames, or a network for colour images."""
    from ..cluster.pool import open_pool
    from ..dataset.reader import Dataset
    from ..recipe import load_recipe
    from ..stages.training import make_model
    from ..storage.locations import locate

    recipe = load_recipe(source, assignments or (), {"seed": seed, "method": method})
    datasets, model = list(map(Dataset, paths)), locate(out)
    with open_pool(workers, address, device, method=recipe.method) as pool:
        worked = make_model(datasets, model, recipe, pool, overwrite)
    print(f"Model written to {model}" if worked else f"{model} is up to date")


def evaluate(
    model: ModelFile,
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA...",
            help="Datasets; .npz files of labelled frames, or for a network, COCO keypoint files; or folders of those.",
        ),
    ],
    workers: Workers = None,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on datasets or on labelled real frames."""
    from ...infer.any_model import load_model
    from ...infer.colour.model import ColourModel
    from ..cluster.pool import open_pool
    from ..stages import evaluation
    from ..storage.locations import locate

    loaded = load_model(locate(model))
    stage: Any = evaluation
    if isinstance(loaded, ColourModel):
        from ..stages import network

        stage = network
    sources, datasets = stage.open_labelled(list(map(locate, paths)))
    with open_pool(workers, address, is_small=sum(map(len, sources.values())) < FRAMES_WORTH_WORKERS) as pool:
        for dataset in datasets:
            dataset.check_reach(pool)
        scores = stage.evaluate(loaded, sources, pool)
    print(json.dumps(scores) if as_json else describe_scores(scores))


def predict(
    model: ModelFile,
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...",
            help="PNG, PGM, TIFF, EXR, .npy, .npz or .mat files; for a network, photos and videos; or directories.",
        ),
    ],
    intrinsics: Annotated[
        str | None,
        typer.Option(
            metavar="FX,FY,CX,CY", help="In pixels. Depth frames need these, --camera, or an .npz that has its own."
        ),
    ] = None,
    depth_scale: Annotated[
        float | None, typer.Option(metavar="METRES_PER_UNIT", help="Default: 0.001 for integers, 1 for floats.")
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A .png, with later frames numbered beside it; or a folder.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="FILE", help="A camera file, or a preset such as kinect2 or realsense.")
    ] = None,
    mirrored: Annotated[
        bool | None,
        typer.Option(
            "--mirrored/--no-mirrored", help="Whether the driver flips the frames. Default: the camera file's."
        ),
    ] = None,
    roll: Annotated[
        Literal[0, 90, 180, 270] | None,
        typer.Option(
            help="Degrees to turn the image clockwise to make it upright. Default: the camera file's, else 0."
        ),
    ] = None,
    method: Annotated[
        Literal["refined", "parts", "votes"] | None, typer.Option(help="Default: the model's best.")
    ] = None,
    track: Annotated[
        bool, typer.Option("--track", help="The frames are one recording: follow people through it.")
    ] = False,
    fps: Annotated[
        float | None, typer.Option(min=0.01, max=10_000, help="Of that recording. Default: a video's own, else 30.")
    ] = None,
    bvh: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the motion; this implies --track.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the files of an earlier --bvh.")] = False,
    device: DeviceOption = "cpu",
    as_json: AsJson = False,
) -> None:
    """Find people and their joints in depth frames, photos or videos. A colour network finds one person."""
    from ...infer import CameraFile
    from ...infer.any_model import load_model
    from ...infer.colour.model import ColourModel
    from ..predict.depth import in_depth
    from ..predict.request import Request
    from ..predict.results import Viewing, as_record
    from ..storage.locations import locate, reject_url

    reject_url("--camera", camera or "")
    loaded = load_model(locate(model))
    if camera and intrinsics:
        raise InputError("--camera has the intrinsics already. Leave --intrinsics out.")
    viewing = Viewing(
        _parse_intrinsics(intrinsics) if intrinsics else None, depth_scale, None, bool(mirrored), roll or 0
    )
    if camera:
        file = CameraFile.load(camera)
        file = replace(
            file, mirrored=file.mirrored if mirrored is None else mirrored, roll=file.roll if roll is None else roll
        )
        viewing = Viewing(None, depth_scale, file, bool(file.mirrored), file.roll)
    if isinstance(loaded, ColourModel):
        depth_options: dict[str, object] = {"--depth-scale": depth_scale, "--method": method, "--roll": roll}
        if viewing.camera and viewing.camera != CameraFile(file.size, file.intrinsics, mirrored=file.mirrored):
            depth_options["--camera with more than size, intrinsics and mirrored"] = camera
        for option, value in depth_options.items():
            if value is not None:
                raise InputError(f"{option} is for depth frames, and {model} is a network for colour ones.")
    request = Request(paths, viewing, device, track or bool(bvh), fps, bvh, overwrite, picture)
    if isinstance(loaded, ColourModel):
        from ..predict.colour import in_colour
    for found in in_colour(loaded, request) if isinstance(loaded, ColourModel) else in_depth(loaded, method, request):
        record = as_record(found, request.viewing)
        print(json.dumps(record) if as_json else describe_prediction(record), flush=True)


def _parse_intrinsics(text: str) -> list[float]:
    try:
        fx, fy, cx, cy = map(float, text.strip("[]() ").replace(",", " ").split())
    except ValueError:
        raise InputError(f"--intrinsics {text}: expected four numbers, FX,FY,CX,CY.") from None
    return [fx, fy, cx, cy]
