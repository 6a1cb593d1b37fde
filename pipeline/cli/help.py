"""The layout of `--help`: whole summaries, no Python type names, and an example for each command."""

import inspect
import re
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperOption

from ...assets.foundation.redaction import redact_url

EXAMPLES = {
    "": "run demo --out out/demo",
    "run": "run standard --out out/standard --mocap captures/",
    "submit": "submit standard --server http://head:8265 --out s3://lab/run",
    "recipe": "recipe standard > mine.toml",
    "poses": "poses captures/ --out poses.npz --count 20000",
    "train": "train out/demo/train out/demo/tune --out model.npz",
    "evaluate": "evaluate model.npz out/demo/test",
    "predict": "predict model.npz frame.png --intrinsics 570,570,319.5,239.5",
    "assets fetch": "assets fetch --recipe standard",
    "assets preview": "assets preview --count 8 --out people.png",
    "assets blender": "assets blender",
    "mocap inspect": "mocap inspect captures/",
    "mocap convert": "mocap convert walk.bvh --out walk.npz",
    "mocap preview": "mocap preview walk.bvh --out walk.gif",
    "mocap fetch": "mocap fetch cmu",
    "dataset generate": "dataset generate poses.npz --out train --images 30000",
    "dataset info": "dataset info train",
    "dataset verify": "dataset verify train",
    "dataset preview": "dataset preview train --out sheet.png",
    "dataset merge": "dataset merge first second --out merged",
    "dataset export": "dataset export train --format coco --out coco",
}
METAVARS = {"int": "N", "float": "NUMBER", "str": "TEXT"}


class PlainCommand(TyperCommand):
    """Shows an argument by its metavar alone. Typer adds braces and the Python type.

    It also rejects a URL for any parameter of type `Path`, before `pathlib` normalises it into a local path.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._reject_urls_for_paths(ctx, args)
        try:
            return super().parse_args(ctx, list(args))  # the parser consumes its list
        except typer.TyperException as error:
            error.message = error.message.removeprefix("Value error, ")  # added by pydantic
            for argument in args:  # a usage error quotes arguments, and does not pass through `InputError`
                error.message = error.message.replace(argument, redact_url(argument))
            raise

    def _reject_urls_for_paths(self, ctx: Any, args: list[str]) -> None:
        values, _, _ = self.make_parser(ctx).parse_args(list(args))
        for parameter in self.params:
            assert isinstance(parameter, TyperArgument | TyperOption)
            value = values.get(str(parameter.name))
            if value and parameter.type_descriptor.annotation in (Path, list[Path]):
                from ..storage.locations import reject_url

                name = str(parameter.metavar).rstrip(".") if isinstance(parameter, TyperArgument) else parameter.opts[0]
                for text in [value] if isinstance(value, str) else value:
                    reject_url(name, text)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [
            "[OPTIONS]",
            *(str(parameter.metavar) for parameter in self.params if parameter.param_type_name == "argument"),
        ]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for kind, title in (("argument", "Arguments"), ("option", "Options")):
            rows = [
                (parameter.metavar if kind == "argument" else _replace_type_name(record[0]), record[1])
                for parameter in self.get_params(ctx)
                if parameter.param_type_name == kind and (record := parameter.get_help_record(ctx))
            ]
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _replace_type_name(usage: str) -> str:
    return re.sub(r"<(.*?)( range)?>", lambda match: METAVARS.get(match[1], match[1]), usage)


def format_example(command_path: str) -> str | None:
    example = EXAMPLES.get(command_path)
    return example and f"\b\nExample:\n  depthparts {example}"  # \b turns off wrapping


def configure_help(app: typer.Typer, prefix: str = "") -> None:
    """Apply the layout to every command that is registered under `app`. A summary is a docstring's first sentence."""
    for command in app.registered_commands:
        assert command.callback
        command.cls = PlainCommand
        command.short_help = re.split(r"(?<=\.)\s", inspect.getdoc(command.callback) or "")[0]
        command.epilog = format_example(prefix + (command.name or command.callback.__name__))
    for group in app.registered_groups:
        assert group.typer_instance
        group.short_help = group.typer_instance.info.help
        configure_help(group.typer_instance, f"{group.name} ")
