"""Runs inside Blender, with only bpy and numpy: `FOLDER SAMPLES`. For each line that it is sent, it path-traces
FOLDER/scene.npz into FOLDER/image.npy, and answers with a line. The camera is at the origin, looking along -z.
"""

import os
import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np


def set_up(folder: Path, samples: int) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene, data = bpy.context.scene, bpy.data
    render, scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.filter_width = scene.render, samples, 4, 1.0
    render.engine, render.film_transparent, render.threads_mode, render.threads = "CYCLES", True, "FIXED", 1
    render.image_settings.file_format, render.image_settings.color_mode = "OPEN_EXR", "RGBA"
    scene.cycles.denoising_prefilter, scene.cycles.denoising_quality = "NONE", "BALANCED"
    render.filepath = str(folder / "image.exr")
    for name, thing in (("camera", data.cameras.new("camera")), ("sun", data.lights.new("sun", "SUN"))):
        scene.collection.objects.link(data.objects.new(name, thing))
    scene.camera = data.objects["camera"]
    scene.camera.data.sensor_fit, scene.camera.data.clip_start = "HORIZONTAL", 0.01

    # Colours come as the camera sees them, so that they are the rasteriser's to the pixel.
    paint = data.materials.new("paint")
    paint.use_nodes = True
    nodes, link = paint.node_tree.nodes, paint.node_tree.links.new
    texture, surface = nodes.new("ShaderNodeTexImage"), nodes["Principled BSDF"]
    texture.image, texture.extension = data.images.new("albedo", 1, 1, float_buffer=True), "EXTEND"
    link(nodes.new("ShaderNodeTexCoord").outputs["Window"], texture.inputs["Vector"])
    link(texture.outputs["Color"], surface.inputs["Base Color"])
    surface.inputs["Roughness"].default_value, surface.inputs["Specular IOR Level"].default_value = 0.65, 0.2

    scene.world = data.worlds.new("world")
    scene.world.use_nodes, scene.world.cycles.sampling_method = True, "NONE"
    nodes, link = scene.world.node_tree.nodes, scene.world.node_tree.links.new
    height, sky = nodes.new("ShaderNodeVectorMath"), nodes.new("ShaderNodeValToRGB")
    height.name, sky.name, height.operation, sky.color_ramp.elements[1].position = "height", "sky", "DOT_PRODUCT", 0.1
    link(nodes.new("ShaderNodeTexCoord").outputs["Generated"], height.inputs[0])
    link(height.outputs["Value"], sky.inputs[0])
    link(sky.outputs["Color"], nodes["Background"].inputs["Color"])


def add_mesh(vertices: Any, faces: Any, is_smooth: bool) -> Any:
    mesh = bpy.data.meshes.new("mesh")
    mesh.from_pydata(vertices.tolist(), [], faces.tolist(), shade_flat=not is_smooth)
    mesh.materials.append(bpy.data.materials["paint"])
    bpy.context.scene.collection.objects.link(thing := bpy.data.objects.new("mesh", mesh))
    return thing


def trace(given: Any) -> Any:
    """(height, width, 4), linear and premultiplied."""
    from mathutils import Vector

    scene, data, (height, width, _), (fx, fy, cx, cy) = (
        bpy.context.scene,
        bpy.data,
        given["albedo"].shape,
        given["lens"],
    )
    render, camera, sun = scene.render, scene.camera.data, data.objects["sun"]
    render.resolution_x, render.resolution_y = width, height
    render.pixel_aspect_x, render.pixel_aspect_y = max(fy / fx, 1), max(fx / fy, 1)
    camera.sensor_width, camera.lens = 36 * width / max(fx, width), 36 * fx / max(fx, width)
    camera.shift_x, camera.shift_y = ((width - 1) / 2 - cx) / width, (cy - (height - 1) / 2) * fx / fy / width
    sun.rotation_euler = Vector(given["sun"]).to_track_quat("Z", "Y").to_euler()
    sun.data.color, sun.data.energy, sun.data.angle = given["sun_colour"], np.pi, 0.02 + 2 * float(given["softness"])
    nodes = scene.world.node_tree.nodes
    nodes["height"].inputs[1].default_value = given["up"]
    for end, name in zip(nodes["sky"].color_ramp.elements, ("ground_colour", "sky_colour"), strict=True):
        end.color = (*given[name], 1)
    data.images["albedo"].scale(width, height)
    data.images["albedo"].pixels.foreach_set(given["albedo"][::-1].ravel())

    data.batch_remove(list(data.meshes))
    add_mesh(given["vertices"], given["people"], True)
    add_mesh(given["vertices"], given["furniture"], False)
    walls = add_mesh(given["vertices"], given["walls"], False)
    walls.visible_shadow = walls.visible_diffuse = walls.visible_glossy = False  # or they would shut the light out
    ground = add_mesh(given["ground"], np.arange(len(given["ground"])).reshape(-1, 3), False)
    ground.data.materials.clear()
    ground.is_shadow_catcher, ground.visible_diffuse = True, False
    bpy.ops.render.render(write_still=True)
    image, pixels = data.images.load(render.filepath), np.empty(4 * width * height, np.float32)
    image.pixels.foreach_get(pixels)
    data.images.remove(image)
    return pixels.reshape(height, width, 4)[::-1]


if __name__ == "__main__":
    place, count = sys.argv[sys.argv.index("--") + 1 :]
    set_up(Path(place), int(count))
    for _ in sys.stdin:
        np.save(Path(place, "image.npy"), trace(dict(np.load(Path(place, "scene.npz")))))
        print("\ndepthparts: traced", flush=True)
    os._exit(0)  # bpy can crash or hang as it shuts down
