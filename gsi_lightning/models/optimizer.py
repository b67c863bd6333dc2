"""Optimisers, and the schedules of their learning rate."""

import math
from typing import Any, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, OneCycleLR

from gsi_lightning.settings import Fraction, Settings


class OptimizerConfig(Settings):
    name: Literal["adamw", "adam", "sgd"] = "adamw"
    """The optimiser. Unlike `optimizer=NAME`, this key changes no other."""
    lr: PositiveFloat = 1e-3
    """The learning rate at the schedule's peak."""
    branch_lr: dict[str, PositiveFloat] = {}
    """Other learning rates for some branches, as in `optimizer.branch_lr.joint_time=0.001`."""
    weight_decay: NonNegativeFloat = 1e-4
    """The weight decay."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """The momentum of SGD."""
    schedule: Literal["cosine", "constant", "steps", "one_cycle"] = "cosine"
    """How the learning rate changes during the run."""
    warmup_epochs: NonNegativeFloat = 1
    """For how many epochs the rate rises at the start. It takes half of the run at most."""
    milestones: tuple[Fraction, ...] = (0.33, 0.67, 0.83)
    """With `schedule=steps`, the shares of the run after which the rate drops."""
    gamma: float = Field(0.1, gt=0, le=1)
    """With `schedule=steps`, the factor by which the rate is multiplied at each milestone."""

    def optimizer(self, groups: list[dict[str, Any]]) -> torch.optim.Optimizer:
        options: dict[str, Any] = {"lr": self.lr, "weight_decay": self.weight_decay, "fused": True}
        if self.name == "sgd":
            return torch.optim.SGD(groups, momentum=self.momentum, **options)
        if self.name == "adam":
            return torch.optim.Adam(groups, **options)
        return torch.optim.AdamW(groups, **options)

    def scheduler(self, optimizer: torch.optim.Optimizer, epochs: float, steps: int) -> LRScheduler:
        """A schedule for a run of so many epochs and steps, which advances with every step."""
        if self.schedule == "one_cycle":
            peaks = [group["lr"] for group in optimizer.param_groups]
            # It divides by the length of its rise, which a run of a few steps would not have.
            return OneCycleLR(optimizer, peaks, max(steps, 4))
        warmup = min(self.warmup_epochs / epochs, 0.5) * steps

        def factor(step: int) -> float:
            if step < warmup:
                return min(1, (step + 1) / warmup)
            if self.schedule == "cosine":
                done = (step - warmup) / (steps - warmup)
                return (1 + math.cos(math.pi * done)) / 2
            if self.schedule == "steps":
                passed = sum(step >= share * steps for share in self.milestones)
                return self.gamma**passed
            return 1

        return LambdaLR(optimizer, factor)
