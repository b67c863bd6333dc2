# @package _global_
# gsi_plus together with gei_plus. It needs skeletons and silhouettes, so it needs videos.
defaults:
  - gsi_plus
  - override /representation:
      - limb_templates
      - joint_time
      - gait_statistics
      - profile_image
      - profile_measures
      - body_outline
      - head_outline
      - leg_outline
      - leg_strips
      - row_widths
      - cadence
