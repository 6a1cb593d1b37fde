import json

import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.parts import PART_NAMES
from depthparts.assets.skeleton import JOINT_NAMES
from depthparts.infer.any_model import load_model
from depthparts.infer.colour.model import ColourModel

ABOUT = {"trained_for": [{}], "credits": [], "inputs": {}}


def load_with_header(source, target, changes):
    with np.load(source) as arrays:
        header = json.loads(str(arrays["header"])) | changes
        np.savez(target, **dict(arrays) | {"header": json.dumps(header)})
    return load_model(target)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"joint_names": JOINT_NAMES[::-1]}, "its joint_names must be head, neck"),
        ({"part_names": PART_NAMES[:-1]}, "its part_names"),
        ({"about": []}, "its about must be"),
        ({"about": {}}, "its about.trained_for"),
        ({"about": ABOUT | {"credits": "text"}}, "its about.credits"),
        ({"about": ABOUT | {"inputs": None}}, "its about.inputs"),
        *(({"about": ABOUT | {"distances": value}}, "about.distances") for value in ("far", [1], [6, 1], [1, np.nan])),
    ],
)
def test_a_malformed_forest_header_is_rejected_by_name(fixed_model, tmp_path, changes, message):
    with pytest.raises(InputError, match=f"changed.npz: .*{message}"):
        load_with_header(fixed_model, tmp_path / "changed.npz", changes)


@pytest.mark.parametrize("key", ["joint_names", "chart_names", "about"])
def test_a_malformed_network_header_is_rejected_by_name(tmp_path, key):
    ColourModel("resnet18", 64, {}, ABOUT).save(tmp_path / "model.npz")
    assert load_model(tmp_path / "model.npz").about == ABOUT
    with pytest.raises(InputError, match=f"its {key}"):
        load_with_header(tmp_path / "model.npz", tmp_path / "changed.npz", {key: ["head"]})
