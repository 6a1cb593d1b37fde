"""The steps round the network, given maps that are right."""

import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.rotations import about
from depthparts.infer.bones import REST, lengths_of
from depthparts.infer.colour.pictures import as_rgb
from depthparts.infer.colour.placing import rays_of, root_of
from depthparts.infer.colour.readings import Reading, Seen, consensus
from depthparts.infer.colour.windows import BLANK, Window, windows_over
from depthparts.render.camera import project
from PIL import Image

LENS = np.array([500.0, 500, 319.5, 239.5])
POSE = REST * (1, -1, -1)


def test_a_pose_is_put_where_it_was_seen():
    rays = rays_of(project(np.add(POSE, (1.2, 0.3, 4)), LENS), LENS)
    rays[5, :2] += 0.3
    np.testing.assert_allclose(root_of(POSE, rays, np.arange(20) != 5), (1.2, 0.3, 4), atol=1e-3)


@pytest.mark.parametrize("window", [Window(100, 60, 50), Window(20.3, 70.1, 300), Window(90, 40, 1000)])
def test_a_windows_pixels_map_back_to_the_pictures(window):
    picture = np.zeros((120, 200, 3), np.uint8)
    picture[40:80, 85:115] = 255
    cut = window.cut(Image.fromarray(picture), 128)
    weights = np.where((cut == BLANK).all(axis=-1), 0, cut[..., 0])
    centre = [np.average(axis + 0.5, weights=weights) / 128 for axis in np.indices(weights.shape)[::-1]]
    np.testing.assert_allclose(window.to_picture(np.array(centre)), (99.5, 59.5), atol=0.3)


@pytest.mark.parametrize("size", [(1920, 1080), (300, 4000), (100, 180), (16_000, 16)])
def test_a_search_covers_the_picture_at_each_scale_with_few_windows(size):
    for windows in windows_over(*size, 128):
        assert len(windows) < 100
        for corner in ((0, 0), np.subtract(size, 1)):
            assert any(np.abs(window.to_shares(np.array(corner)) - 0.5).max() <= 0.5 for window in windows)


def test_location_maps_are_read_at_the_heatmaps_peak(nets):
    import torch
    from depthparts.infer.colour.network import NARROW, WIDE, PoseNetwork, peaks

    heat, locations = torch.zeros(1, 20, 32, 32), torch.zeros(1, 3, 20, 16, 16)
    heat[..., 8:10, 20:22], heat[..., 30, 2] = 0.2, 0.2
    locations[0, :, 5, 4, 10], locations[..., 15, 1] = torch.tensor([0.1, -0.6, 0.2]), 9
    _, places, mass = peaks(heat.log())
    np.testing.assert_allclose(places[0], [(21 / 32, 9 / 32)] * 20)
    np.testing.assert_allclose(mass, 0.8, atol=1e-6)
    features = torch.zeros(1, NARROW, 16, 16), torch.zeros(1, WIDE)
    read, _ = PoseNetwork("resnet18", 128).skeleton(peaks(heat.log()), locations.flatten(1, 2), *features)
    np.testing.assert_allclose(read[0], np.outer(np.arange(20) == 5, (0.1, -0.6, 0.2)), atol=1e-6)


@pytest.mark.parametrize("turns", range(4))
def test_what_is_seen_in_a_turned_window_is_put_back_in_the_picture(turns):
    upright = np.zeros((32, 32), int)
    upright[4, 20] = 1
    seen = np.rot90(upright, turns)
    places = np.tile((np.argwhere(seen)[0, ::-1] + 0.5) / 32, (20, 1))
    charts, uv = 30 * np.eye(25, dtype=np.float32)[7 * seen], np.full((32, 32, 25, 2), 0.2, np.float32)
    outputs = Seen(places, np.c_[places - 0.5, [0.3] * 20], np.ones(20), charts, uv)
    reading = Reading.of(Window(47.5, 15.5, 32), turns, outputs)
    np.testing.assert_allclose(reading.pixels[0], (32 + 20, 4))
    np.testing.assert_allclose(reading.positions[0], (4.5 / 32, -11.5 / 32, 0.3))
    surface = reading.surface(64, 32)
    assert np.argwhere(surface[..., 0]).tolist() == [[4, 52]]
    assert surface[4, 52].tolist() == [7, 51, 51]


def test_the_window_turns_with_someone_who_turns_a_cartwheel():
    turns, series = 0, []
    for angle in np.radians(np.arange(0, 361, 30)):  # clockwise
        pixels = project(POSE @ about(2, angle).T + (0, 0, 4), LENS)
        series.append(turns := Reading(Window.around(pixels), pixels, *[None] * 4, turns).next_turns())
    assert series == [0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 0, 0]


def test_looks_that_disagree_give_the_likelier_place_and_less_confidence():
    window, columns = Window(100, 100, 200), (50, 52, 54, 150, 150, 150)
    looks = [Reading(window, np.tile((u, 9.0), (20, 1)), POSE, np.full(20, 0.9 - u // 99 / 5), 0, 0) for u in columns]
    reading = consensus(looks)
    np.testing.assert_allclose(reading.pixels, [(52, 9)] * 20)
    np.testing.assert_allclose(reading.confidence, 0.45, atol=1e-5)


def test_every_kind_of_picture_becomes_the_same_rgb(tmp_path):
    grey = np.random.default_rng(0).integers(256, size=(20, 30), dtype=np.uint8)
    rgb = np.dstack([grey] * 3)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(rgb)).save(tmp_path / "turned.png", exif=exif)
    deep = grey * np.uint16(257)
    kinds = [grey, grey[..., None], rgb / 255, deep, Image.fromarray(deep), np.dstack([rgb, grey | 255])]
    for picture in (*kinds, Image.open(tmp_path / "turned.png"), Image.fromarray(grey).convert("P")):
        np.testing.assert_array_equal(as_rgb(picture), rgb)
    assert (np.asarray(as_rgb(np.dstack([rgb, grey & 0]))) == BLANK).all()


@pytest.mark.parametrize("picture", [np.zeros((3, 64, 64), np.uint8), np.full((64, 64), 255.0), "a.jpg", [[1]]])
def test_what_is_not_a_picture_is_refused(picture):
    with pytest.raises(InputError, match="a picture"):
        as_rgb(picture)


class Oracle:
    """In place of a network: the truth with noise, if they are in the window."""

    def __init__(self):
        self.rng, self.joints, self.searches = np.random.default_rng(0), None, 0

    def read(self, _, windows, turns=()):
        self.turns = turns
        (window,), joints = windows, POSE + 5 if self.joints is None else self.joints
        pixels = project(joints, LENS) + self.rng.normal(0, 1.5, (20, 2))
        is_seen = (np.abs(window.to_shares(pixels) - 0.5) < 0.5).all(axis=1) & (self.joints is not None)
        pose = (joints - joints[3]) @ window.turn(LENS) * self.rng.normal(1, 0.03) + self.rng.normal(0, 0.015, (20, 3))
        return [Reading(window, pixels, pose, 0.9 * is_seen, None, None)]

    def find(self, picture):
        self.searches += 1
        return self.read(picture, [Window.whole(*picture.size)])[0]


def test_following_keeps_to_a_box_steadies_the_skeleton_and_finds_them_again(nets):
    from depthparts.infer import ColourTracker
    from depthparts.infer.colour.estimator import joints_of

    oracle, picture, raw, steady, truth = Oracle(), Image.new("RGB", (640, 480)), [], [], []
    tracker = ColourTracker(oracle, LENS)
    for frame in range(90):
        oracle.joints = np.add(POSE, (frame / 45 - 1, 0, 4))
        (person,), reading = tracker.follow(picture, LENS, None)
        for series, joints in ((raw, joints_of(reading, LENS)), (steady, person.as_array()[:, :3])):
            series.append(joints)
        truth.append(oracle.joints)
    raw_miss, steady_miss = (np.subtract(series, truth)[30:] for series in (raw, steady))
    assert oracle.searches == 1
    assert np.abs(steady_miss).mean() < np.abs(raw_miss).mean()
    assert np.diff(steady_miss, axis=0).std() < 0.3 * np.diff(raw_miss, axis=0).std()
    assert np.ptp(lengths_of(np.array(steady[30:])), axis=0).max() < 1e-6
    oracle.joints = None
    assert not any(tracker.update(picture) for _ in range(30))
    assert oracle.searches <= 4
    oracle.joints = np.add(POSE, (-1, 0, 6))
    np.testing.assert_allclose(tracker.update(picture)[0].joints["pelvis"].position, (-1, 0, 6), atol=0.4)
    oracle.joints = np.add(POSE @ about(2, np.pi / 2).T, (-1, 0, 6))
    for _ in range(2):  # a repeated time does no harm
        assert np.isfinite(tracker.update(picture, 5.0)[0].as_array()).all()
    assert oracle.turns == [1]
