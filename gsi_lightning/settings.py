"""Validated settings, and their errors in the form that the user typed."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gsi_lightning.errors import InputError

Fraction = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """Immutable values that refuse unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


def setting_error(error: ValidationError, prefix: str = "") -> InputError:
    """The first thing that is wrong, as one line in the form that the user typed."""
    first = error.errors()[0]
    names = [prefix, *map(str, first["loc"])]
    key = ".".join(name for name in names if name)
    reason = first["msg"].removeprefix("Value error, ")
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return InputError(f"{key} is not a setting; check its spelling")
    if isinstance(first["input"], dict) or first["type"].startswith("missing"):
        return InputError(f"{key}: {reason}" if key else reason)
    return InputError(f"{key}={first['input']}: {reason}")


def parse[Parsed: BaseModel](
    kind: type[Parsed], values: Mapping[str, Any], prefix: str = ""
) -> Parsed:
    """Validate `values`. An error names the key, with `prefix` before it."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise setting_error(error, prefix) from error
