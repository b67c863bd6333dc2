# @package _global_
# The control: what bone lengths alone can tell.
defaults:
  - override /representation: body_measures
