"""`poses` and `mocap`."""

import json
import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...assets.foundation.errors import InputError
from .options import (
    Address,
    AsJson,
    Assignments,
    OutFile,
    Overwrite,
    RecipeOption,
    ReplacePicture,
    Seed,
    Strict,
    Workers,
)
from .printing import CLIP_COLUMNS, clip_row, describe_selection, table

commands = typer.Typer(help="Look at motion files, convert one, or fetch CMU's.", no_args_is_help=True)
PATHS_HELP = "BVH, AMC, AMASS, FBX, glTF and .blend files, and folders of them."
ClipFile = Annotated[Path, typer.Argument(metavar="CLIP", help="A motion file.")]
Take = Annotated[str | None, typer.Option(metavar="NAME", help="Of a file with several animations; else the first.")]

log = logging.getLogger(__name__)


def poses(
    out: OutFile,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help=f"{PATHS_HELP} None: generated poses.")
    ] = None,
    count: Annotated[int | None, typer.Option(help="The most training poses to select.")] = None,
    source: RecipeOption = "demo",
    assignments: Assignments = None,
    seed: Seed = None,
    workers: Workers = None,
    address: Address = None,
    strict: Strict = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Select distinct poses from mocap, or from generated poses."""
    from ...mocap.poses import PoseLibrary
    from ..cluster.pool import open_pool
    from ..recipe import load_recipe
    from ..stages.poses import is_little, make_poses
    from ..storage.locations import locate
    from ..storage.outputs import check_not_input

    check_not_input(locate(out), [Path(source)])
    recipe = load_recipe(source, assignments or (), {"seed": seed, "poses.count": count, "poses.mocap": paths or None})
    with open_pool(workers, address, is_small=is_little(recipe.poses.mocap)) as pool:
        make_poses(locate(out), recipe, pool, overwrite, strict)
    summary = PoseLibrary.load(locate(out)).summary
    print(json.dumps(summary) if as_json else describe_selection(summary))


@commands.command()
def inspect(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help=PATHS_HELP)],
    strict: Strict = False,
    as_json: AsJson = False,
) -> None:
    """Say what was understood of each clip. With --json, a line a clip, with its joint map and glitched frames."""
    from ...mocap.captures import open_takes, report
    from ...mocap.readers import find_motion_files

    rows, skipped = [], 0
    try:
        for path in find_motion_files(paths):
            takes, haul = open_takes(path)
            report(haul, is_fatal=strict or (path in paths and not takes))
            skipped += len(haul.skipped)
            for facts in (opened.facts() for opened in takes):
                rows.append(clip_row(facts))
                if as_json:
                    print(json.dumps(facts))
    finally:
        if rows and not as_json:
            print(table([CLIP_COLUMNS, *rows]) + f"\n{skipped:,} skipped: see the warnings" * bool(skipped))
    if not rows:
        raise InputError("no usable clip was found.")


@commands.command()
def convert(path: ClipFile, out: OutFile, take: Take = None, overwrite: Overwrite = False) -> None:
    """Write a clip's joints and rotations on the default adult body, in the world."""
    from ...mocap.clips import open_clip, read_clip_header
    from ...mocap.readers import files_behind
    from ..storage.locations import locate
    from ..storage.outputs import can_reuse, check_not_input, claimed_file

    opened, file = open_clip(path, take), locate(out)
    check_not_input(file, files_behind(path))
    if is_hopeless := bool(opened.clip.glitched.all()):
        log.warning("%s: every frame bends a joint as no person can. They are written, but give no poses.", path)
    with claimed_file(file, read_clip_header, overwrite) as old:
        if old:
            can_reuse(file, old.get("inputs", {}), opened.describe_inputs(), overwrite)
        frames = opened.save(file, keep_glitches=is_hopeless)
    print(f"{frames:,} of {opened.motion.frames:,} frames written to {file}")


@commands.command()
def preview(
    path: ClipFile,
    out: Annotated[str, typer.Option(metavar="FILE", help="The .gif to write.")] = "preview.gif",
    take: Take = None,
    overwrite: ReplacePicture = False,
) -> None:
    """Draw a clip's own skeleton beside the body that it is put on, as an animation."""
    from ...assets.cast import default_adult
    from ...mocap.clips import open_clip
    from ..pictures.animation import animation_frames, as_gif
    from ..pictures.signing import write_signed
    from ..storage.locations import locate

    if not (file := locate(out)).name.lower().endswith(".gif"):
        raise InputError(f"{file}: an animation's name must end in .gif.")
    write_signed(file, as_gif(*animation_frames(open_clip(path, take), default_adult())), overwrite)
    print(file)


@commands.command()
def fetch(
    name: Annotated[Literal["cmu"], typer.Argument(metavar="cmu")],
    url: Annotated[str | None, typer.Option(envvar="DEPTHPARTS_CMU_URL", help="A mirror of allasfamc.zip.")] = None,
) -> None:
    """Download the CMU motion capture database into the cache, once. Prints its folder."""
    from ...mocap import cmu
    from ..progress import progress

    folder = cmu.fetch_cmu(url or cmu.URL, progress)
    log.info("Mocap: %s", cmu.CREDIT)
    print(folder)
