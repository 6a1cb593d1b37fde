import tracemalloc

import cv2
import h5py
import numpy as np
import OpenEXR
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.skeleton import JOINT_NAMES
from depthparts.infer.depth import as_millimetres
from depthparts.pipeline.depth_files import find_depth_files, read_depth
from depthparts.pipeline.labelled_frames import read_labelled_frames
from PIL import Image
from scipy.io import savemat

DEPTH = (1900 + 3 * np.arange(64) + 20 * np.arange(48)[:, None]).astype(np.uint16)
METRES = (DEPTH / 1000).astype(np.float32)
RECORDING = np.stack([DEPTH + index for index in range(8)])
FRAMES_LAST = np.moveaxis(RECORDING, 0, -1).copy()


def read_millimetres(path, scale=None):
    return np.array([as_millimetres(frame, scale) for frame in read_depth(path, (64, 48))])


def write_exr(path, **channels):
    OpenEXR.File({}, channels).write(str(path))


def write_matlab_hdf5(path, array):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["recording"] = array.T


FRAME_WRITERS = {
    "three_channels.png": lambda path: cv2.imwrite(path, np.dstack([DEPTH] * 3)),
    "alpha.png": lambda path: cv2.imwrite(path, np.dstack([DEPTH] * 3 + [np.full_like(DEPTH, 65535)])),
    "little_endian.png": lambda path: cv2.imwrite(path, np.dstack([DEPTH.byteswap()] * 3)),
    "three_channels.npy": lambda path: np.save(path, np.dstack([DEPTH] * 3)),
    "batch.npy": lambda path: np.save(path, DEPTH[None, None]),
    "float64.tif": lambda path: cv2.imwrite(path, DEPTH / 1000),
    "int32.tif": lambda path: Image.fromarray(DEPTH.astype(np.int32)).save(path),
    "z.exr": lambda path: write_exr(path, Z=METRES, R=METRES * 0),
    "grey.exr": lambda path: write_exr(path, R=METRES, G=METRES, B=METRES, A=METRES * 0),
    "layers.exr": lambda path: write_exr(path, **{"Layer.Depth.Z": METRES, "Layer.Normal.Z": METRES * 0}),
    "frame.mat": lambda path: savemat(path, {"depth": METRES, "time": 3}),
    "hdf5.mat": lambda path: write_matlab_hdf5(path, METRES),
}
RECORDING_WRITERS = {
    "first.npy": lambda path: np.save(path, RECORDING),
    "last.npy": lambda path: np.save(path, FRAMES_LAST),
    "last_fortran.npy": lambda path: np.save(path, np.asfortranarray(FRAMES_LAST)),
    "first_fortran.npz": lambda path: np.savez(path, np.asfortranarray(RECORDING)),
    "last.npz": lambda path: np.savez_compressed(path, depth=FRAMES_LAST, fps=30),
    "last.mat": lambda path: savemat(path, {"frames": FRAMES_LAST}),
    "sequence.mat": lambda path: savemat(path, {"frames": FRAMES_LAST[:, :, None]}),
    "hdf5.mat": lambda path: write_matlab_hdf5(path, FRAMES_LAST),
    "pages.tif": lambda path: cv2.imwritemulti(path, list(RECORDING)),
}


@pytest.mark.parametrize("name", FRAME_WRITERS)
def test_every_format_gives_the_same_frame(tmp_path, name):
    FRAME_WRITERS[name](tmp_path / name)
    np.testing.assert_array_equal(read_millimetres(tmp_path / name), DEPTH[None])


@pytest.mark.parametrize("name", RECORDING_WRITERS)
def test_every_layout_gives_the_same_recording(tmp_path, name):
    RECORDING_WRITERS[name](tmp_path / name)
    np.testing.assert_array_equal(read_millimetres(tmp_path / name), RECORDING)


@pytest.mark.parametrize("fraction", [0, 0.3, 0.6, 0.9])
@pytest.mark.parametrize(("name", "write"), [*FRAME_WRITERS.items(), *RECORDING_WRITERS.items()])
def test_a_truncated_file_is_rejected_by_name(tmp_path, name, write, fraction):
    write(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(fraction * path.stat().st_size)])
    with pytest.raises(InputError, match=name):
        read_millimetres(path)


def test_channels_that_differ_are_rejected(tmp_path):
    np.save(tmp_path / "a.npy", FRAMES_LAST[..., :3])
    with pytest.raises(InputError, match="3 channels differ"):
        read_millimetres(tmp_path / "a.npy")


def test_depth_with_eight_significant_bits_is_not_byte_swapped(tmp_path):
    cv2.imwrite(tmp_path / "a.png", coarse := DEPTH // 12 * 256)
    np.testing.assert_array_equal(next(read_depth(tmp_path / "a.png")), coarse)


@pytest.mark.parametrize("dtype", [">u2", "<u2", "<i4", "<f4"])
def test_65535_is_no_reading_in_any_type(tmp_path, dtype):
    stored = np.where(np.eye(48, 64), 65535, 4 * DEPTH).astype(dtype)
    Image.fromarray(stored).save(tmp_path / "a.tif")
    for depth in (read_millimetres(tmp_path / "a.tif", 0.00025)[0], as_millimetres(stored, 0.00025)):
        np.testing.assert_array_equal(depth, np.where(np.eye(48, 64), 0, DEPTH))


@pytest.mark.parametrize("background", [np.inf, 3.4e38, 1e10, 65504, 1000, 100])
def test_a_renderers_background_is_no_reading(background):
    is_hit = np.broadcast_to(np.arange(64) < 10, DEPTH.shape)
    np.testing.assert_array_equal(as_millimetres(np.where(is_hit, METRES, background)), DEPTH * is_hit)


def test_disparity_with_its_invalid_marker_is_rejected():
    with pytest.raises(InputError, match="11-bit disparity"):
        as_millimetres(np.where(np.arange(64) < 56, DEPTH // 3 - 100, 2047))


@pytest.mark.parametrize(
    ("depth_name", "others"),
    [("{}_depth.png", {"{}_color.png": np.uint8, "{}_ir.png": np.uint16}), ("d{}.png", {"c{}.png": np.uint8})],
)
def test_only_the_depth_files_of_a_directory_are_listed(tmp_path, depth_name, others):
    for name, dtype in (others | {depth_name: np.uint16}).items():
        for index in (10, 2):
            cv2.imwrite(tmp_path / name.format(index), DEPTH.astype(dtype))
    assert [path.name for path in find_depth_files([tmp_path])] == [depth_name.format(2), depth_name.format(10)]


def test_a_long_recording_is_not_loaded_whole(tmp_path):
    depth = np.full((150, 240, 320), 2000, np.uint16)
    labels = {"joints": np.ones((150, 20, 3)), "joint_names": JOINT_NAMES, "intrinsics": (285, 285, 159.5, 119.5)}
    np.savez(tmp_path / "a.npz", depth=depth, **labels)
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_depth(tmp_path / "a.npz")) == 150
        assert [batch.frames for batch in read_labelled_frames(tmp_path / "a.npz", 100)] == [100, 50]
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < depth.nbytes / 4


@pytest.mark.parametrize("byte_count", [40, 200])
def test_truncated_png_is_rejected_without_opencv_logging(tmp_path, capfd, byte_count):
    (tmp_path / "a.png").write_bytes(cv2.imencode(".png", DEPTH)[1].tobytes()[:byte_count])
    log_level = cv2.utils.logging.getLogLevel()
    with pytest.raises(InputError, match="truncated"):
        read_millimetres(tmp_path / "a.png")
    assert capfd.readouterr() == ("", "")
    assert cv2.utils.logging.getLogLevel() == log_level
