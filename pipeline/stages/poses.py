"""Mocap in, a pose file out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from ...assets.blender.launch import blender_command
from ...assets.foundation.errors import InputError
from ...assets.foundation.files import Location, digest_of, file_digest
from ...assets.foundation.work import Pool
from ...mocap.captures import Haul, read_captures
from ...mocap.library import build_library, credits_of
from ...mocap.poses import PoseLibrary
from ...mocap.readers import credit_file, credit_of, files_behind, find_motion_files
from ...mocap.splits import label_clips
from ..progress import counted, progress
from ..recipe import Recipe
from ..storage.copies import on_this_machine
from ..storage.locations import is_url, locate
from ..storage.outputs import can_reuse, check_not_input, claimed_file

FEW_FILES, FEW_BYTES = 200, 100e6


def make_poses(out: Location, recipe: Recipe, pool: Pool, overwrite: bool = False, strict: bool = False) -> bool:
    """Returns whether any work was done."""
    settings = recipe.poses
    if len(settings.weights) not in (0, len(settings.mocap)):
        raise InputError(f"poses.weights has {len(settings.weights)} numbers, for {len(settings.mocap)} mocap paths.")
    with on_this_machine(settings.mocap) as entries:
        paths, source_of = find_motion_files(entries), _sources(entries if settings.weights else [])
        input_files = [
            *(file for path in paths for file in files_behind(path)),
            *filter(None, map(credit_file, entries)),
        ]
        check_not_input(_get_local_copy(out, settings.mocap, entries), input_files)
        contents = [
            (file.name, file_digest(file), source_of.get(path.resolve()))
            for path in paths
            for file in files_behind(path)
        ]
        inputs = recipe.plain("seed", "poses")
        inputs["mocap_sha256"] = digest_of(contents)
        del inputs["poses"]["credit"]
        credits = credits_of(settings, list(map(credit_of, entries)), bool(paths))
        with claimed_file(out, PoseLibrary.load, overwrite) as old:
            if (
                old
                and _can_reuse_library(out, old, inputs, paths, overwrite)
                and not (strict and old.summary["skipped"])
            ):
                if old.credits != credits:
                    replace(old, credits=credits).save(out)
                return False
            haul = Haul()
            if paths:
                with progress(f"Reading {counted(len(paths), 'file')}", len(paths)) as advance:
                    haul = read_captures(paths, pool, set(entries), strict, settings.keep_glitches, advance)
            sources = [source_of.get(capture.path.resolve(), 0) for capture in haul.captures]
            task = "Selecting poses" if paths else "No mocap was given: generating poses"
            with progress(task, settings.count) as advance:
                library = build_library(haul, sources, settings, recipe.seed, advance)
            replace(library, inputs=inputs, credits=credits).save(out)
    return True


def is_little(entries: Sequence[str]) -> bool:
    """Whether the mocap is read before Ray would have started."""
    paths = [] if any(map(is_url, entries)) else find_motion_files(map(Path, entries))
    return len(paths) <= FEW_FILES and sum(path.stat().st_size for path in paths) < FEW_BYTES and bool(paths)


def _sources(entries: list[Path]) -> dict[Path, int]:
    """Each file's entry. One that lies in several belongs to the innermost."""
    outermost_first = sorted(enumerate(entries), key=lambda pair: len(pair[1].resolve().parts))
    return {path.resolve(): number for number, entry in outermost_first for path in find_motion_files([entry])}


def _get_local_copy(out: Location, mocap: Sequence[str], entries: list[Path]) -> Location:
    """Return the downloaded copy of `out` if it is a URL within one of `mocap`, whose local paths are `entries`."""
    for source, entry in zip(mocap, entries, strict=True):
        if is_url(source) and f"{out}/".startswith(prefix := f"{locate(source)}/"):
            return entry / f"{out}/".removeprefix(prefix)
    return out


def _can_reuse_library(
    out: Location, old: PoseLibrary, inputs: dict[str, Any], paths: list[Path], overwrite: bool
) -> bool:
    """Whether `old` serves for `inputs` and the motion files `paths`. If they differ, it takes `overwrite` to go on."""
    could_read_more = any(one["lacks_extra"] for one in old.summary["skipped"]) and blender_command()
    old_inputs = (old.inputs or {}) | ({"Blender": "missing"} if could_read_more else {})
    if not can_reuse(out, old_inputs, inputs, overwrite):
        return False
    if _has_same_grouping(old, paths):
        return not (overwrite and "nothing" in old.summary["split_by"])
    if not overwrite:
        raise InputError(
            f"{out} was made differently (the clips had other directories or subjects, which decide the splits). "
            "Choose another --out, or pass --overwrite."
        )
    return False


def _has_same_grouping(old: PoseLibrary, paths: list[Path]) -> bool:
    """Whether the clips that shared a directory or a subject in `old` still do. `paths` are the same files, sorted."""
    names = sorted({PurePosixPath(clip["name"]) for clip in (*old.clips, *old.summary["skipped"])})
    if len(names) != len(paths):
        return False
    current_paths = dict(zip(names, paths, strict=True))
    old_paths = [PurePosixPath(clip["name"]) for clip in old.clips]
    labels = label_clips([current_paths[path] for path in old_paths], [clip["take"] for clip in old.clips])
    directories = {(path.parent, current_paths[path].resolve().parent) for path in old_paths}
    subjects = {(clip["subject"], label.subject) for clip, label in zip(old.clips, labels, strict=True)}
    return _is_one_to_one(directories) and _is_one_to_one(subjects)


def _is_one_to_one(pairs: set[tuple[Any, Any]]) -> bool:
    return len({first for first, _ in pairs}) == len({second for _, second in pairs}) == len(pairs)
