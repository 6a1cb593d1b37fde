"""From a depth image to people's joints."""

import logging
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.errors import InputError
from ..assets.foundation.files import Location
from ..assets.foundation.work import Device, check_device
from ..assets.parts import PART_NAMES
from ..assets.skeleton import JOINT_NAMES
from .depth import checked, distances_in
from .labelling import label_image
from .model import METHODS, Method, Model, model_location
from .people import Person, person_from
from .search import find_people
from .segmentation import Segmenter
from .sightings import Sighting

if TYPE_CHECKING:
    from .cuda_forest import CudaForest

NEARER, FURTHER = 0.5, 1.5  # than it was trained for, at which a model is still trusted
DISCOUNT = 0.25  # what is left of the confidence past those
BATCH_SIZE = 32  # frames that a thread of `predict_many` processes together

log = logging.getLogger(__name__)


class PoseEstimator:
    """Finds people's joints in depth images, raw or with their background removed.

    Depth is (H, W), along the optical axis, with 0 or NaN for no reading. Integers are millimetres and floats
    are metres, unless `depth_scale` gives the metres a unit. Intrinsics are (fx, fy, cx, cy).
    """

    joint_names = JOINT_NAMES
    part_names = PART_NAMES

    def __init__(self, model: Model, device: Device = "cpu", method: Method | None = None) -> None:
        """Devices differ only by rounding. The method is "refined", "parts" or "votes"; by default, the best."""
        self.model, self.device, self.method = model, device, method or model.method
        self._has_warned = False
        self._proven: object = None  # the last camera whose unit a frame has borne out
        if self.method not in METHODS:
            raise InputError(f'the method must be "refined", "parts" or "votes", not {method!r}.')
        check_device(device)
        self._segmenter: Segmenter | None = None  # None runs the U-Net on the CPU
        if device == "cuda":
            from .cuda_segmentation import CudaSegmenter
            from .devices import gpu_count

            gpu_count()
            if model.finder:
                self._segmenter = CudaSegmenter(model.finder.weights, BATCH_SIZE)

    @classmethod
    def load(
        cls, path: str | PathLike[str] | Location, device: Device = "cpu", method: Method | None = None
    ) -> PoseEstimator:
        """For a model at a URL, pass `depthparts.pipeline.locate(url)`."""
        return cls(Model.load(model_location(path)), device, method)

    def predict(self, depth: ArrayLike, intrinsics: ArrayLike, depth_scale: float | None = None) -> list[Person]:
        """The people in the frame, the likeliest first."""
        frame, lens = checked(depth, intrinsics, depth_scale)
        return self._make_people(self._find_in_frame(frame, lens, depth_scale), lens, frame.shape)

    def predict_many(
        self, depth: ArrayLike, intrinsics: ArrayLike, depth_scale: float | None = None
    ) -> Iterator[list[Person]]:
        """The same for each of the frames (N, H, W) of one camera, in batches, with a thread for each core."""
        frames, lens = checked(depth, intrinsics, depth_scale, stacked=True)
        return self._predict_batches(frames, lens, depth_scale)

    def label(self, depth: ArrayLike, intrinsics: ArrayLike, depth_scale: float | None = None) -> IntArray:
        """(H, W) uint8: the likeliest part of each pixel of a person, as an index into `part_names`."""
        frame, lens = checked(depth, intrinsics, depth_scale)
        labels = np.zeros(frame.shape, np.uint8)
        for one in reversed(self._find_in_frame(frame, lens, depth_scale)):
            cut = one.candidate
            own = label_image(self.model.forest, cut.depth, one.lens, one.proposals(self.method)[:, 0, :3])
            np.copyto(labels[cut.window], own, where=own > 0)
        return labels

    def label_many(self, depth: ArrayLike, intrinsics: ArrayLike, depth_scale: float | None = None) -> IntArray:
        """(N, H, W) uint8, for frames of one camera that each show one person with the background removed.

        They are the forest's alone: quicker than `label`'s, which the skeleton corrects, and less accurate.
        """
        frames, lens = checked(depth, intrinsics, depth_scale, stacked=True)
        if self.device == "cuda":
            return self._cuda_forest.label(frames, lens)
        return np.array([label_image(self.model.forest, frame, lens) for frame in frames])

    @cached_property
    def _cuda_forest(self) -> CudaForest:
        from .cuda_forest import CudaForest

        return CudaForest(self.model.forest)

    @property
    def _trusted(self) -> tuple[float, float]:
        near, far = self.model.about.get("distances", (0, np.inf))
        return NEARER * near, FURTHER * far

    def _find_in_frame(self, depth: IntArray, intrinsics: FloatArray, scale: float | None) -> list[Sighting]:
        self._check_distances(depth, intrinsics, scale)
        return find_people(self.model, depth[None], intrinsics, self._segmenter)[0]

    def _predict_batches(self, frames: IntArray, intrinsics: FloatArray, scale: float | None) -> Iterator[list[Person]]:
        def predict_batch(batch: IntArray) -> list[list[Sighting]]:
            return find_people(self.model, batch, intrinsics, self._segmenter)

        thread_count = os.process_cpu_count() or 1
        # A model without a finder rejects full-scene frames. That must not lose the results of the frames before.
        batch_size = min(BATCH_SIZE, -(-len(frames) // thread_count)) if self.model.finder else 1
        batches = [frames[start : start + batch_size] for start in range(0, len(frames), batch_size)]
        with ThreadPoolExecutor(thread_count) as threads:
            results = threads.map(predict_batch, batches, buffersize=2 * thread_count)
            for batch in batches:
                self._check_distances(batch[0], intrinsics, scale)  # a wrong unit explains any error from `results`
                for frame, sightings in zip(batch, next(results), strict=True):
                    self._check_distances(frame, intrinsics, scale)
                    yield self._make_people(sightings, intrinsics, frame.shape)

    def _check_distances(self, depth: IntArray, intrinsics: FloatArray, scale: float | None) -> None:
        # Once a frame has confirmed the unit, a frame that is all out of range means that the lens is covered.
        camera, (near, far) = (depth.shape, intrinsics.tobytes(), scale), self._trusted
        if camera == self._proven or not (distances := distances_in(depth)):
            return
        if distances[0] > far or distances[2] < near:
            raise InputError(f"its readings are {distances[0]:.2g} to {distances[2]:.2g} m away, {self._advice}")
        self._proven = camera
        if not near <= distances[1] <= far:
            self._warn(f"most readings are about {distances[1]:.2g} m away")

    @property
    def _advice(self) -> str:
        return (
            "but the model is trusted from {:.2g} to {:.2g} m. ".format(*self._trusted)
            + "Check the depth scale (--depth-scale), or train for those distances."
        )

    def _warn(self, finding: str) -> None:
        if not self._has_warned:
            log.warning("%s, %s", finding, self._advice)
        self._has_warned = True

    def _make_people(self, sightings: list[Sighting], intrinsics: FloatArray, shape: tuple[int, ...]) -> list[Person]:
        people = []
        for sighting in sightings:
            best = sighting.proposals(self.method)[:, 0]
            distance, (near, far) = float(sighting.survey.points[:, 2].mean()), self._trusted
            if not near <= distance <= far:
                best = best * (1, 1, 1, DISCOUNT)
                self._warn(f"someone is {distance:.1f} m away")
            if (person := person_from(best, intrinsics, shape)).joints:
                people.append(person)
        return people
