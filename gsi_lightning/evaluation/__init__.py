"""Gallery-probe metrics, and the callback that computes them."""
