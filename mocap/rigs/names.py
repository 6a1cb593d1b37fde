"""What a joint's name suggests."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(files("depthparts.mocap").joinpath("rigs/names.toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=4096)
def role_of(name: str) -> str:
    """A limb's bone, "head", "other", or "" if the name does not tell."""
    letters = re.sub("[^a-z]", "", name.rpartition(":")[2].lower())
    return next((role for role, words in _table()["roles"] if re.search("|".join(words), letters)), "")


@lru_cache(maxsize=4096)
def is_attachment(name: str) -> bool:
    words = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name.rpartition(":")[2])
    return any(word.lower() in _table()["attachments"] for word in words)


def leftness(first: str, second: str) -> int:
    """1 if the names say that the first is the left twin, -1 if the second, and 0 if they do not say."""
    pair = next((a + b for a, b in zip(first.lower(), second.lower(), strict=False) if a != b), "")
    return (pair in _table()["sides"]) - (pair[::-1] in _table()["sides"])


def family_of(left_elbow: str) -> str:
    return str(_table()["families"].get(left_elbow.rpartition(":")[2], "other"))
