# @package _global_
defaults:
  - override /data: gridds

heading: torso
tilt: keep
scale: fit
occluded: drop

trainer:
  max_epochs: 100
  patience: 10

sampling:
  least_batches: 1

optimizer:
  warmup_epochs: 5
