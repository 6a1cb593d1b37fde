"""`assets`."""

from typing import Annotated, Literal

import typer

from ...assets.foundation.errors import InputError
from .options import Assignments, RecipeOption, ReplacePicture, Seed

commands = typer.Typer(help="Bodies and clothes, and Blender.", no_args_is_help=True)


@commands.command()
def fetch(source: RecipeOption = "demo", assignments: Assignments = None) -> None:
    """Put the default body in the cache, so that later runs need no network, and prepare the recipe's own."""
    from ...assets.makehuman.download import fetch_body
    from ..people import load_people
    from ..recipe import load_recipe

    load_people(recipe := load_recipe(source, assignments or ()))
    if recipe.method == "network":
        from ...train.colour.loop import first_weights

        first_weights(recipe.network, recipe.seed)
    print(fetch_body())


@commands.command()
def preview(
    out: Annotated[str, typer.Option(metavar="FILE", help="The .png to write.")] = "cast.png",
    count: Annotated[int, typer.Option(min=1, max=200, help="How many people to show.")] = 16,
    split: Annotated[Literal["train", "tune", "test"], typer.Option(help="Each has its own people.")] = "train",
    source: RecipeOption = "demo",
    assignments: Assignments = None,
    seed: Seed = None,
    overwrite: ReplacePicture = False,
) -> None:
    """Draw a line-up of a recipe's first people: by material from two sides, and by part."""
    from ..people import cast_of, load_people
    from ..pictures.images import as_picture
    from ..pictures.portraits import line_up
    from ..pictures.signing import write_signed
    from ..recipe import load_recipe
    from ..storage.locations import locate

    recipe, file = load_recipe(source, assignments or (), {"seed": seed}), locate(out)
    if not file.name.lower().endswith(".png"):
        raise InputError(f"{file}: a picture's name must end in .png.")
    body, own = load_people(recipe)
    write_signed(
        file, as_picture(line_up(cast_of(body, recipe, split, own), min(count, recipe.bodies.people))), overwrite
    )
    print(file)


@commands.command()
def blender() -> None:
    """Install bpy, which reads FBX, glTF and .blend files, in an environment of its own in the cache."""
    from ...assets.blender.launch import install_blender

    print(install_blender())
