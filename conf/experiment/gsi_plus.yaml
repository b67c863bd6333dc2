# @package _global_
defaults:
  - override /representation: [limb_templates, joint_time, gait_statistics]
  - override /backbone: patch_net

whitening: {shrinkage: 0.1}

trainer:
  max_epochs: 25

sampling:
  batch_size: 128
  per_subject: 2
  least_batches: 30

optimizer:
  lr: 4.0e-3
  weight_decay: 0.1
  warmup_epochs: 2

loss:
  cross_entropy: 0.1
  dropout: 0
  contrastive: 1

augmentation:
  view: 3
  noise: 0.003
  speed: 0.02
  occlusion: 0.5
  swap: 0.02
  new_people:
    share: 0.8
