# @package _global_
# The built-in model for 3D skeletons. Its two networks are those of gsi_plus, which can therefore
# start from them.
defaults:
  - override /data: varied
  - override /representation:
      - limb_templates
      - joint_time
      - gait_statistics
      - joint_harmonics
      - bone_harmonics
  - override /backbone: patch_net
  - override /loss: contrastive
  - override /optimizer: gsi_plus

data:
  subjects: 1500
  protocol: {train_share: 0.98}

whitening: {rank: 256, shrinkage: 0.5}

representation:
  limb_templates: {whitening: {rank: 256, between_walks: 0}, weight: 0.5}
  gait_statistics: {whitening: {rank: 256, shrinkage: 0.5, between_walks: 0}, weight: 1}
  joint_harmonics: {whitening: {rank: 256}}
  bone_harmonics: {whitening: {rank: 256}}

trainer:
  max_epochs: 8

sampling:
  batch_size: 128
  per_subject: 2

augmentation:
  view: 3
  noise: 0.003
  speed: 0.02
  occlusion: 0.5
  swap: 0.02
  new_people:
    share: 0.8
