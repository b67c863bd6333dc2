# @package _global_
# GEINet on GSI-Lines, for a list of experiments such as that of +sweep=models.
defaults:
  - override /representation: gsi_lines
