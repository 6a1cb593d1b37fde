import re

import pytest
from depthparts.assets.foundation.work import InProcessPool
from depthparts.mocap.captures import read_captures
from depthparts.mocap.library import PoseSettings, build_library
from depthparts.pipeline.report import load_template

from ..mocap.samples import acting, bvh_text, write

SCORES = {"frames": 10, "mAP": 0.9, "within_10cm": 0.82, "joints": {}, "parts": {}}
SCORES |= {"per_class_accuracy": 0.6, "per_class_accuracy_unpooled": 0.5}
ROOM_SCORES = {"frames": 20, "mAP": 0.5, "within_10cm": 0.49, "people_found": 0.85, "lying_found": 0.3}
ROOM_SCORES |= {"frames_with_a_false_person": 0.05}


def render_summary(tmp_path, metrics, frame_count=3):
    """Return the text above the report's first section."""
    haul = read_captures([write(tmp_path / "a.bvh", bvh_text(acting(frame_count)))], InProcessPool())
    library = build_library(haul, [0], PoseSettings(count=20), 0)
    empty = {name: {} for name in ("coverage", "gallery", "recipe", "credits", "leaves", "times", "predictions")}
    page = load_template().render(metrics=metrics, library=library, images=1, **empty)
    return re.sub("<[^>]*>", "", page.partition("<h2>")[0].replace("</b>", " "))


def test_full_scene_scores_are_beside_single_person_scores(tmp_path):
    text = render_summary(tmp_path, SCORES | {"rooms": ROOM_SCORES})
    for expected in ("82.0% of joints", "49.0% of joints", "85.0% of people", "30.0% of lying people", "5.0% of 20"):
        assert expected in text
    assert "- of lying people" in render_summary(tmp_path, SCORES | {"rooms": ROOM_SCORES | {"lying_found": None}})
    assert "Not trained or scored on full scenes" in render_summary(tmp_path, SCORES)


@pytest.mark.parametrize(("frame_count", "is_generated"), [(3, True), (60, False)])
def test_the_report_says_when_test_poses_are_generated(tmp_path, frame_count, is_generated):
    assert ("test poses are generated" in render_summary(tmp_path, SCORES, frame_count)) == is_generated
