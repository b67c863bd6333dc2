"""What every backbone shares."""

from typing import Any, ClassVar

from jaxtyping import Float
from torch import Tensor, nn

from gsi_lightning.registry import Registered

Shape = tuple[int, int, int]
"""Of one template: channels, height and width."""
Features = Float[Tensor, "batch feature *part"]
"""One vector for each cycle, or one for each of its parts, such as horizontal strips."""


class Backbone(nn.Module, Registered):
    """A network from templates to features. Subclass it to train your own.

    The constructor is given the `Shape` of one template, and then its settings by keyword. They
    are stored in the checkpoint, so they must be plain values. `forward` takes (batch, channel,
    height, width) and returns (batch, feature) or (batch, feature, part).

    Example:
        >>> class Tiny(Backbone):
        ...     def __init__(self, shape, features=64):
        ...         super().__init__()
        ...         self.layer = nn.Linear(shape[0] * shape[1] * shape[2], features)
        ...
        ...     def forward(self, templates):
        ...         return self.layer(templates.flatten(1))
    """

    leading_arguments = 1
    takes_sequences: ClassVar[bool] = False
    """Whether its templates have frames, of any number, as their third axis. Its `shape` then has
    that axis too."""
    views_at_test: ClassVar[int] = 1
    """How many versions of the input, such as a mirrored one, it embeds and concatenates in
    evaluation mode. Losses get only the first."""

    def stored_settings(self) -> dict[str, Any]:
        """Further constructor arguments that a checkpoint needs to build this network again."""
        return {}
