"""Stored cycles as tensors."""

from typing import TypedDict

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

from gsi_lightning.rendering.representation import Cycles, Templates


class Batch(TypedDict, total=False):
    cycles: Cycles
    templates: dict[str, Templates]
    """For each branch, rendered once the batch is on its device."""
    index: Int[Tensor, " batch"]
    """Each row's place in the store."""
    subject: Int[Tensor, " batch"]
    identity: Int[Tensor, " batch"]
    """After augmentation: the subject, or a negative number for a person who was made up."""


def to_tensors(records: np.ndarray) -> Cycles:
    """From records of `CycleExtractor.dtype`."""
    cycles = Cycles(seconds=torch.from_numpy(np.diff(records["span"])[:, 0]))
    for name in ("joints", "hidden", "profile", "energy", "masks", "silhouettes", "poses"):
        if name in (records.dtype.names or ()):
            cycles[name] = torch.from_numpy(records[name].copy())
    return cycles
