"""Marking our pictures and meshes, so that they can be drawn again without harm to anyone else's."""

from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, write_whole

SIGNATURE = "Made by depthparts"


def write_signed(path: Location, data: bytes, overwrite: bool = False) -> None:
    """`data` holds the SIGNATURE. Only a file that does too is replaced unasked."""
    if not overwrite and path.exists() and SIGNATURE.encode() not in path.read_bytes():
        raise InputError(f"{path} exists, and depthparts did not draw it. Choose another name.")
    write_whole(path, data)
