"""Reading MakeHuman's own files into a `BodyModel`."""

import gzip
import json
import zipfile
from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..foundation.arrays import FloatArray, IntArray
from ..rotations import normalised
from ..simplify import FEWEST_TRIANGLES, collapse_order
from ..skeleton import BONE, BONE_NAMES, MIRRORED_BONES, SIDES
from .model import LANDMARKS, BodyModel
from .shape import AGES, ANCESTRIES, FEATURES, LEVELS, SEXES

METRES_PER_UNIT = 0.1
BODY_VERTICES = 13380  # helper geometry follows them
FINGERS = ("index", "middle", "ring", "pinky")
KNUCKLE_DEGREES = {"relaxed": (15, 25, 15), "fist": (70, 85, 45)}

# Our bones and landmarks, by their names in MakeHuman's `game_engine` rig.
_TRUNK = {"pelvis": "pelvis", "waist": "spine_01", "ribs": "spine_02", "chest": "spine_03"}
_TRUNK |= {"neck": "neck_01", "head": "head"}
_LIMBS = {"collar": "clavicle", "upper_arm": "upperarm", "forearm": "lowerarm", "hand": "hand"}
_LIMBS |= {"thigh": "thigh", "shin": "calf", "foot": "foot"}
_LIMBS |= {"index": "index_01", "middle": "middle_01", "little": "pinky_01"}
RIG_NAMES = _TRUNK | {f"{side}_{ours}": f"{theirs}_{side[0]}" for side in SIDES for ours, theirs in _LIMBS.items()}


def bake(data: zipfile.Path) -> BodyModel:
    points, groups = _read_mesh(data / "3dobjs/base.obj")
    quads = groups["body"]
    faces = np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]]).astype(np.int32)
    rig = json.loads((data / "rigs/standard/rig.game_engine.json").read_bytes())
    rig = rig.get("bones", rig)
    rig_weights = _read_weights(data / "rigs/standard/weights.game_engine.json", len(points))

    # MakeHuman marks each pivot with a small cube that the targets move along with the skin.
    cubes = {name: np.unique(groups[bone["head"]["cube_name"]]) for name, bone in rig.items() if name != "Root"}
    markers = [np.unique(groups["joint-head-2"]) if name == "crown" else cubes[RIG_NAMES[name]] for name in LANDMARKS]

    def body_and_landmarks(values: FloatArray) -> FloatArray:
        return np.vstack([values[:BODY_VERTICES], *(values[cube].mean(axis=0) for cube in markers)]).astype(np.float32)

    targets = {name: sum(_read_target(data, file, len(points)) for file in files) for name, files in _target_files()}
    pivots = {name: points[cube].mean(axis=0) for name, cube in cubes.items()}
    for side, (grip, degrees) in product(SIDES, KNUCKLE_DEGREES.items()):
        targets[f"{side}-{grip}"] = _curl_fingers(points, pivots, rig_weights, side[0], degrees)

    ours = {RIG_NAMES[name]: BONE[name] for name in BONE_NAMES}
    weights = np.zeros((len(points), len(BONE_NAMES)), np.float32)
    for name in cubes:
        owner = name
        while owner not in ours:
            owner = rig[owner]["parent"]
        weights[:, ours[owner]] += rig_weights[name]

    # The mesh is symmetric, but the rig's weights are not quite.
    _, twins = KDTree(points[:BODY_VERTICES]).query(points[:BODY_VERTICES] * (-1, 1, 1))
    weights, helpers = weights[:BODY_VERTICES] + weights[twins][:, MIRRORED_BONES], weights[BODY_VERTICES:]
    is_loose = helpers.sum(axis=1) == 0
    helpers[is_loose] = weights[KDTree(points[:BODY_VERTICES]).query(points[BODY_VERTICES:][is_loose])[1]]

    return BodyModel(
        points=body_and_landmarks(points),
        targets=np.stack([body_and_landmarks(np.asarray(target)) for target in targets.values()]),
        target_names=np.array(list(targets)),
        faces=faces,
        weights=weights / weights.sum(axis=1, keepdims=True),
        collapses=collapse_order(points[:BODY_VERTICES], faces, FEWEST_TRIANGLES),
        base_vertices=np.arange(BODY_VERTICES),
        helper_points=points[BODY_VERTICES:].astype(np.float32),
        helper_targets=np.array([np.asarray(target)[BODY_VERTICES:] for target in targets.values()], np.float32),
        helper_weights=helpers / helpers.sum(axis=1, keepdims=True),
    )


def _target_files() -> list[tuple[str, list[str]]]:
    """Each of our targets, and the files that add up to it."""
    files = []
    for sex, age in product(SEXES, AGES):
        files += [(f"{kind}-{sex}-{age}", [f"macrodetails/{kind}-{sex}-{age}"]) for kind in ANCESTRIES]
        for muscle, weight in product(LEVELS, LEVELS):
            name = f"{sex}-{age}-{muscle}muscle-{weight}weight"
            files.append((name, [f"macrodetails/universal-{name}"]))
        for end in ("min", "max"):
            file = f"macrodetails/height/{sex}-{age}-averagemuscle-averageweight-{end}height"
            files.append((f"{sex}-{age}-{end}height", [file]))
    for (feature, stems), end in product(FEATURES.items(), ("decr", "incr")):
        files.append((f"{feature}-{end}", [f"{stem}-{end}" for stem in stems]))
    return files


def _read_mesh(path: zipfile.Path) -> tuple[FloatArray, dict[str, IntArray]]:
    """Vertices in the file's order, on which the targets rely, and the quads of each group."""
    vertices = []
    groups: dict[str, list[list[int]]] = {}
    for kind, *words in map(str.split, filter(str.strip, path.read_text().splitlines())):
        if kind == "v":
            vertices.append([float(word) for word in words])
        elif kind == "g":
            quads = groups.setdefault(words[0], [])
        elif kind == "f":
            quads.append([int(word.partition("/")[0]) - 1 for word in words])
    return np.array(vertices) * METRES_PER_UNIT, {name: np.array(quads) for name, quads in groups.items()}


def _read_target(data: zipfile.Path, name: str, count: int) -> FloatArray:
    rows = np.array(gzip.decompress((data / f"targets/{name}.target.gz").read_bytes()).split(), float).reshape(-1, 4)
    target = np.zeros((count, 3))
    target[rows[:, 0].astype(int)] = rows[:, 1:] * METRES_PER_UNIT
    return target


def _read_weights(path: zipfile.Path, count: int) -> dict[str, FloatArray]:
    weights: dict[str, FloatArray] = {}
    for name, pairs in json.loads(path.read_bytes())["weights"].items():
        vertices, amounts = np.reshape(pairs, (-1, 2)).T
        weights[name] = np.bincount(vertices.astype(int), amounts, count).astype(np.float64)
    return weights


def _curl_fingers(
    points: FloatArray,
    pivots: dict[str, FloatArray],
    weights: dict[str, FloatArray],
    side: str,
    degrees: tuple[int, ...],
) -> FloatArray:
    """Displacements that close the splayed fingers of the resting mesh and bend them at each knuckle."""
    across = normalised(pivots[f"pinky_01_{side}"] - pivots[f"index_01_{side}"]) * (1 if side == "l" else -1)
    middle = pivots[f"middle_02_{side}"] - pivots[f"middle_01_{side}"]
    moved = points.copy()

    def turn(finger: str, knuckle: int, rotation: Rotation) -> None:
        share = sum(weights[f"{finger}_0{bone}_{side}"] for bone in range(knuckle, 4))
        arm = moved - pivots[f"{finger}_0{knuckle}_{side}"]
        moved[:] += np.asarray(share)[:, None] * (rotation.apply(arm) - arm)

    for finger in FINGERS:
        for knuckle in (3, 2, 1):
            turn(finger, knuckle, Rotation.from_rotvec(across * degrees[knuckle - 1], degrees=True))
        own = pivots[f"{finger}_02_{side}"] - pivots[f"{finger}_01_{side}"]
        turn(finger, 1, Rotation.from_rotvec(0.8 * np.cross(normalised(own), normalised(middle))))
    thumb = pivots[f"thumb_03_{side}"] - pivots[f"thumb_01_{side}"]
    to_index = pivots[f"index_02_{side}"] - pivots[f"thumb_01_{side}"]
    turn("thumb", 1, Rotation.from_rotvec(0.65 * np.cross(normalised(thumb), normalised(to_index))))
    return moved - points
