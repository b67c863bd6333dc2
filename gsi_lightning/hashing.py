"""Short digests of plain values and of code, for keys and file names."""

import hashlib
import inspect
import sys
from types import CodeType
from typing import Any


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def code_digest(kind: type) -> str:
    """Changes when a class's code does, or a function or constant of its module that it uses.

    It reads the compiled code, because a class from a notebook cell has no source file.
    """
    own_bases = [base for base in kind.__mro__ if base.__module__ == kind.__module__]
    members = [member for base in own_bases for member in vars(base).values()]
    functions = [getattr(member, "__func__", member) for member in members]  # of class methods
    functions = [inspect.unwrap(each) for each in functions if inspect.isfunction(each)]
    pending = [each.__code__ for each in functions if _is_function_of(each, kind.__module__)]
    namespace = vars(sys.modules.get(kind.__module__, kind))
    facts: dict[CodeType, Any] = {}
    while pending:
        code = pending.pop(0)
        if code in facts:
            continue
        used: list[Any] = [*code.co_consts, *map(namespace.get, code.co_names)]
        constants: list[Any] = [value for value in used if isinstance(value, int | float | str)]
        constants += [value for value in code.co_consts if isinstance(value, tuple)]
        facts[code] = code.co_code, code.co_names, constants
        pending += [value for value in used if isinstance(value, CodeType)]
        pending += [value.__code__ for value in used if _is_function_of(value, kind.__module__)]
    return digest(*facts.values())


def _is_function_of(value: Any, module: str) -> bool:
    return inspect.isfunction(value) and value.__module__ == module
