# @package _global_
# For CASIA-B, its authors set backbone.blocks=[1,1,1,1].
defaults:
  - gaitbase
  - override /backbone: deepgaitv2

sampling:
  ordered: true
