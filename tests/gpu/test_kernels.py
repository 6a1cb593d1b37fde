"""The GPU against the CPU, on inputs small enough for the simulator."""

import numpy as np
import pytest
from depthparts.assets.foundation.work import InProcessPool
from depthparts.infer.clues import CLUES, SubjectBatch
from depthparts.infer.forest import Forest
from depthparts.infer.labelling import label_image
from depthparts.infer.segmentation import compute_network_input
from depthparts.mocap.captures import Haul
from depthparts.mocap.library import PoseSettings, build_library
from depthparts.pipeline.dataset.studio import Studio
from depthparts.pipeline.recipe import load_recipe
from depthparts.train.depth.refiner_examples import make_refiner_examples, write_batch_clues
from depthparts.train.frames import Frames
from depthparts.train.settings import ForestSettings
from depthparts.train.trainer import train_forest

pytestmark = [pytest.mark.usefixtures("gpu"), pytest.mark.filterwarnings("ignore::RuntimeWarning")]
SMALL = ["camera.width=48", "camera.height=36", "bodies.people=2", "bodies.triangles=1500", "scene.distance=[1,2.5]"]


class Held(list):
    @property
    def frames(self):
        return len(self)

    def read(self, start, stop):
        return iter(self[start:stop])


@pytest.fixture(scope="module")
def crops(body_model):
    library = build_library(Haul(), [], PoseSettings(count=20), 0)
    studio = Studio(library, body_model, load_recipe("demo", SMALL), "train")
    return Held(studio.render_many(studio.scenes(range(3))))


@pytest.fixture(scope="module")
def forest(crops):
    settings = ForestSettings(trees=2, depth=7, min_leaf_pixels=2)
    return Forest(train_forest(Frames.of([crops]), settings, 0, InProcessPool()), symmetric=True)


@pytest.mark.parametrize(("workers", "resident_share"), [(1, 0.5), (2, 0.0)], ids=["resident", "streamed and shared"])
def test_the_tree_is_the_cpus(crops, workers, resident_share, monkeypatch):
    monkeypatch.setattr("depthparts.train.cuda_holding.RESIDENT_SHARE", resident_share)
    monkeypatch.setattr("depthparts.train.trainer.CHUNK_FRAMES", 2)
    monkeypatch.setattr("depthparts.train.cuda_subtrees.BLOCKS", 1)
    settings = ForestSettings(
        trees=1, depth=3, levels_per_round=2, pixels_per_image=50, candidates=512, rows_per_node=100, min_leaf_pixels=5
    )
    (theirs,), (ours,) = (
        train_forest(Frames.of([crops]), settings, 0, pool)
        for pool in (InProcessPool(), InProcessPool(workers, "cuda"))
    )
    assert len(theirs.leaves) >= 7
    np.testing.assert_array_equal(ours.nodes, theirs.nodes)
    np.testing.assert_array_equal(ours.leaves, theirs.leaves)


def test_labels_are_the_cpus(crops, forest, monkeypatch):
    monkeypatch.setattr("depthparts.infer.cuda_forest.PIXELS_PER_LAUNCH", 2 * 48 * 36)
    from depthparts.infer.cuda_forest import CudaForest

    depth = np.array([crops[0].whole(48, 36).depth, crops[1].whole(48, 36).depth, np.zeros((36, 48), np.uint16)])
    expected = np.array([label_image(forest, frame, crops[0].intrinsics) for frame in depth])
    assert len(np.unique(expected)) > 10
    np.testing.assert_array_equal(CudaForest(forest).label(depth, crops[0].intrinsics), expected)


def test_the_finders_input_is_the_cpus(crops):
    from depthparts.assets.foundation.gpu import on_device
    from depthparts.infer.cuda_features import write_network_input

    depth = np.array([crop.whole(48, 36).depth[15:20, 10:40] for crop in crops[:2]])
    depth[0, 0, 0] = 40_000  # would be negative as int16
    expected = compute_network_input(depth)
    device_depth, features = on_device(depth, np.zeros_like(expected))
    write_network_input(device_depth, features)
    assert expected[..., 0].sum() > 20
    np.testing.assert_allclose(features.copy_to_host(), expected, atol=1e-5)


def test_the_refiners_input_is_the_cpus(crops, forest):
    from depthparts.assets.foundation.gpu import on_device
    from depthparts.infer.cuda_features import CudaClueWriter

    examples = make_refiner_examples(Frames.of([crops]), forest, None, np.random.default_rng(0))
    indices = np.array([3, 0])  # a mirror image and an original
    guesses, expected = examples.first_guesses[indices], np.empty((2, CLUES), np.float32)
    write_batch_clues(examples.subjects, indices, guesses, expected)
    scratch, clues = on_device(np.empty_like(examples.subjects.areas[:2]), np.full_like(expected, np.nan))
    writer = CudaClueWriter(SubjectBatch(*on_device(*examples.subjects)), scratch, clues)
    writer.write_clues(*on_device(indices, guesses))
    np.testing.assert_allclose(clues.copy_to_host(), expected, atol=2e-3)
