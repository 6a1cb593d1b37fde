"""Runs inside Blender, with only bpy and numpy: `motion|mesh FILE OUT.npz`. All that it writes has y up."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0]])
MOST_BONES, MOST_FRAMES, MOST_TRIANGLES = 2000, 1_000_000, 2_000_000
KEPT_TRIANGLES = 30_000  # more than a depth camera can tell apart
GLTF_FPS = 30  # the format has only seconds


def load(path: str) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    suffix = Path(path).suffix.lower()
    if suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=path, load_ui=False, use_scripts=False)
    elif suffix == ".fbx":
        # Blender 5's own importer also reads FBX as text.
        if bpy.app.version >= (5,):
            bpy.ops.wm.fbx_import(filepath=path)
        else:
            bpy.ops.import_scene.fbx(filepath=path, use_image_search=False)
    else:
        bpy.context.scene.render.fps = GLTF_FPS
        bpy.ops.import_scene.gltf(filepath=path)


def ordered_bones(armature: Any) -> list[Any]:
    if len(armature.data.bones) > MOST_BONES:
        raise ValueError(f"more than the limit of {MOST_BONES} bones")
    return sorted(armature.data.bones, key=lambda bone: len(bone.parent_recursive))


def curves_by_slot(action: Any) -> Iterator[tuple[Any, list[Any]]]:
    if not hasattr(action, "slots"):  # before Blender 4.4
        yield None, list(action.fcurves)
        return
    for layer in action.layers:
        for strip in layer.strips:
            yield from ((bag.slot, list(bag.fcurves)) for bag in strip.channelbags)


def takes_of(armature: Any) -> Iterator[tuple[str, range]]:
    """Sets up each animation that fits the armature in turn."""
    own = {bone.path_from_id() for bone in armature.pose.bones}
    data, found = armature.animation_data_create(), False
    assigned = {(one.animation_data.action, one) for one in armatures() if one.animation_data}
    for action in sorted(bpy.data.actions, key=lambda action: action != data.action):
        fitting = []
        for slot, curves in curves_by_slot(action):
            moved = {
                curve.data_path.rpartition("].")[0] + "]"
                for curve in curves
                if curve.data_path.startswith("pose.bones")
            }
            if 2 * len(moved & own) > len(moved):
                fitting.append(slot)
        is_anothers = (action, armature) not in assigned and any(action == other for other, _ in assigned)
        if fitting and not is_anothers:
            for bone in armature.pose.bones if found else ():
                bone.matrix_basis.identity()  # what the last take moved and this one does not
            data.use_nla, data.action, found = False, action, True
            if fitting[0]:
                data.action_slot = next((slot for slot in fitting if slot.name_display == armature.name), fitting[0])
            first, last = action.frame_range
            yield action.name, range(round(first), round(last) + 1)
    if not found and bpy.data.actions and any(bone.constraints for bone in armature.pose.bones):
        yield armature.name, range(bpy.context.scene.frame_start, bpy.context.scene.frame_end + 1)


def played(armature: Any, order: list[int], frames: range) -> Any:
    """(frames, bones, 3, 4)."""
    if len(frames) > MOST_FRAMES:
        raise ValueError(f"a take has more than the limit of {MOST_FRAMES:,} frames")
    matrices, flat = np.empty((len(frames), len(order), 3, 4), np.float32), np.empty(16 * len(order), np.float32)
    for row, frame in enumerate(frames):
        bpy.context.scene.frame_set(frame)
        armature.pose.bones.foreach_get("matrix", flat)
        matrices[row] = Y_UP @ np.array(armature.matrix_world) @ flat.reshape(-1, 4, 4).transpose(0, 2, 1)[order]
    return matrices


def meshes_of(armature: Any) -> list[Any]:
    def is_skinned(one: Any) -> bool:
        return any(modifier.type == "ARMATURE" and modifier.object == armature for modifier in one.modifiers)

    shown = (one for one in bpy.context.view_layer.objects if one.type == "MESH" and not one.hide_render)
    return [one for one in shown if is_skinned(one) or (one.parent == armature and one.parent_bone)]


def skin_of(armature: Any, names: list[str]) -> dict[str, Any]:
    """All its meshes as one, at rest. Weights are rows of (vertex, bone, weight)."""
    meshes = meshes_of(armature)
    for one in meshes:
        for modifier in one.modifiers:
            modifier.show_viewport &= modifier.type not in ("SUBSURF", "MULTIRES")
    total = sum(len(one.data.loops) - 2 * len(one.data.polygons) for one in meshes)
    if total > MOST_TRIANGLES:
        raise ValueError(f"more than the limit of {MOST_TRIANGLES:,} triangles")
    for one in meshes if total > KEPT_TRIANGLES else ():
        one.modifiers.new("joined", "WELD").merge_threshold = 1e-6
        one.modifiers.new("lighter", "DECIMATE").ratio = KEPT_TRIANGLES / total
    vertices: list[Any] = []
    faces: list[Any] = []
    weights: list[tuple[int, int, float]] = []
    bones, graph = {name: index for index, name in enumerate(names)}, bpy.context.evaluated_depsgraph_get()
    for one in meshes:
        mesh, first = one.evaluated_get(graph).to_mesh(), len(vertices)
        mesh.calc_loop_triangles()
        groups = {group.index: bones[group.name] for group in one.vertex_groups if group.name in bones}
        for vertex in mesh.vertices:
            own = [(groups[item.group], item.weight) for item in vertex.groups if item.group in groups]
            own = own or [(bones[one.parent_bone], 1.0)] * (one.parent_bone in bones) if one.parent_bone else own
            weights += [(first + vertex.index, bone, weight) for bone, weight in own]
        matrix, step = Y_UP @ np.array(one.matrix_world), -1 if one.matrix_world.is_negative else 1
        vertices += [matrix @ (*vertex.co, 1) for vertex in mesh.vertices]
        faces += [np.add(face.vertices, first)[::step] for face in mesh.loop_triangles]
    return {
        "vertices": np.reshape(vertices, (-1, 3)),
        "faces": np.reshape(faces, (-1, 3)),
        "weights": np.reshape(weights, (-1, 3)),
    }


def armatures() -> list[Any]:
    return [one for one in bpy.context.scene.objects if one.type == "ARMATURE" and one.data.bones]


def extract(what: str, path: str, out: str) -> None:
    load(path)
    for one in bpy.context.scene.objects:
        if one.type == "ARMATURE":
            one.hide_viewport, one.data.pose_position = False, "POSE" if what == "motion" else "REST"
        elif one.type == "MESH" and what == "motion":
            one.modifiers.clear()  # skinning them for every frame would take most of the time
    bpy.context.view_layer.update()
    header = []
    arrays: dict[str, Any] = {}
    for number, armature in enumerate(armatures()):
        bones, render = ordered_bones(armature), bpy.context.scene.render
        names = [bone.name for bone in bones]
        own = {"rest": Y_UP @ np.array(armature.matrix_world) @ np.array([bone.matrix_local for bone in bones])}
        takes: list[str] = []
        if what == "mesh":
            own |= skin_of(armature, names)
        else:
            for name, frames in takes_of(armature):
                own[f"take{len(takes)}"] = played(armature, [armature.pose.bones.find(one) for one in names], frames)
                takes.append(f"{armature.name}/{name}" if len(armatures()) > 1 else name)
        parents = [names.index(bone.parent.name) if bone.parent else -1 for bone in bones]
        header.append({"names": names, "parents": parents, "takes": takes, "fps": render.fps / render.fps_base})
        arrays |= {f"{number}_{key}": value for key, value in own.items()}
    np.savez(out, header=json.dumps(header), **arrays)


if __name__ == "__main__":
    try:
        extract(*sys.argv[sys.argv.index("--") + 1 :])
    except Exception as error:
        print(
            "\ndepthparts:", str(error).strip().rpartition("\n")[2].removeprefix("Error: "), file=sys.stderr, flush=True
        )
    os._exit(0)  # bpy can crash or hang as it shuts down
