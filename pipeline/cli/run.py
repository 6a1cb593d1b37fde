"""`run`, `submit` and `recipe`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ...assets.foundation.errors import InputError
from .options import Address, Assignments, DeviceOption, OutFolder, Overwrite, RecipeArgument, Seed, Strict, Workers
from .printing import describe_scores

Stage = Literal["poses", "dataset", "train", "evaluate", "report"]
Mocap = Annotated[list[str] | None, typer.Option(metavar="PATH", help="A mocap file, folder or URL; may be repeated.")]
Until = Annotated[Stage, typer.Option(help="The last stage to run.")]


def run(
    out: OutFolder,
    source: RecipeArgument = "demo",
    mocap: Mocap = None,
    until: Until = "report",
    assignments: Assignments = None,
    seed: Seed = None,
    workers: Workers = None,
    address: Address = None,
    device: DeviceOption = "cpu",
    strict: Strict = False,
    overwrite: Overwrite = False,
) -> None:
    """Run every stage: poses, dataset, train, evaluate, report. Running it again resumes."""
    from ...assets.foundation.files import read_json
    from ..cluster.pool import open_pool
    from ..recipe import load_recipe
    from ..stages import run as stages
    from ..storage.locations import locate

    chosen, folder = load_recipe(source, assignments or (), {"seed": seed, "poses.mocap": mocap or None}), locate(out)
    with open_pool(workers, address, device, method=chosen.method) as pool:
        stages.run(chosen, folder, pool, until, overwrite, strict)
    if until in ("evaluate", "report"):
        print(describe_scores(read_json(folder / "metrics.json")))
    is_whole = until == "report"
    print(f"\nThe report is {folder / 'report.html'}" if is_whole else f"Stopped after the {until} stage, in {folder}")


def submit(
    out: OutFolder,
    server: Annotated[str, typer.Option(metavar="URL", help="The cluster's job server, such as http://HEAD:8265.")],
    source: RecipeArgument = "demo",
    mocap: Mocap = None,
    until: Until = "report",
    assignments: Assignments = None,
    seed: Seed = None,
    workers: Workers = None,
    device: DeviceOption = "cpu",
    strict: Strict = False,
    overwrite: Overwrite = False,
    wait: Annotated[bool, typer.Option(help="Follow the job's log until it ends.")] = True,
) -> None:
    """`run` as a batch job on a Ray cluster, taking the recipe, mocap and body along. Prints the job's id."""
    from ..cluster.jobs import submit_run
    from ..recipe import load_recipe
    from ..storage.locations import is_url

    if not is_url(out) and not Path(out).is_absolute():
        raise InputError(
            f"--out {out} would be inside the job's own temporary folder. "
            "Use a URL such as s3://BUCKET/FOLDER, or the full path of a disk that every node mounts."
        )
    chosen = load_recipe(source, assignments or (), {"seed": seed, "poses.mocap": mocap or None})
    options = [
        f"--out={out}",
        f"--until={until}",
        f"--device={device}",
        *["--overwrite"] * overwrite,
        *["--strict"] * strict,
    ]
    print(submit_run(chosen, options + [f"--workers={workers}"] * (workers is not None), server, wait))


def recipe(source: RecipeArgument = "demo", assignments: Assignments = None) -> None:
    """Print a recipe whole, with comments, ready to edit."""
    from ...assets.foundation.redaction import redact_url
    from ..recipe import load_recipe

    print(load_recipe(source, assignments or ()).with_paths(redact_url).to_toml(), end="")
