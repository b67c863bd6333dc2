# @package _global_
# GaitBase at an eighth of its width, which a laptop trains in minutes. The recipe was chosen by the
# training loss, which barely falls in so few steps with the published rate and augmentation.
defaults:
  - gaitbase
  - _self_

backbone:
  width: 8

trainer:
  max_steps: 800

optimizer:
  lr: 0.02

sampling:
  batch_size: 24
  per_subject: 3
  least_batches: 100
  window: 10

augmentation:
  sequences: {rotate: 0, erase: 0, perspective: 0, flip: 0}
