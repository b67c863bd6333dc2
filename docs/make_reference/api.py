"""The page on the public names of the package."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import gsi_lightning as gsi
from docs.make_reference.docstrings import (
    arguments,
    attributes,
    description,
    meaning,
    one_line,
    own_classes,
    sections,
)
from docs.make_reference.markdown import NOTICE, link, table
from gsi_lightning.recognition.explaining import explain
from gsi_lightning.recognition.exporting import export_onnx
from gsi_lightning.recognition.searching import Candidate, Identification
from gsi_lightning.registry import Registered
from gsi_lightning.rendering.gsi import Drawn
from gsi_lightning.settings import Settings
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.recording import Recording

# The manual uses these too, although they must be imported from their modules.
OTHER_NAMES = (Identification, Candidate, explain, export_onnx, Drawn, Recording, Conventions)
API_OPENING = f"""\
# Python reference

This page lists every public name, as you get it with `import gsi_lightning as gsi`. For worked
examples, see [training](../python.md), [recognition](../api.md) and
[your own classes](../extending.md). The [glossary](../glossary.md) explains the terms.

{NOTICE}"""


def signature(name: str, function: Callable) -> str:
    """A call's form, with the annotations as they are written in the source."""
    found = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [each for each in found.parameters.values() if each.name not in ("self", "cls")]
    found = found.replace(parameters=parameters)
    if inspect.isclass(function):
        found = found.replace(return_annotation=found.empty)
        if fields(function):  # Their types are in the table of attributes.
            plain = [each.replace(annotation=each.empty) for each in parameters]
            found = found.replace(parameters=plain)
    return name + found.format(max_width=88 - len(name), quote_annotation_strings=False)


def fields(kind: type) -> list[str]:
    """The attributes from which a dataclass, named tuple or pydantic class is built."""
    for listing in ("model_fields", "__dataclass_fields__", "_fields"):
        if hasattr(kind, listing):
            return list(getattr(kind, listing))
    return []


def docstring_paragraphs(thing: Any) -> Iterator[str]:
    yield description(thing)
    entries = [f"- `{names}`: {text}" for names, text in arguments(thing).items()]
    yield "\n".join(entries)
    found = sections(thing)
    if "Returns" in found:
        yield f"**Returns:** {found['Returns']}"
    if "Example" in found:
        yield f"```pycon\n{found['Example']}\n```"


def attribute_table(kind: type) -> str:
    rows = {}
    for base in reversed(own_classes(kind)):
        for name, attribute in attributes(base).items():
            if name.startswith("_"):
                continue
            # A subclass may set a class variable, so its default is shown.
            is_class_variable = attribute.annotation.startswith("ClassVar")
            shown = f"{name} = {getattr(kind, name)!r}" if is_class_variable else name
            rows[name] = [f"`{shown}`", f"`{attribute.annotation}`", meaning(kind, name)]
    return table(["Attribute", "Type", "Meaning"], list(rows.values())) if rows else ""


def methods(kind: type) -> Iterator[tuple[str, Any]]:
    """The public methods and properties that a class defines itself."""
    for name, member in vars(kind).items():
        if name.startswith("_") and name != "__call__":
            continue
        if not (inspect.isroutine(member) or isinstance(member, property)):
            continue
        # A hook of Lightning's, say, is explained where it comes from.
        is_override = any(hasattr(base, name) for base in kind.__bases__)
        if function_of(member).__doc__ or not is_override:
            yield name, member


def function_of(member: Any) -> Callable:
    """The function behind a property or a class method."""
    if isinstance(member, property):
        return member.fget
    if isinstance(member, cached_property):
        return member.func
    return getattr(member, "__func__", member)


def class_paragraphs(kind: type) -> Iterator[str]:
    if fields(kind) or "__init__" in vars(kind):
        yield f"```text\n{signature(kind.__name__, kind)}\n```"
    yield from docstring_paragraphs(kind)
    bases = [base for base in kind.__bases__ if base not in (object, tuple, Registered, Settings)]
    if bases:
        yield f"It is a subclass of {' and '.join(f'`{base.__name__}`' for base in bases)}."
    if not arguments(kind) or not fields(kind):  # Otherwise `Args:` has described the fields.
        yield attribute_table(kind)

    for name, member in methods(kind):
        function = function_of(member)
        yield f"### `{kind.__name__}.{name}`"
        if isinstance(member, property | cached_property):
            result = inspect.get_annotations(function, format=Format.STRING)["return"]
            yield f"```text\n{name}: {result}\n```"
        else:
            yield f"```text\n{signature(name, function)}\n```"
        yield from docstring_paragraphs(function)


def heading(name: str, thing: Any) -> str:
    """Anchors ignore letter case, so `gsi.Dataset` and `gsi.dataset` must differ by more."""
    return f"class `{name}`" if inspect.isclass(thing) else f"`{name}`"


def api_paragraphs() -> Iterator[str]:
    things = {f"gsi.{name}": getattr(gsi, name) for name in sorted(gsi.__all__, key=str.lower)}
    things |= {thing.__name__: thing for thing in OTHER_NAMES}
    yield API_OPENING
    rows = []
    for name, thing in things.items():
        first_sentence = re.split(r"(?<=\.)\s", description(thing))[0]
        rows.append([link(heading(name, thing), name), one_line(first_sentence)])
    yield table(["Name", "Summary"], rows)

    for name, thing in things.items():
        yield f"## {heading(name, thing)}"
        if thing in OTHER_NAMES:
            yield f"Import it from `{thing.__module__}`."
        if inspect.isclass(thing):
            yield from class_paragraphs(thing)
        else:
            yield f"```text\n{signature(name, thing)}\n```"
            yield from docstring_paragraphs(thing)
