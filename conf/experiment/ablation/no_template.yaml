# @package _global_
defaults:
  - /experiment/gsi_plus@_here_
  - override /representation: [joint_time, gait_statistics]
