"""The names of the 24 charts of the body's surface, in DensePose's order."""

_LIMBS = (
    (("right", "left"), "upper_leg"),
    (("right", "left"), "lower_leg"),
    (("left", "right"), "upper_arm"),
    (("left", "right"), "lower_arm"),
)
CHART_NAMES = (
    *("background", "torso_back", "torso_front", "right_hand", "left_hand", "left_foot", "right_foot"),
    *(f"{side}_{limb}_{half}" for sides, limb in _LIMBS for half in ("back", "front") for side in sides),
    *("head_right", "head_left"),
)
CHARTS = len(CHART_NAMES)  # with the background
CHART = {name: number for number, name in enumerate(CHART_NAMES)}
WHOLE_UV = 255  # a stored U or V of 1
