# @package _global_
defaults:
  - override /representation: joint_sequence
  - override /backbone: gaitgraph2
  - override /loss: gaitgraph2
  - override /schedule: one_cycle

trainer:
  max_epochs: null
  max_steps: 3000

optimizer:
  lr: 5.0e-3
  weight_decay: 1.0e-5

sampling:
  batch_size: 128
  per_subject: 2
  least_batches: 100

augmentation:
  sequences: {reverse: 0.5, swap: 0.1, noise: 0.0025}
