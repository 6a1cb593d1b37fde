import numpy as np
import pytest
import trimesh
from depthparts.assets.charts import CHART_NAMES
from depthparts.assets.parts import PART_NAMES
from depthparts.mocap.captures import Haul
from depthparts.mocap.library import PoseSettings, build_library
from depthparts.pipeline.dataset.studio import Studio
from depthparts.pipeline.recipe import load_recipe
from depthparts.render.camera import project
from depthparts.render.colour.backdrops import _fill
from depthparts.render.colour.dice import dice_for
from depthparts.render.colour.lens import blur
from depthparts.render.colour.looks import _complexion
from depthparts.render.colour.tiles import tiles
from depthparts.render.renderer import pose_scene
from scipy.ndimage import binary_erosion, convolve1d

from .ray_caster import cast_rays

EVERY_CHANNEL = 'render.channels=["colour", "normals", "surface"]'


@pytest.fixture(scope="module")
def studio(body_model):
    library = build_library(Haul(), [], PoseSettings(count=100), 0)

    def build(*settings, preset="network", **options):
        recipe = load_recipe(preset, [EVERY_CHANNEL, "bodies.people=6", "bodies.triangles=2000", *settings])
        return Studio(library, body_model, recipe, "train", **options)

    return build


def frames_of(studio, count):
    camera = studio.recipe.camera
    return [crop.whole(camera.width, camera.height) for crop in studio.render_many(studio.scenes(range(count)))]


def test_normals_and_surface_are_a_ray_casters(studio):
    own = studio("bodies.dressed=false", "colour.occluded_share=0", "camera.width=64", "camera.height=64")
    (scene,), (frame,) = own.scenes(range(1)), frames_of(own, 1)
    stage = pose_scene(scene, own.cast).stage
    _, hit, shares, grazes = cast_rays(stage.vertices.T, stage.faces, scene.camera.intrinsics, 64, 64)
    seen = (hit >= 0) & ~grazes
    weights, corners = np.c_[1 - shares[seen].sum(axis=1), shares[seen]], stage.faces[hit[seen]]
    mesh = trimesh.Trimesh(stage.vertices.T, stage.faces, process=False)
    normals = trimesh.unitize(np.vecmat(weights, mesh.vertex_normals[corners]))
    points = np.vecmat(weights, own.cast.coat(scene.people[0].figure).points[corners])
    assert seen.sum() > 100
    assert np.median((normals * frame.normals[seen]).sum(axis=1)) > 0.99
    assert np.median(np.linalg.norm(own.cast.atlas.points(frame.surface[seen]) - points, axis=1)) < 0.01
    assert not frame.normals[(hit < 0) & ~grazes].any()


def test_every_channel_shows_the_same_pixels_of_the_same_side(studio):
    chart_sides, part_sides = (
        np.array([("left" in name) - ("right" in name) for name in names]) for names in (CHART_NAMES, PART_NAMES)
    )
    for frame in frames_of(studio("colour.occluded_share=0.5"), 12):
        on_person = frame.labels > 0
        np.testing.assert_array_equal(frame.surface[..., 0] > 0, on_person)
        np.testing.assert_allclose(np.linalg.norm(frame.normals, axis=-1), on_person, atol=0.01)
        assert np.median(frame.normals[on_person, 2]) < -0.5
        assert (chart_sides[frame.surface[..., 0]] * part_sides[frame.labels] < 0).sum() < 0.05 * on_person.sum()


def test_an_occluder_changes_the_colour_where_it_takes_the_labels(studio):
    clear, hidden = (frames_of(studio(f"colour.occluded_share={share}"), 12) for share in (0, 1))
    lost = np.array([(one.labels > 0) & (other.labels == 0) for one, other in zip(clear, hidden, strict=True)])
    change = np.array([np.abs(one.colour - other.colour.astype(int)) for one, other in zip(clear, hidden, strict=True)])
    assert lost.sum() > 500
    assert change[lost].mean() > 20
    assert np.median(change[~lost]) <= 1
    assert sum(one.visible.sum() for one in hidden) < sum(one.visible.sum() for one in clear)


def test_colour_leaves_a_sensors_depth_as_it_was(studio):
    with_colour = frames_of(studio("colour.occluded_share=0", preset="demo"), 3)
    for one, other in zip(with_colour, frames_of(studio("render.channels=[]", preset="demo"), 3), strict=True):
        np.testing.assert_array_equal(one.depth, other.depth)
        assert (one.colour.shape, other.colour.size, other.channels) == ((240, 320, 3), 0, {})


def test_a_room_has_colour_and_normals_everywhere_and_a_surface_on_its_people(studio):
    for frame in frames_of(studio("sensor.model=none", "rooms.people=[2,2]", preset="demo", rooms=True), 3):
        assert frame.normals.any(axis=-1).all()
        np.testing.assert_array_equal(frame.surface[..., 0] > 0, frame.instances > 0)
        assert frame.colour.std() > 5


def test_a_camera_that_fills_the_image_has_the_person_in_its_middle(studio):
    for frame in frames_of(studio("camera.fill=[0.8,0.8]", "scene.sideways=0.6"), 10):
        pixels = project(frame.joints, frame.intrinsics)
        assert 0.55 < np.ptp(pixels, axis=0).max() / 160 < 0.8
        assert np.abs((pixels.min(axis=0) + pixels.max(axis=0)) / 2 - 79.5).max() < 12


def test_skin_runs_evenly_from_the_darkest_to_the_palest():
    tones = np.array([_complexion(dice_for(seed, "skin")) for seed in range(1000)])
    assert np.histogram(tones[:, 0], [0.2, 0.4, 0.6, 0.8, 1])[0].min() > 80
    assert (tones[:, 0] > tones[:, 2]).all()


@pytest.mark.parametrize("is_round", [False, True])
def test_a_shape_covers_the_pixels_inside_it(is_round):
    image, white = np.zeros((4, 90, 400), np.float32), np.float32([1, 1, 1, 0, 0, 0, 0, 1, 0, 0])
    _fill(image, (210.0, 30.0, 220.0, 25.0, 0.1, is_round), white, 1.0, tiles())
    y, x = np.indices((90, 400)) - np.array([30, 209.5])[:, None, None]
    along, aside = (x * np.cos(0.1) + y * np.sin(0.1)) / 220, (y * np.cos(0.1) - x * np.sin(0.1)) / 25
    inside = np.hypot(along, aside) <= 1 if is_round else np.maximum(abs(along), abs(aside)) <= 1
    assert (image != inside).sum() < 0.002 * inside.sum()


def test_blur_is_scipys():
    image = np.random.default_rng(0).random((3, 20, 30), np.float32)
    expected = convolve1d(convolve1d(image, [0.1, 0, 0.8, 0, 0.1], 1), [0.3, 0, 0.4, 0, 0.3], 2)
    blur(image, 0.3, 0.1, 2)
    np.testing.assert_allclose(image[:, 2:-2, 2:-2], expected[:, 2:-2, 2:-2], atol=1e-6)


def test_blender_lights_the_person_that_the_rasteriser_drew(studio, blender):
    settings = ["camera.fill=[]", "camera.width=90", "camera.height=70", "camera.intrinsics=[100,90,38,37]"]
    settings += ["scene.distance=[3,3]", "colour.samples=4", "colour.occluded_share=0"]
    (ours,), (traced,) = (frames_of(studio(*settings, f"render.backend={name}"), 1) for name in ("builtin", "blender"))
    np.testing.assert_array_equal(ours.surface, traced.surface)
    inside = binary_erosion(ours.labels > 0)
    assert np.corrcoef(ours.colour[inside].ravel(), traced.colour[inside].ravel())[0, 1] > 0.85
    assert (ours.colour[inside] != traced.colour[inside]).mean() > 0.5
