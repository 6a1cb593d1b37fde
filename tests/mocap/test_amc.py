import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.mocap.readers import read_motions

from .samples import write

ASF = """# a thigh whose x axis is turned onto y, and a shin
:units
  angle deg
:root
  order TX TY TZ RX RY RZ
  axis XYZ
:bonedata
  begin
    name thigh
    direction 0 0 1
    length 2
    axis 0 0 90 XYZ
    dof rx
    limits (-180 180)
  end
  begin
    name shin
    direction 0 0 1
    length 1
    axis 0 0 0 XYZ
  end
:hierarchy
  begin
    root thigh
    thigh shin
  end
"""
AMC = """:FULLY-SPECIFIED
:DEGREES
1
root 0 0 0 0 0 0
thigh 0
2
thigh 90
root 0 5 0 0 0 0
3
root 1 0 0 90 0 90
thigh 0
"""
KNEES = [(0, 0, 2), (2, 5, 0), (3, 0, 0)]


@pytest.mark.parametrize("change", [str, str.rstrip, str.upper, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")])
def test_every_frame_is_where_it_was_worked_out_by_hand_the_last_too(tmp_path, change):
    write(tmp_path / "07.ASF", change(ASF))
    write(tmp_path / "08.asf", "another subject's")
    np.testing.assert_allclose(
        read_motions(write(tmp_path / "07_01.amc", change(AMC)))[0].position(2), KNEES, atol=1e-6
    )


def test_a_lone_skeleton_serves_a_clip_of_any_name(tmp_path):
    write(tmp_path / "actor.asf", ASF)
    assert read_motions(write(tmp_path / "walk.amc", AMC))[0].frames == 3


@pytest.mark.parametrize(
    ("skeletons", "message"),
    [
        ([], "missing. Looked for 07_01.asf and 07.asf"),
        (["08"], "missing"),
        (["a", "b"], "07.asf; a.asf or b.asf could"),
    ],
)
def test_a_missing_or_ambiguous_skeleton_says_what_was_looked_for(tmp_path, skeletons, message):
    for name in skeletons:
        write(tmp_path / f"{name}.asf", ASF)
    with pytest.raises(InputError, match=message):
        read_motions(write(tmp_path / "07_01.amc", AMC))[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (AMC.replace("thigh 90\n", ""), "line 6: .* lacks thigh"),
        (AMC.replace("thigh 90", "thigh 90 1"), "line 7: 2 values"),
        (AMC.replace("thigh 90", "thigh n/a"), "line 7: 'n/a'"),
        (AMC.replace("thigh 90", "tail 90"), "line 7: 'tail' is not a bone"),
    ],
    ids=range(4),
)
def test_a_broken_clip_gets_an_error_that_names_the_line(tmp_path, text, message):
    write(tmp_path / "a.asf", ASF)
    with pytest.raises(InputError, match=message):
        read_motions(write(tmp_path / "a.amc", text))[0]


@pytest.mark.parametrize("ending", ["", "thi", "thigh", "thigh -"])
def test_a_truncated_last_frame_is_dropped_with_a_warning(tmp_path, ending):
    write(tmp_path / "a.asf", ASF)
    (motion,) = read_motions(write(tmp_path / "a.amc", AMC.removesuffix("thigh 0\n") + ending))
    np.testing.assert_allclose(motion.position(2), KNEES[:2], atol=1e-6)
    assert "line 9: the last frame is truncated" in motion.warnings[0]


def test_nan_marks_its_bone_as_missing_in_that_frame(tmp_path):
    write(tmp_path / "a.asf", ASF)
    (motion,) = read_motions(write(tmp_path / "a.amc", AMC.replace("thigh 90", "thigh nan")))
    assert motion.joints[1].missing.tolist() == [False, True, False]
    assert "for thigh in 1 of the frames" in motion.warnings[0]
