# @package _global_
# What `make train` runs: the paper's method at half its resolution, so that an old laptop is done
# within three minutes.
defaults:
  - override /data: demo

canvas: [60, 40]
validation: true # for the learning curve

representation:
  gsi_joints:
    radius: 4

backbone:
  features: 256

trainer:
  max_epochs: 8
