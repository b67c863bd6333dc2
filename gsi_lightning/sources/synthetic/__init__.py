"""A simulated dataset in CASIA-B's shape."""
