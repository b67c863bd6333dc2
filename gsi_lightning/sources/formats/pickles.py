"""One numeric array out of a pickle, without running anything that the file names."""

import io
import pickle
from typing import Any

import numpy as np

from gsi_lightning.errors import InputError


class _Record:
    """Stands in for numpy's constructors, and only remembers what they would have been given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):  # How protocol 2 spells bytes.
            return lambda text, _: text.encode("latin1")
        if module.split(".")[0] == "numpy" and name in _NUMPY_NAMES:
            return _Record
        raise InputError(f"it holds a {module}.{name}; a pickle may hold one numpy array only")


_NUMPY_NAMES = ("_reconstruct", "_frombuffer", "ndarray", "dtype")


def load_array(data: bytes) -> np.ndarray:
    try:
        record = _ArrayUnpickler(io.BytesIO(data), encoding="latin1").load()
        if hasattr(record, "state"):
            _, shape, kind, fortran, raw = record.state
        else:
            raw, kind, shape, order = record.arguments
            fortran = order == "F"
        raw = raw.encode("latin1") if isinstance(raw, str) else raw
        dtype = np.dtype(kind.arguments[0]).newbyteorder(kind.state[1])
        return np.frombuffer(raw, dtype).reshape(shape, order="F" if fortran else "C")
    except InputError:
        raise
    except Exception as error:  # A broken pickle can raise nearly anything.
        raise InputError("it is damaged, or holds something else than one numeric array") from error
