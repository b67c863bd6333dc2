# @package _global_
# The built-in model for 3D skeletons: gsi_plus, with a whitening that is small enough to ship.
defaults:
  - /experiment/gsi_plus@_here_
  - override /data: varied
  - _self_

data:
  subjects: 1000
  protocol: {train_share: 0.98}

whitening: {rank: 256, shrinkage: 0.5, between_walks: 0}

representation:
  limb_templates: {whitening: {rank: 256, between_walks: 0}}
  gait_statistics: {whitening: {rank: 256, shrinkage: 0.5, between_walks: 0}}

loss:
  cross_entropy: 0 # Nobody will ask for a simulated person's name.

trainer:
  max_epochs: 8
  precision: 32-true
