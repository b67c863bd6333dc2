# @package _global_
# The built-in model for 2D poses. For a video, its branches join those for silhouettes.
defaults:
  - override /data: varied
  - override /representation: [profile_image, profile_measures]

data:
  subjects: 600
  dimensions: 2
  protocol: {train_share: 0.95}

representation:
  profile_image: {whitening: {rank: 128, between_walks: 0}}
  profile_measures: {whitening: {rank: 128, between_walks: 0, shrinkage: 3}}
