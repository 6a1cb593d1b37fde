"""A run's `recipe.toml`: the settings of the outputs beside it, with any comments that the user added."""

from collections.abc import Collection
from typing import Any

import tomlkit

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, write_text
from ...assets.foundation.redaction import redact_url
from ..dataset.manifest import SCENE_SETTINGS
from ..recipe import Recipe

FILE_NAME = "recipe.toml"
POSE_KEYS = frozenset({"seed", "poses"})
DATASET_KEYS = frozenset({*SCENE_SETTINGS, "rooms", "colour", "dataset"}) - POSE_KEYS
MODEL_KEYS = frozenset(Recipe.model_fields) - POSE_KEYS - DATASET_KEYS


def read_stored_recipe(run_directory: Location) -> tomlkit.TOMLDocument | None:
    """The document with its comments, or None if the run has none."""
    path = run_directory / FILE_NAME
    try:
        return tomlkit.parse(path.read_bytes().decode("utf-8-sig"))
    except FileNotFoundError:
        return None
    except (ValueError, tomlkit.exceptions.TOMLKitError) as error:
        raise InputError(f"{path}: not valid TOML ({error}). Correct it or delete it.") from None


def store_recipe(run_directory: Location, recipe: Recipe, retained_keys: Collection[str] = ()) -> None:
    """Write `recipe` without its credentials, changing only the values that differ in an existing file.

    Args:
        retained_keys: top-level keys that keep their stored values, because they describe the outputs of later stages.
    """
    text = recipe.with_paths(redact_url).to_toml()
    stored = read_stored_recipe(run_directory)
    if stored is None:
        if not retained_keys:
            write_text(run_directory / FILE_NAME, text)
        return
    previous_text = stored.as_string()
    _update_table(stored, tomlkit.parse(text), retained_keys)
    if stored.as_string() != previous_text:
        write_text(run_directory / FILE_NAME, stored.as_string())


def _update_table(stored: Any, current: Any, retained_keys: Collection[str] = ()) -> None:
    stored_values, current_values = stored.unwrap(), current.unwrap()
    for key in stored_values | current_values:
        if key in retained_keys or stored_values.get(key) == current_values.get(key):
            continue
        if key not in current_values:
            del stored[key]
        elif isinstance(stored_values.get(key), dict) and isinstance(current_values[key], dict):
            _update_table(stored[key], current[key])
        else:
            stored[key] = current_values[key]
