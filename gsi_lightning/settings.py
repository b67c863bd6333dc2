"""Validated settings, and building the classes that configs and checkpoints name."""

import importlib
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gsi_lightning.errors import InputError

Built = TypeVar("Built")
Parsed = TypeVar("Parsed", bound=BaseModel)
Fraction = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """Immutable values that refuse unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


def explain(error: ValidationError, prefix: str = "") -> InputError:
    """The first thing that is wrong, as one line in the form that the user typed."""
    first = error.errors()[0]
    key = ".".join(filter(None, [prefix, *map(str, first["loc"])]))
    reason = first["msg"].removeprefix("Value error, ")
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return InputError(f"{key} is not a setting; check its spelling")
    if isinstance(first["input"], dict) or first["type"].startswith("missing"):
        return InputError(f"{key}: {reason}" if key else reason)
    return InputError(f"{key}={first['input']}: {reason}")


def parse(kind: type[Parsed], values: Mapping[str, Any], prefix: str = "") -> Parsed:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise explain(error, prefix) from error


def build(base: type[Built], key: str, config: Mapping[str, Any], *args: Any) -> Built:
    """Build `config["_target_"]`, a subclass of `base`, from the other entries.

    Checkpoints hold such configs, so nothing outside this package is imported or called.
    """
    options = dict(config)
    target = str(options.pop("_target_", ""))
    module, _, name = target.rpartition(".")
    refusal = InputError(f"{key}: {target!r} is not a {base.__name__} of gsi_lightning")
    if not module.startswith("gsi_lightning.") or "__" in module:
        raise refusal
    try:
        kind = getattr(importlib.import_module(module), name)
    except (ModuleNotFoundError, AttributeError) as error:
        raise refusal from error
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise refusal
    try:
        return kind(*args, **options)
    except ValidationError as error:
        raise explain(error, key) from error
