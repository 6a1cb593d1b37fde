"""The inputs of the finder's U-Net and of the refiner, computed on a GPU from the formulas that the CPU uses."""

from typing import Any

from ..assets.foundation.gpu import DeviceArray, as_device_array, cuda, gpu_kernel
from .clues import JOINTS, SubjectBatch, write_depth_clues, write_point_clues, write_unexplained
from .segmentation import write_pixel_features

PIXEL_THREADS = 128
SUBJECT_THREADS = 64  # two warps: one for the joints' point clues, one for their depth clues
WARP_SIZE = 32


def write_network_input(depth: DeviceArray, features: DeviceArray) -> None:
    """Fill zeroed `features` as `compute_network_input` does, for coarse `depth` (N, H, W) uint16."""
    frame_count, height, _ = depth.shape
    _write_network_input[frame_count * height, PIXEL_THREADS](as_device_array(depth), as_device_array(features))


class CudaClueWriter:
    """Computes what `describe` does, for subjects that are on the GPU."""

    def __init__(self, subjects: SubjectBatch, scratch: DeviceArray, clues: DeviceArray) -> None:
        """`scratch` is (B, P) float32 and `clues`, the output, is (B, CLUES) float32, for batches of B subjects."""
        self._arrays = [as_device_array(array) for array in (*subjects, scratch, clues)]

    def write_clues(self, indices: DeviceArray, guesses: DeviceArray) -> None:
        """Fill `clues` for the subjects at `indices` (B,), given their `guesses` (B, joints, 4)."""
        _write_clues[len(indices), SUBJECT_THREADS](as_device_array(indices), as_device_array(guesses), *self._arrays)


@gpu_kernel
def _write_network_input(depth: Any, features: Any) -> None:
    """A block for each row of each frame."""
    index, row = cuda.blockIdx.x // depth.shape[1], cuda.blockIdx.x % depth.shape[1]
    for column in range(cuda.threadIdx.x, depth.shape[2], PIXEL_THREADS):
        write_pixel_features(depth, index, row, column, features)


@gpu_kernel
def _write_clues(
    indices: Any,
    guesses: Any,
    points: Any,
    areas: Any,
    chances: Any,
    modes: Any,
    point_counts: Any,
    images: Any,
    image_layouts: Any,
    intrinsics: Any,
    scratch: Any,
    clues: Any,
) -> None:
    """A block for each subject. Its threads divide first the points, and then the joints."""
    row, thread = cuda.blockIdx.x, cuda.threadIdx.x
    index, guess = indices[row], guesses[row]
    count = point_counts[index]
    start, stop = thread * count // SUBJECT_THREADS, (thread + 1) * count // SUBJECT_THREADS
    write_unexplained(points[index], guess, start, stop, scratch[row])
    cuda.syncthreads()
    joint = thread % WARP_SIZE
    if joint >= JOINTS:
        return
    if thread < WARP_SIZE:
        write_point_clues(
            points[index],
            areas[index],
            chances[index],
            modes[index],
            count,
            scratch[row],
            guess,
            joint,
            joint + 1,
            clues[row],
        )
    else:
        image, height, width = images[image_layouts[index, 0] :], image_layouts[index, 1], image_layouts[index, 2]
        write_depth_clues(image, height, width, intrinsics[index], guess, joint, joint + 1, clues[row])
