"""One walker's masks to normalised silhouettes, cycles and energy images."""
