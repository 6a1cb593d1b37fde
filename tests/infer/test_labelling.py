import numpy as np
from depthparts.assets.parts import PART
from depthparts.assets.skeleton import JOINT
from depthparts.infer.forest import NODE, Forest, Tree
from depthparts.infer.labelling import label_image

LENS = np.array([100.0, 100, 49.5, 0])
# One leaf, which slightly prefers the left hand to the right.
LEAF = np.array([[[PART["left_hand"], PART["right_hand"], 0, 0, 0], [130, 125, 0, 0, 0]]], np.uint8)
FOREST, WALL = Forest([Tree(np.zeros(1, NODE), LEAF)], False), np.full((1, 100), 2000, np.uint16)


def test_the_skeleton_settles_which_hand_is_which():
    joints = np.full((20, 3), 9.0)
    joints[[JOINT["right_hand"], JOINT["left_hand"]]] = (-0.5, 0, 2), (0.5, 0, 2)
    (labels,) = label_image(FOREST, WALL, LENS, joints)
    assert set(labels[:45]) == {PART["right_hand"]}
    assert set(labels[55:]) == {PART["left_hand"]}


def test_with_no_joint_found_the_labels_are_the_forests():
    assert set(label_image(FOREST, WALL, LENS, np.full((20, 3), np.nan)).ravel()) == {PART["left_hand"]}
