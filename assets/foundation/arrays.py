"""Names for array types. Shapes and units are given where the arrays are declared."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
BoolArray = NDArray[np.bool_]
FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
Vector = tuple[float, float, float]


def middle(values: FloatArray) -> Any:
    """Near the median along the first axis, from a sample, and many times sooner."""
    sample = np.sort(values[:: len(values) // 64 + 1], axis=0)
    return sample[len(sample) // 2]
