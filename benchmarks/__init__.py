"""Speed against the best plain alternative, both measured in one run."""

# The package turns on huge pages, which must happen before torch starts. The baselines gain too.
import gsi_lightning  # noqa: F401
