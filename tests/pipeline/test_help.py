import re
import shlex
from importlib.metadata import version

import pytest
from depthparts.pipeline.cli import app
from typer.main import get_command

from ..commands import refuse, succeed


def list_commands(command, path=()):
    children = getattr(command, "commands", {})
    if not children:
        yield path, command
    for name, child in children.items():
        yield from list_commands(child, (*path, name))


COMMANDS = dict(list_commands(get_command(app)))


def test_version_is_printed():
    assert succeed("--version").out == f"depthparts {version('depthparts')}\n"


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_help_has_no_type_names_and_has_an_example_that_parses(path):
    text = succeed(*path, "--help").out
    assert not re.search(r"<\w|\{|\[\[|\bNone\b[^:]", text)
    words = shlex.split(text.split("Example:")[1].split(">")[0])
    assert words[: 1 + len(path)] == ["depthparts", *path]
    COMMANDS[path].make_context(path[-1], words[1 + len(path) :])


@pytest.mark.parametrize("group", [(), ("assets",), ("mocap",), ("dataset",)])
def test_summaries_are_not_truncated(group):
    assert "..." not in succeed(*group, "--help").out.split("Commands:")[1]


def test_invalid_choice_is_reported_without_a_validator_prefix():
    assert "'--roll': '-90' is not one of" in refuse("predict", "model.npz", "frame.png", "--roll", "-90")
