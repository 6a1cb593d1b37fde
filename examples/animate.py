"""Runs in Blender: `IN.npz OUT` makes an armature with an action for each take, as FBX, glTF or .blend."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Quaternion

source, out = sys.argv[sys.argv.index("--") + 1 :]
arrays = np.load(source)
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.context.scene.render.fps = 30
bpy.ops.object.armature_add(enter_editmode=True)
armature = bpy.context.object
bones = armature.data.edit_bones
bones.remove(bones[0])
for name, parent, pivot in zip(arrays["names"].tolist(), arrays["parents"], arrays["pivots"], strict=True):
    bone = bones.new(name)
    bone.head, bone.tail = pivot, np.add(pivot, (0, 0.05, 0))  # so that its axes are the armature's
    bone.parent = bones[arrays["names"][parent]] if parent >= 0 else None
bpy.ops.object.mode_set(mode="OBJECT")
armature.rotation_euler.x = np.pi / 2  # Blender's z is up

if "vertices" in arrays:
    mesh = bpy.data.meshes.new("skin")
    mesh.from_pydata(arrays["vertices"].tolist(), [], arrays["faces"].tolist())
    skin = bpy.data.objects.new("skin", mesh)
    bpy.context.collection.objects.link(skin)
    skin.parent = skin.modifiers.new("bones", "ARMATURE").object = armature
    for name, weights in zip(arrays["names"].tolist(), arrays["weights"].T, strict=True):
        group = skin.vertex_groups.new(name=name)
        for vertex in np.flatnonzero(weights).tolist():
            group.add([vertex], weights[vertex], "REPLACE")

for take in (name for name in arrays.files if name.startswith("take")):
    action = armature.animation_data_create().action = bpy.data.actions.new(take)
    action.use_fake_user = True
    for frame, turns in enumerate(arrays[take], 1):
        for name, (x, y, z, w) in zip(arrays["names"].tolist(), turns, strict=True):
            armature.pose.bones[name].rotation_quaternion = Quaternion((w, x, y, z))
            armature.pose.bones[name].keyframe_insert("rotation_quaternion", frame=frame)

for bone in armature.pose.bones:  # an FBX without a skin takes its rest from this
    bone.matrix_basis.identity()
armature.animation_data_create().action = None

if "script" in arrays:  # for the test that none is run
    text = bpy.data.texts.new("start.py")
    text.write(str(arrays["script"]))
    text.use_module = True
    armature.driver_add("location", 0).driver.expression = f"exec({str(arrays['script'])!r}) or 0"

suffix = Path(out).suffix
if suffix == ".fbx":
    bpy.ops.export_scene.fbx(filepath=out, bake_anim_simplify_factor=0, bake_anim_use_nla_strips=False)
elif suffix == ".blend":
    bpy.ops.wm.save_as_mainfile(filepath=out)
else:
    bpy.ops.export_scene.gltf(filepath=out, export_format="GLB" if suffix == ".glb" else "GLTF_SEPARATE")
os._exit(0)
