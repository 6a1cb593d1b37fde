import re
from itertools import permutations

import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.mocap.captures import open_takes
from depthparts.mocap.clips import open_clip
from depthparts.mocap.readers import find_motion_files, read_motions
from hypothesis import given
from hypothesis import strategies as st

from .samples import acting, bvh_text, humanoid, positions, standing, wandering, write

ORDERS = ["".join(order) for order in permutations("XYZ")]
MOTION = wandering(5)
TEXT = bvh_text(MOTION)
LINES = TEXT.count("\n")


def assert_reads_right(path):
    motion = read_motions(path)[0]
    expected = positions(MOTION, standing(5))
    found = {joint.name: motion.position(index) for index, joint in enumerate(motion.joints) if joint.name}
    assert found.keys() == expected.keys()
    for name, place in expected.items():
        np.testing.assert_allclose(found[name], place, atol=1e-3)
    return motion


@pytest.mark.parametrize("orders", [*([order] for order in ORDERS), ORDERS])
def test_every_rotation_order_gives_the_same_joints(tmp_path, orders):
    assert_reads_right(write(tmp_path / "a.bvh", bvh_text(MOTION, orders=orders)))


@pytest.mark.parametrize("translations", [None, "offset", "zero"])
@pytest.mark.parametrize("last", [False, True])
def test_position_channels_anywhere_give_the_same_joints(tmp_path, translations, last):
    assert_reads_right(write(tmp_path / "a.bvh", bvh_text(MOTION, translations=translations, positions_last=last)))


@pytest.mark.parametrize(
    "rename",
    [
        str.upper,
        lambda name: f"mixamorig7:{name}",
        lambda name: re.sub("(?<=[a-z])([A-Z])", r" \1", name),
        lambda name: name.replace("Hand_End", "Tip"),
    ],
)
def test_names_are_recognised_however_they_are_spelled(tmp_path, rename):
    skeleton = humanoid() | {"LeftHand_End": ("LeftHand", np.array([8.0, 0, 0]))}
    text = bvh_text(MOTION | {"LeftHand_End": MOTION["Neck"]}, rename=rename, skeleton=skeleton)
    renamed, plain = (open_clip(write(tmp_path / "a.bvh", own)).clip.joints for own in (text, TEXT))
    np.testing.assert_allclose(renamed, plain, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("a.bvh", lambda text: "\ufeff" + text),
        ("a.bvh", lambda text: text.replace("\n", "\r\n")),
        ("a.bvh", lambda text: text.replace("\n", "\r")),
        ("a.bvh", lambda text: text.replace(" ", "\t")),
        ("a.bvh", lambda text: "\n" + text.replace("\n", " \n\n")),
        ("a.bvh", lambda text: text.replace("\n{", " {").rstrip()),
        ("a.bvh", lambda text: re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.8E}", text)),
        ("a.BVH", str),
        ("a.txt", str),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, name, change):
    write(tmp_path / name, change(TEXT))
    write(tmp_path / "notes.txt", "recorded on Monday")
    write(tmp_path / "._a.bvh", "\0\5")
    (path,) = find_motion_files([tmp_path, tmp_path / name])
    assert not assert_reads_right(path).warnings


@pytest.mark.parametrize("declared", [4, 6])
def test_a_wrong_frame_count_reads_every_row_with_a_warning(tmp_path, declared):
    motion = assert_reads_right(write(tmp_path / "a.bvh", TEXT.replace("Frames: 5", f"Frames: {declared}")))
    assert f"says {declared}, but there are 5 rows" in motion.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace("95.000000 ", "", 1), f"line {LINES - 4}: 59 values, but the hierarchy has 60 channels"),
        (TEXT.rsplit(" ", 1)[0] + " N/A\n", f"line {LINES}: 'N/A'"),
        (TEXT.partition("MOTION")[0], f"line {LINES - 8}: .* no MOTION block"),
        (TEXT.replace("OFFSET 0.0 10.0 0.0", "OFFSET 0 10"), "line 8: 2 values"),
        (TEXT.replace("Xrotation", "Wrotation"), "line 5: CHANNELS"),
        (TEXT.replace("95.000000", "95,000000"), "decimals with a point"),
        ("", "line 1"),
    ],
    ids=range(7),
)
def test_a_broken_file_gets_an_error_that_names_the_line(tmp_path, text, message):
    with pytest.raises(InputError, match=f"a.bvh.*{message}"):
        read_motions(write(tmp_path / "a.bvh", text))[0]


@given(st.integers(0, len(TEXT)), st.integers(1, 60), st.sampled_from(["", "}", "{", "x", "\n", " 0 "]))
def test_any_damage_gives_finite_joints_or_a_clear_error(tmp_path_factory, start, length, filler):
    path = write(tmp_path_factory.getbasetemp() / "damaged.bvh", TEXT[:start] + filler + TEXT[start + length :])
    try:
        assert np.isfinite(open_clip(path).clip.joints).all()
    except InputError as error:
        assert "damaged.bvh" in str(error)


def replace_values(text, rows, columns, word):
    header, _, body = text.partition("0.033333\n")
    table = np.array([line.split() for line in body.splitlines()], object)
    table[rows, columns] = word
    return header + "0.033333\n" + "".join(" ".join(row) + "\n" for row in table)


@pytest.mark.parametrize("word", ["nan", "-inf", "-nan(ind)", "1.#QNAN0"])
@pytest.mark.parametrize(("row", "columns"), [(0, np.s_[:]), (2, 1), (4, 7)])
def test_a_frame_with_nan_is_dropped_with_a_warning(tmp_path, word, row, columns):
    expected = open_clip(write(tmp_path / "a.bvh", TEXT)).clip
    opened = open_clip(write(tmp_path / "a.bvh", replace_values(TEXT, row, columns, word)))
    assert opened.clip.frames.tolist() == [frame for frame in range(5) if frame != row]
    np.testing.assert_allclose(opened.clip.joints, expected.joints[opened.clip.frames], atol=0.01)
    assert f"first in frame {row}" in opened.motion.warnings[0]


def test_nan_throughout_is_the_rest_pose_on_an_end_joint_and_an_error_on_a_limb(tmp_path):
    found, expected = (
        open_clip(write(tmp_path / "a.bvh", replace_values(TEXT, np.s_[:], np.s_[-3:], word))) for word in ("nan", "0")
    )
    np.testing.assert_array_equal(found.clip.joints, expected.clip.joints)
    assert "RightFoot" in found.motion.warnings[0]
    with pytest.raises(InputError, match=r"every frame has NaN .* 'RightLeg'"):
        open_clip(write(tmp_path / "a.bvh", replace_values(TEXT, np.s_[:], -4, "nan")))


@pytest.mark.parametrize(
    "text",
    [TEXT[:-200], TEXT[:-200] + "\n", TEXT.rsplit(" ", 1)[0] + " -", TEXT.replace("Frames: 5", "Frames: 9")[:-8]],
    ids=range(4),
)
def test_a_truncated_last_row_is_dropped_with_a_warning(tmp_path, text):
    (motion,) = read_motions(write(tmp_path / "a.bvh", text))
    np.testing.assert_allclose(motion.position(4), positions(MOTION, standing(5))["Head"][:4], atol=1e-3)
    assert "last row is truncated" in motion.warnings[0]


@pytest.mark.parametrize("encoding", ["cp932", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_names_that_are_not_utf8_are_rejected_with_their_line(tmp_path, encoding, newline):
    line = TEXT.splitlines().index("JOINT LeftShoulder") + 1
    (tmp_path / "a.bvh").write_bytes(TEXT.replace("Left", "左").replace("\n", newline).encode(encoding))
    with pytest.raises(InputError, match=f"line {line}: not UTF-8"):
        read_motions(tmp_path / "a.bvh")


def join_actors(texts, has_shared_root):
    hierarchies = "".join(text.removeprefix("HIERARCHY\n").partition("MOTION")[0] for text in texts)
    if has_shared_root:
        hierarchies = "ROOT Scene\n{\nOFFSET 0 0 0\nCHANNELS 0\n" + hierarchies.replace("ROOT", "JOINT") + "}\n"
    rows = [" ".join(row) for row in zip(*(text.splitlines()[-10:] for text in texts), strict=True)]
    return f"HIERARCHY\n{hierarchies}MOTION\nFrames: 10\nFrame Time: 0.033333\n" + "\n".join(rows) + "\n"


@pytest.mark.parametrize("has_shared_root", [False, True])
@pytest.mark.parametrize(
    ("prefixes", "names"), [(("A:", "B:"), ["A:Hips", "B:Hips"]), (("", ""), ["Hips 1", "Hips 2"])]
)
def test_each_actor_is_a_take(tmp_path, has_shared_root, prefixes, names):
    texts = [bvh_text(acting(10, seed), rename=prefix.__add__) for seed, prefix in enumerate(prefixes)]
    takes, _ = open_takes(write(tmp_path / "both.bvh", join_actors(texts, has_shared_root)))
    assert [take.motion.take for take in takes] == names
    for take, text in zip(takes, texts, strict=True):
        np.testing.assert_allclose(take.clip.joints, open_clip(write(tmp_path / "a.bvh", text)).clip.joints, atol=1e-6)


def test_a_prop_with_its_own_root_is_not_a_take(tmp_path):
    prop = "ROOT Ball\n{\nOFFSET 0 0 0\nCHANNELS 1 Xposition\n}\nMOTION\n" + "1\n" * 10
    takes, result = open_takes(write(tmp_path / "a.bvh", join_actors([prop, bvh_text(acting(10))], False)))
    assert ([take.motion.take for take in takes], result.skipped) == ([""], [])
