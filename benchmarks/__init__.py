"""Speed against the best plain alternative, both measured in one run."""
