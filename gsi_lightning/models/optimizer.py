"""Adam or AdamW, with warm-up and cosine decay."""

import math
from collections.abc import Iterable
from typing import Literal

import torch
from pydantic import Field
from torch.optim.lr_scheduler import LambdaLR

from gsi_lightning.settings import Settings


class Optimizer(Settings):
    name: Literal["adam", "adamw"] = "adamw"
    lr: float = Field(1e-3, gt=0)
    weight_decay: float = Field(1e-4, ge=0)
    schedule: Literal["constant", "cosine"] = "cosine"
    warmup_epochs: float = Field(1, ge=0)
    """At most half of the run."""

    def scheduled(self, parameters: Iterable[torch.Tensor], epochs: int, steps: int) -> LambdaLR:
        kind = torch.optim.AdamW if self.name == "adamw" else torch.optim.Adam
        optimizer = kind(parameters, self.lr, weight_decay=self.weight_decay, fused=True)
        warmup = min(self.warmup_epochs / epochs, 0.5) * steps

        def factor(step: int) -> float:
            if step < warmup:
                return min(1, (step + 1) / warmup)
            done = (step - warmup) / (steps - warmup) if self.schedule == "cosine" else 0
            return (1 + math.cos(math.pi * done)) / 2

        return LambdaLR(optimizer, factor)
