"""What a representation may ask of a cycle. It stands alone so that preparing needs no torch."""

from typing import Literal

Extra = Literal["profile", "masks"]
