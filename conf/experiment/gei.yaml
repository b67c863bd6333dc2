# @package _global_
# GEINet on the Gait Energy Image, for a list of experiments such as that of +sweep=models.
defaults:
  - override /representation: gei
