"""Reading what the source says about classes, functions and settings."""

import ast
import inspect
import re
import sys
import textwrap
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from gsi_lightning.registry import Registered


class UndocumentedError(Exception):
    """A setting or a public name has no docstring."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} has no docstring; write one, and run `make reference`")


class Attribute(NamedTuple):
    """An annotated name in the body of a class."""

    annotation: str
    docstring: str


def one_line(text: str) -> str:
    return " ".join(text.split())


def own_classes(kind: type) -> list[type]:
    """A class and those of its bases that belong to the package, without their shared plumbing."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("gsi_lightning.")]
    return [base for base in ours if base is not Registered]


@cache
def attributes(kind: type) -> dict[str, Attribute]:
    """Python discards the docstrings of attributes, so they are read from the source."""
    module = ast.parse(inspect.getsource(sys.modules[kind.__module__]))
    classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
    found = {}
    for statement, following in pairwise([*classes[kind.__name__].body, None]):
        if not isinstance(statement, ast.AnnAssign):
            continue
        docstring = ""
        if isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant):
            docstring = one_line(str(following.value.value))
        name = ast.unparse(statement.target)
        found[name] = Attribute(ast.unparse(statement.annotation), docstring)
    return found


def sections(thing: Any) -> dict[str, str]:
    """A docstring's sections, such as `Args`, by heading. The text before them is under ""."""
    text = inspect.cleandoc(thing.__doc__ or "")
    opening, *rest = re.split(r"^(Args|Returns|Example):\n", text, flags=re.MULTILINE)
    found = {"": opening.strip()}
    for heading, body in zip(rest[0::2], rest[1::2], strict=True):
        found[heading] = textwrap.dedent(body).strip()
    return found


def arguments(thing: Any) -> dict[str, str]:
    """The entries under `Args:`. One entry may name several arguments, as `height, width` does."""
    entries = re.split(r"\n(?=\S)", sections(thing).get("Args", ""))
    pairs = (one_line(entry).split(": ", 1) for entry in entries if entry)
    return dict(pairs)


def meaning(kind: type, name: str) -> str:
    """What a class, or else the nearest of its bases, says about one of its settings."""
    for base in own_classes(kind):
        attribute = attributes(base).get(name)
        if attribute and attribute.docstring:
            return attribute.docstring
        if name in arguments(base):
            return arguments(base)[name]
    raise UndocumentedError(f"{kind.__module__}.{kind.__name__}.{name}")


def description(thing: Any) -> str:
    """The text of a docstring before its sections."""
    text = sections(thing)[""]
    # A dataclass without a docstring is given its signature as one.
    if not text or text.startswith(f"{thing.__name__}("):
        raise UndocumentedError(f"{thing.__module__}.{thing.__qualname__}")
    return text
