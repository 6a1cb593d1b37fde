"""Matrix products whose left factor is read through offsets, so that a convolution need not copy its windows.

Prediction on a CPU uses these, so that it need not import torch.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from ..assets.foundation.arrays import FloatArray, IntArray
from ..assets.foundation.jit import kernel

ROWS, LANES = (6, 32) if "+avx512f" in get_host_cpu_features() else (6, 16)  # as many sums as the registers hold
NARROWEST = 16  # a product's width is a multiple of this
DEPTH = 192  # terms at a time, so that the right factor's share stays in the nearest cache


@kernel
def add_product(
    out: FloatArray, places: IntArray, left: FloatArray, rows: IntArray, terms: IntArray, right: FloatArray
) -> None:
    """To `out[places[m] + n]`, add the sum over k of `left[rows[m] + terms[k]] * right[k, n]`."""
    width, whole = right.shape[1], len(rows) - len(rows) % ROWS
    assert width % NARROWEST == 0
    panels = np.empty(DEPTH * width + NARROWEST, np.float32)
    panels = panels[-(panels.ctypes.data // 4) % NARROWEST :]  # on a cache line
    for first in range(0, len(terms), DEPTH):
        own = terms[first : first + DEPTH]
        for column in range(0, width, LANES):
            lanes = min(LANES, width - column)
            for term in range(len(own)):
                source, target = right[first + term, column:], panels[column * DEPTH + term * lanes :]
                for lane in range(lanes):
                    target[lane] = source[lane]
        for start in range(0, whole, 8 * ROWS):
            for column in range(0, width, LANES):
                for row in range(start, min(start + 8 * ROWS, whole), ROWS):
                    if width - column >= LANES:
                        _wide_tile(out, places, left, rows, own, panels, row, column)
                    else:
                        _narrow_tile(out, places, left, rows, own, panels, row, column)
        for column in range(0, width, LANES):
            for row in range(whole, len(rows)):
                if width - column >= LANES:
                    _wide_row(out, places, left, rows, own, panels, row, column)
                else:
                    _narrow_row(out, places, left, rows, own, panels, row, column)


def _tile(height: int, lanes: int) -> Any:
    """The innermost loop. numba cannot keep an array in registers, so it is spelled out in vectors."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays = [
            context.make_array(kind)(context, builder, one)
            for kind, one in zip(signature.args, values[:6], strict=False)
        ]
        (out, places, left, rows, terms, panels), (row, column) = (one.data for one in arrays), values[6:]
        vector, index = ir.VectorType(ir.FloatType(), lanes), row.type
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f32"
        )

        def vector_at(array: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array, [offset]), vector.as_pointer())

        def item(array: Any, offset: Any) -> Any:
            return builder.load(builder.gep(array, [offset]))

        lines = [builder.add(row, index(line)) for line in range(height)]
        starts = [builder.gep(left, [item(rows, line)]) for line in lines]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in lines]
        panel = builder.gep(panels, [builder.mul(column, index(DEPTH))])
        with cgutils.for_range(builder, arrays[4].nitems) as loop:
            factors = builder.load(vector_at(panel, builder.mul(loop.index, index(lanes))), align=4)
            term = item(terms, loop.index)
            for start, total in zip(starts, sums, strict=True):
                one = builder.insert_element(vector(None), item(start, term), index(0))
                each = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), lanes)(None))
                builder.store(builder.call(fused, [each, factors, builder.load(total)]), total)
        for line, total in zip(lines, sums, strict=True):
            target = vector_at(out, builder.add(item(places, line), column))
            builder.store(builder.fadd(builder.load(target, align=4), builder.load(total)), target, align=4)

    def typed(
        _: Any, out: Any, places: Any, left: Any, rows: Any, terms: Any, panels: Any, row: Any, column: Any
    ) -> Any:
        arrays = out, places, left, rows, terms, panels
        if all(one.layout == "C" for one in arrays) and out.dtype == left.dtype == types.float32:
            return types.void(*arrays, types.intp, types.intp), emit
        return None

    return intrinsic(typed)


_wide_tile, _narrow_tile, _wide_row, _narrow_row = (
    _tile(height, lanes) for height in (ROWS, 1) for lanes in (LANES, NARROWEST)
)
