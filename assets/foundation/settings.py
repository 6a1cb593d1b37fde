"""The base of every section of a recipe."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


class Section(BaseModel):
    """Validated settings. An attribute's docstring is its comment in the printed recipe."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def within(lowest: float, highest: float) -> AfterValidator:
    """Checks a `[low, high]` pair, if one is given."""

    def check(pair: tuple[float, ...]) -> Any:
        if pair and not (len(pair) == 2 and lowest <= pair[0] <= pair[1] <= highest):
            raise ValueError(f"must be [low, high], in that order, from {lowest:g} to {highest:g}")
        return pair

    return AfterValidator(check)


Span = tuple[float, float]
Share = Annotated[float, Field(ge=0, le=1)]
