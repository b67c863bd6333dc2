# @package _global_
# For silhouettes alone. Nothing in it learns by gradient descent, so no seed plays a part.
defaults:
  - override /representation:
      - body_outline
      - head_outline
      - leg_outline
      - leg_strips
      - row_widths
      - cadence
