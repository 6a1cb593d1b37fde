"""Several numbers as one value inside a kernel, for loops too short for the compiler to vectorise.

Arithmetic, comparisons, `&`, `|`, `min` and `max` work lane by lane, and a plain number stands in every lane. So one
`formula` serves lanes, plain numbers and a GPU. LLVM fits them to whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, overload, register_model, type_callable

from .jit import formula

LANES = 8  # unless a load asks for more


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _InRegisters(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    value = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(context.get_value_type(lanes)(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, lanes.count)(None))


def _shared(*kinds: Any) -> Lanes | None:
    """The one kind of lanes among these, if the rest are plain numbers of a kind that they can hold."""
    found = {kind for kind in kinds if not isinstance(kind, types.Number | types.Boolean)}
    if len(found) != 1 or not isinstance(lanes := found.pop(), Lanes):
        return None
    is_lossy = not isinstance(lanes.dtype, types.Float) and any(isinstance(kind, types.Float) for kind in kinds)
    return None if is_lossy else lanes


def _define(operation: Callable[..., Any], emit: Callable[..., Any], gives_truth: bool = False) -> None:
    def typed(first: Any, second: Any) -> Lanes | None:
        lanes = _shared(first, second)
        return Lanes(types.boolean, lanes.count) if lanes and gives_truth else lanes

    def lowered(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _shared(*signature.args)
        assert lanes
        both = (_spread(context, builder, *one, lanes) for one in zip(values, signature.args, strict=True))
        return emit(builder, lanes.dtype, *both)

    type_callable(operation)(lambda _: typed)
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes), (Lanes, types.Boolean)):
        lower_builtin(operation, *kinds)(lowered)


def _instruction(for_floats: str, for_integers: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        return getattr(builder, for_floats if isinstance(dtype, types.Float) else for_integers)(a, b)

    return emit


def _comparison(sign: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if isinstance(dtype, types.Float):
            return builder.fcmp_ordered(sign, a, b)
        return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(sign, a, b)

    return emit


def _choice(sign: str) -> Callable[..., Any]:
    return lambda builder, dtype, a, b: builder.select(_comparison(sign)(builder, dtype, a, b), a, b)


for _operation, _emit in {
    operator.add: _instruction("fadd", "add"),
    operator.sub: _instruction("fsub", "sub"),
    operator.mul: _instruction("fmul", "mul"),
    operator.truediv: _instruction("fdiv", ""),
    operator.floordiv: _instruction("", "udiv"),  # of numbers that are not negative
    operator.and_: _instruction("", "and_"),
    operator.or_: _instruction("", "or_"),
    min: _choice("<"),
    max: _choice(">"),
}.items():
    _define(_operation, _emit)  # type: ignore[arg-type]
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), _comparison(_sign), gives_truth=True)


def _builtin(typed: Callable[..., Any]) -> Any:
    return intrinsic(prefer_literal=True)(typed)


@_builtin
def counting(_: Any, first: Any) -> Any:
    """`first` and the seven numbers after it, in its own type."""
    lanes = Lanes(types.unliteral(first))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        steps = context.get_value_type(lanes)(list(range(LANES)))
        add = builder.fadd if isinstance(first, types.Float) else builder.add
        return add(_spread(context, builder, values[0], first, lanes), steps)

    return lanes(first), emit


@_builtin
def where(_: Any, truth: Any, chosen: Any, other: Any) -> Any:
    lanes = _shared(chosen, other)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        assert lanes
        both = (_spread(context, builder, *one, lanes) for one in zip(values[1:], (chosen, other), strict=True))
        return builder.select(values[0], *both)

    return lanes and (lanes(truth, chosen, other), emit)


@_builtin
def bits_of(_: Any, truth: Any) -> Any:
    """A bit for each lane: 0 if none is true."""
    assert truth.count == LANES, "only for the usual number of lanes"
    return types.uint8(truth), lambda _, builder, __, values: builder.bitcast(values[0], ir.IntType(LANES))


@_builtin
def converted(_: Any, lanes: Any, dtype: Any) -> Any:
    """As numpy's `astype` gives, for values that fit."""
    source, result = lanes.dtype, Lanes(dtype.dtype, lanes.count)
    is_wider = result.dtype.bitwidth > source.bitwidth
    if isinstance(source, types.Float):
        name = ("fpext" if is_wider else "fptrunc") if isinstance(result.dtype, types.Float) else "fptosi"
    else:
        widening, to_float = ("sext", "sitofp") if source.signed else ("zext", "uitofp")
        name = to_float if isinstance(result.dtype, types.Float) else widening if is_wider else "trunc"

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, name)(values[0], context.get_value_type(result))

    return result(lanes, dtype), emit


def _running_max(builder: Any, values: Any, backwards: bool) -> Any:
    assert values.type.count == LANES, "only for the usual number of lanes"
    for step in (1, 2, 4):
        sources = [min(lane + step, LANES - 1) if backwards else max(lane - step, 0) for lane in range(LANES)]
        shifted = builder.shuffle_vector(values, values, ir.VectorType(cgutils.int32_t, LANES)(sources))
        values = _choice(">")(builder, types.float32, values, shifted)
    return values


@_builtin
def running_max(_: Any, floats: Any, backwards: Any) -> Any:
    """The largest of each lane and those before it, or of it and those after."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[1], *(_running_max(builder, values[0], way) for way in (True, False)))

    return floats(floats, types.boolean), emit


@_builtin
def largest(_: Any, floats: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(_running_max(builder, values[0], True), cgutils.int32_t(0))

    return floats.dtype(floats), emit


def _address(context: Any, builder: Any, array: Any, values: Any, lanes: Lanes) -> Any:
    item = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
    return builder.bitcast(item, context.get_value_type(lanes).as_pointer())


@_builtin
def load_many(_: Any, array: Any, start: Any, count: Any) -> Any:
    """Of a contiguous array, taken as flat. `count` is a constant. Nothing checks that the array is long enough."""
    if array.layout != "C" or not isinstance(count, types.IntegerLiteral):
        return None
    lanes = Lanes(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, lanes), align=1)

    return lanes(array, types.intp, count), emit


@formula
def load(array: Any, start: Any) -> Any:
    return load_many(array, start, LANES)


@_builtin
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values, lanes), align=1)

    return (types.void(array, types.intp, lanes), emit) if array.layout == "C" and array.dtype == lanes.dtype else None


@_builtin
def gather(_: Any, source: Any, places: Any) -> Any:
    """From a contiguous array, or from other lanes, which is one instruction if they fit a register."""
    assert places.dtype.signed
    result = Lanes(source.dtype, places.count)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def item(place: Any) -> Any:
            if isinstance(source, Lanes):
                return builder.extract_element(values[0], place)
            return builder.load(builder.gep(context.make_array(source)(context, builder, values[0]).data, [place]))

        found = context.get_value_type(result)(None)
        for lane in map(cgutils.int32_t, range(places.count)):
            found = builder.insert_element(found, item(builder.extract_element(values[1], lane)), lane)
        return found

    return (result(source, places), emit) if isinstance(source, Lanes) or source.layout == "C" else None


@formula
def truncated(value: Any) -> Any:
    """A float, or lanes of them, as int32."""
    return np.int32(value)


@overload(truncated, jit_options={"forceinline": True})  # type: ignore[untyped-decorator]
def _truncated_lanes(value: Any) -> Any:
    def implementation(value: Any) -> Any:
        return converted(value, np.int32)

    return implementation if isinstance(value, Lanes) else None
