"""The command line. Commands import what they need when they run, so that it starts fast."""

import logging
import sys
from typing import Annotated

import typer

from ...assets.foundation.errors import InputError
from ...assets.foundation.redaction import redact_text
from . import assets, dataset, mocap, model, run
from .help import configure_help, format_example
from .interrupts import INTERRUPTED_STATUS, handle_interrupts

app = typer.Typer(
    help="Synthetic depth and colour images of people, and models that find their joints in real ones.",
    epilog=format_example(""),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (run.run, run.submit, run.recipe, mocap.poses, model.train, model.evaluate, model.predict):
    app.command()(command)
app.add_typer(assets.commands, name="assets")
app.add_typer(mocap.commands, name="mocap")
app.add_typer(dataset.commands, name="dataset")
configure_help(app)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"depthparts {version('depthparts')}")
        raise typer.Exit


@app.callback()
def _accept_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + redact_text(record.getMessage()), file=sys.stderr, flush=True)


def main() -> None:
    log = logging.getLogger("depthparts")
    log.setLevel(logging.INFO)
    log.handlers = [_Messages()]
    try:
        with handle_interrupts():
            app(prog_name="depthparts")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except SystemExit as stop:
        if stop.code == INTERRUPTED_STATUS:
            print("Interrupted. Finished work is kept: run the same command again to resume.", file=sys.stderr)
        raise


def _fail(message: str) -> None:
    print(f"error: {redact_text(message)}", file=sys.stderr)
    sys.exit(1)
