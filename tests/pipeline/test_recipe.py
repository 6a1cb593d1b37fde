import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.pipeline.recipe import PRESETS, load_recipe

from ..commands import ROOT, succeed


@pytest.mark.parametrize("preset", PRESETS)
def test_a_printed_recipe_is_commented_and_reads_back_the_same(tmp_path, preset):
    text = succeed("recipe", preset, '--set=poses.credit=a "b" \\ c').out
    (tmp_path / "r.toml").write_bytes(("\ufeff" + text).replace("\n", "\r\n").encode())
    assert load_recipe(str(tmp_path / "r.toml")) == load_recipe(preset, ['poses.credit=a "b" \\ c'])
    assert "# The most splits on the way to a leaf.\ndepth" in text


def test_the_paper_recipe_is_the_papers():
    recipe = load_recipe("paper")
    assert (recipe.poses.count, recipe.poses.min_distance, recipe.dataset.images) == (100_000, 0, 900_000)
    forest = recipe.forest
    assert (forest.trees, forest.depth, forest.images_per_tree, forest.pixels_per_image) == (3, 20, 300_000, 2000)


def test_the_fixed_test_is_as_the_docs_describe_it():
    test = load_recipe(str(ROOT / "benchmarks/people_test.toml"))
    assert (test.dataset.test_images, test.scene.heading, test.scene.distance) == (5000, (-120, 120), (1.5, 4))
    assert (test.bodies.height, test.bodies.dressed, test.sensor.model) == ((1.1, 2.05), True, "structured_light")


def test_mocap_paths_are_relative_to_the_recipe(tmp_path):
    (tmp_path / "r.toml").write_text('[poses]\nmocap = ["clips"]')
    assert load_recipe(str(tmp_path / "r.toml")).poses.mocap == (str(tmp_path / "clips"),)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("forest.dept=3", r"forest.dept is not a setting. Did you mean forest.depth\?"),
        ("forest.depth=0", "forest.depth = 0"),
        ("sensor.model=kinect", "sensor.model.*time_of_flight"),
        ("scene.distance=[4,2]", r"scene.distance.*\[low, high\]"),
        ("scene.distance=3", "square brackets"),
        ("camera.width=100000", "camera.width.*8192"),
        ("camera.intrinsics=[570,570,319.5,239.5]", "640x480, not 320x240"),
        ("sensor.model=Stereo", "Did you mean active_stereo"),
        ("bodies.dressed=flase", r"bodies.dressed.*Did you mean false\?"),
        ("forest.depth=400", "nearest valid value is 40"),
        ("sensor=none", "such as sensor.model"),
        ("seed.x=1", "seed"),
        ("depth", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named(assignment, message):
    with pytest.raises(InputError, match=message):
        load_recipe("demo", [assignment])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("a = " + "[" * 100_000, "nested too deeply", id="nesting"),
        pytest.param("#" * 17_000_000, "limit of 16 MB", id="size"),
        pytest.param("[dataset]\nimages = 90_000_000\nshard_images = 1", "nearest valid value is 450", id="shards"),
    ],
)
def test_a_recipe_past_a_limit_is_refused(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(str(tmp_path / "r.toml"))


@pytest.fixture
def camera_file(tmp_path):
    (tmp_path / "ward.toml").write_text('preset = "kinect2"\nheight = 2.5\ntilt = 35')
    return tmp_path / "ward.toml"


def test_an_explicit_setting_wins_over_the_camera_file(camera_file, tmp_path):
    recipe = load_recipe("demo", [f"camera.file={camera_file}", "sensor.model=none", "camera.pitch=[0,5]"])
    assert (recipe.sensor.model, recipe.camera.pitch, recipe.camera.elevation) == ("none", (0, 5), (2.3, 2.7))
    (tmp_path / "r.toml").write_text('[camera]\nfile = "ward.toml"\n[sensor]\nmodel = "mix"')
    assert load_recipe(str(tmp_path / "r.toml")).sensor.model == "mix"


@pytest.mark.parametrize("assignment", ["camera.width=320", "camera.intrinsics=[300,300,255.5,211.5]"])
def test_a_calibration_that_contradicts_the_camera_file_is_rejected(camera_file, assignment):
    with pytest.raises(InputError, match=f"{assignment.split('=')[0]} = .* conflicts with camera.file"):
        load_recipe("demo", [f"camera.file={camera_file}", assignment])


def test_the_camera_file_replaces_only_the_unedited_settings_of_a_printed_recipe(camera_file, tmp_path):
    text = load_recipe("demo", ["camera.pitch=[0,5]"]).to_toml()
    (tmp_path / "r.toml").write_text(text.replace('file = ""', 'file = "ward.toml"'))
    recipe = load_recipe(str(tmp_path / "r.toml"))
    assert (recipe.camera.width, recipe.sensor.model, recipe.camera.pitch) == (512, "time_of_flight", (0, 5))


def test_a_rolled_camera_is_rendered_upright(camera_file):
    camera_file.write_text("size = [320, 240]\nintrinsics = [280, 290, 150, 110]\nroll = 90")
    camera = load_recipe("demo", [f"camera.file={camera_file}"]).camera
    assert (camera.width, camera.height, camera.intrinsics) == (240, 320, (290, 280, 129, 150))
