"""Options that several commands take."""

from typing import Annotated, Literal

from typer import Argument, Option

RECIPE_HELP = "A TOML file, or a preset: demo, standard, paper or network."

RecipeArgument = Annotated[str, Argument(metavar="[RECIPE]", help=RECIPE_HELP)]
RecipeOption = Annotated[str, Option("--recipe", metavar="RECIPE", help=RECIPE_HELP)]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting; may be repeated.")
]
Seed = Annotated[int | None, Option(help="In place of the recipe's seed.")]
Workers = Annotated[
    int | None, Option(min=0, max=10_000, help="Ray workers; one a core by default. 0 works in this process.")
]
Address = Annotated[
    str | None,
    Option(
        "--address",
        metavar="ADDRESS",
        help="Of a running Ray cluster: auto or HOST:PORT on one of its nodes, else ray://HOST:PORT.",
    ),
]
DeviceOption = Annotated[
    Literal["cpu", "cuda"], Option("--device", help="cuda uses NVIDIA GPUs, and needs the cuda extra.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output that was made from other inputs.")]
ReplacePicture = Annotated[bool, Option("--overwrite", help="Replace a file that is not a preview.")]
Strict = Annotated[bool, Option("--strict", help="Stop at a bad motion file in a folder, and do not skip it.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
OutFolder = Annotated[str, Option("--out", metavar="DIR", help="The folder to write: a path or a URL.")]
OutFile = Annotated[str, Option("--out", metavar="FILE", help="The .npz file to write: a path or a URL.")]
ModelFile = Annotated[str, Argument(metavar="MODEL", help="A model.npz: a path or a URL.")]
