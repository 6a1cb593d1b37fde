"""Seeded properties of the readers."""

import re
from contextlib import suppress

import numpy as np
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.mocap.clips import open_clip
from hypothesis import given, settings
from hypothesis import strategies as st

from .samples import bvh_text, wandering, write

WORDS = st.sampled_from(
    ["", "{", "}", "0", "-1", "1e9", "1e-300", "nan", "x", "\n", "JOINT a", "begin", "end", ":root", "é"]
)


def edited(text, data):
    """With a few words or lines dropped, doubled or replaced."""
    pieces = re.split(data.draw(st.sampled_from([r"(\s+)", r"(\n)"])), text)
    for _ in range(data.draw(st.integers(1, 3))):
        place = 2 * data.draw(st.integers(0, (len(pieces) - 1) // 2))
        pieces[place] = data.draw(WORDS | st.sampled_from(pieces[::2]))
    return "".join(pieces)


def assert_sound_or_refused(path):
    with suppress(InputError):
        clip = open_clip(path).clip
        assert len(clip.frames)
        assert np.isfinite(clip.joints).all()


@settings(max_examples=300)
@given(st.data())
def test_an_edited_bvh_gives_finite_joints_or_a_clear_error(tmp_path_factory, data):
    text = edited(bvh_text(wandering(2)), data)
    assert_sound_or_refused(write(tmp_path_factory.getbasetemp() / "edited.bvh", text))


@pytest.mark.parametrize("victim", ["asf", "amc"])
@settings(max_examples=200)
@given(st.data())
def test_an_edited_asf_or_amc_gives_finite_joints_or_a_clear_error(real_data, tmp_path_factory, victim, data):
    clip = min((real_data / "cmu").glob("*/*.amc"))
    texts = {"asf": next(clip.parent.glob("*.asf")).read_text(), "amc": clip.read_text().partition("\n3\n")[0]}
    texts[victim] = edited(texts[victim], data)
    paths = [write(tmp_path_factory.getbasetemp() / f"edited/clip.{suffix}", text) for suffix, text in texts.items()]
    assert_sound_or_refused(paths[1])


@given(
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \n"]),
    st.sampled_from([" ", "\t", "   "]),
    st.booleans(),
    st.integers(0, 99),
)
def test_how_a_bvh_is_spaced_and_saved_changes_nothing(tmp_path_factory, line_end, space, has_mark, seed):
    text, path = bvh_text(wandering(3, seed)), tmp_path_factory.getbasetemp() / "spaced.bvh"
    clean = open_clip(write(path, text)).clip.joints
    path.write_bytes(("\ufeff" * has_mark + text.replace(" ", space).replace("\n", line_end)).encode())
    np.testing.assert_array_equal(open_clip(path).clip.joints, clean)
