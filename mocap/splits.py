"""Dividing clips among train, tune and test, so that no actor and no take is on both sides."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..assets.foundation.arrays import IntArray
from ..assets.foundation.hashing import key_of
from ..assets.skeleton import JOINT, both_sides
from .poses import SPLITS, Poses

TRAIN, TUNE, TEST = range(len(SPLITS))
LEGS = [JOINT[name] for name in both_sides("knee", "ankle")]
SAME_TAKE = 0.03  # metres
NUMBERED_CLIP = re.compile(r"(\d{1,3})_\d{1,3}")  # subject and trial; a longer number is a date or a time


@dataclass(frozen=True)
class ClipLabel:
    """What a clip's path says about its origin."""

    directory: str  # the name of its directory
    subject: str
    name: str


def label_clips(paths: Sequence[Path], takes: Sequence[str]) -> list[ClipLabel]:
    """Label each take. Its subject is 13 for 13_01.amc, as CMU numbers its clips, and otherwise its directory's name.

    CMU's file names are unique, so numbered names that recur in differently named directories are sessions and takes.
    """
    directories = [path.resolve().parent.name for path in paths]
    directories_by_name = defaultdict(set)
    for path, directory in zip(paths, directories, strict=True):
        if NUMBERED_CLIP.fullmatch(path.stem):
            directories_by_name[path.name].add(directory)
    actor_directories = {name for names in directories_by_name.values() if len(names) > 1 for name in names}
    labels = []
    for path, take, directory in zip(paths, takes, directories, strict=True):
        numbered = None if directory in actor_directories else NUMBERED_CLIP.fullmatch(path.stem)
        subject = str(int(numbered[1])) if numbered else directory
        labels.append(ClipLabel(directory, subject, f"{path.stem.lower()}/{take}" if take else path.stem.lower()))
    return labels


def split_sources(
    labels: Sequence[ClipLabel], clips: Sequence[Poses], sources: Sequence[list[int]], shares: dict[int, float]
) -> tuple[list[IntArray], list[str]]:
    """Return the split of every frame of every clip, and the unit by which each source was split.

    Each source is split by itself, except that a take or a subject keeps the split that it has in a larger source.
    No seed enters, so the same clips always give the same test set.

    Args:
        labels: of each clip.
        clips: the poses of each clip.
        sources: the indices of each source's clips.
        shares: of the frames, for TUNE and TEST.
    """
    lengths, take_ids = np.array([len(clip) for clip in clips]), _identify_takes(clips)
    splits: dict[int, IntArray] = {}
    take_splits: dict[int, IntArray] = {}
    subject_splits: dict[str, IntArray] = {}
    units = [""] * len(sources)
    for source in sorted(range(len(sources)), key=lambda source: -lengths[sources[source]].sum()):
        indices = sources[source]
        fixed = {}
        for row, index in enumerate(indices):
            earlier = take_splits.get(take_ids[index], subject_splits.get(labels[index].subject))
            if earlier is not None:
                fixed[row] = earlier[np.arange(lengths[index]) * len(earlier) // lengths[index]]
        source_labels = [labels[index] for index in indices]
        source_splits, units[source] = _split_source(source_labels, lengths[indices], take_ids[indices], fixed, shares)
        for row, index in enumerate(indices):
            splits[index] = take_splits[take_ids[index]] = fixed.get(row, source_splits[row])
            if units[source] == "subject":
                subject_splits[labels[index].subject] = splits[index]
    return [splits[index] for index in range(len(clips))], units


def _split_source(
    labels: list[ClipLabel], lengths: IntArray, take_ids: IntArray, fixed: dict[int, IntArray], shares: dict[int, float]
) -> tuple[list[IntArray], str]:
    """Split by the coarsest unit that gives about `shares`. `fixed` has the frames' splits of clips that have one."""
    subjects, names = [label.subject for label in labels], [label.name for label in labels]
    # A numbered name may not be a subject's, so directories stay whole where they can.
    groupings = (
        ("subject", subjects, _group_by(subjects, take_ids, [label.directory for label in labels])),
        ("subject", subjects, _group_by(subjects, take_ids)),
        ("clip", names, _group_by(names, take_ids)),
    )
    for unit, sort_names, groups in groupings:
        assignments = {(int(groups[row]), int(split)) for row, splits in fixed.items() for split in np.unique(splits)}
        if unit == "subject" and len(dict(assignments)) < len(assignments):
            continue  # one subject would be in two splits
        splits = _deal(groups, sort_names, lengths, shares, dict(sorted(assignments, reverse=True)))
        if splits is not None:
            return [np.full(length, split) for length, split in zip(lengths, splits, strict=True)], unit
    ends = np.cumsum([1 - sum(shares.values()), shares[TUNE]])
    return [np.searchsorted(ends, np.arange(length) / length, side="right") for length in lengths], "time"


def _identify_takes(clips: Sequence[Poses]) -> IntArray:
    """Return an id (clips,) that copies of one take share.

    Conversions between skeletons keep the length and the legs' motion. Resampling keeps the motion of every joint.
    """
    moments = np.linspace(0.1, 0.9, 7)
    samples = np.array([clip.joints[(moments * len(clip)).astype(int)] for clip in clips])
    scaled_lengths = [len(clip) * SAME_TAKE / 2.5 for clip in clips]
    edges = []
    for signatures in (
        np.c_[samples[:, :, LEGS].reshape(len(clips), -1), scaled_lengths],
        samples.reshape(len(clips), -1),
    ):
        edges.append(KDTree(signatures).query_pairs(SAME_TAKE, p=np.inf, output_type="ndarray"))
    return _label_components(np.concatenate(edges), len(clips))


def _group_by(*keys: Sequence[str] | IntArray) -> IntArray:
    """Return a group id for each clip. Clips that have the same value of any key, even indirectly, share theirs."""
    edges = []
    for values in keys:
        _, first_indices, inverse = np.unique(values, return_index=True, return_inverse=True)
        edges.append(np.c_[np.arange(len(values)), first_indices[inverse]])
    return _label_components(np.concatenate(edges), len(keys[0]))


def _label_components(edges: IntArray, node_count: int) -> IntArray:
    graph = coo_array((np.ones(len(edges)), (edges[:, 0], edges[:, 1])), shape=(node_count, node_count))
    components: IntArray = connected_components(graph, directed=False)[1]
    return components


def _deal(
    groups: IntArray, names: list[str], lengths: IntArray, shares: dict[int, float], fixed: dict[int, int]
) -> IntArray | None:
    """Each clip's split, or None if the groups are too few or too uneven to come near the shares.

    `fixed` has the split of each group that already has one.
    """
    sizes = np.bincount(groups, lengths) / lengths.sum()
    dealt = np.full(len(sizes), TRAIN)
    dealt[list(fixed)] = list(fixed.values())
    shuffled = groups[np.argsort([key_of("held out", name) for name in names])].tolist()
    order = [group for group in dict.fromkeys(shuffled) if group not in fixed]
    for split in (TEST, TUNE):
        taken = sizes[dealt == split].sum()
        # Small groups go first, so that no one actor makes up most of a held-out split.
        for largest in (0.5 * shares[split], 2.5 * shares[split]):
            for group in order:
                if dealt[group] == TRAIN and taken < 0.95 * shares[split] and sizes[group] <= largest:
                    dealt[group] = split
                    taken += sizes[group]
        if taken < 0.3 * shares[split]:
            return None
    return dealt[groups] if sizes[dealt == TRAIN].sum() >= 0.5 else None
