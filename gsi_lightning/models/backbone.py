"""What every backbone shares."""

from jaxtyping import Float
from torch import Tensor, nn

Shape = tuple[int, int, int]
"""Of one template: channels, height and width."""
Features = Float[Tensor, "batch feature"]


class Backbone(nn.Module):
    """Templates to features. Built from the templates' `Shape` and the keys of its YAML file."""

    features: int
