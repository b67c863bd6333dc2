# @package _global_
# gsi_plus together with the GEI. It needs both, so it needs videos.
defaults:
  - gsi_plus
  - override /representation: [limb_templates, joint_time, gait_statistics, gei_pixels]
