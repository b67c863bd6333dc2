# @package _global_
defaults:
  - override /data: gridds

heading: torso
scale: fit
occluded: drop

trainer:
  max_epochs: 100
  patience: 10

sampling:
  least_batches: 1

optimizer:
  name: adamw
  lr: 1.0e-3
  weight_decay: 1.0e-4
  schedule: cosine
  warmup_epochs: 5
