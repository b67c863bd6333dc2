# @package _global_
# The published recipe for CASIA-B. gaitbase_small is one that a laptop can train.
defaults:
  - override /representation: silhouettes
  - override /backbone: gaitbase
  - override /loss: gaitbase
  - override /optimizer: sgd
  - override /schedule: steps

distance: euclidean

trainer:
  max_epochs: null
  max_steps: 60000

optimizer:
  warmup_epochs: 0
  milestones: [0.333333, 0.666666, 0.833333] # after 20,000, 40,000 and 50,000 steps

sampling:
  batch_size: 128
  per_subject: 16
  least_batches: 500
  ordered: false

augmentation:
  sequences: {rotate: 0.3, erase: 0.3, perspective: 0.2, flip: 0.2}
