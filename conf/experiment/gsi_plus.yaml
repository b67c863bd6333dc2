# @package _global_
defaults:
  - override /representation:
      - limb_templates
      - joint_time
      - gait_statistics
      - profile_image
      - profile_measures
  - override /backbone: patch_net
  - override /loss: gsi_plus
  - override /optimizer: gsi_plus

# Elsewhere the profile is only a view of the skeleton, and adds nothing to it.
video_only: [profile_image, profile_measures]

whitening: {shrinkage: 0.05, between_walks: 5}

trainer:
  max_epochs: 25

sampling:
  batch_size: 128
  per_subject: 2
  least_batches: 30

augmentation:
  view: 3
  noise: 0.003
  speed: 0.02
  occlusion: 0.5
  swap: 0.02
  new_people:
    share: 0.8
