# @package _global_
# GEINet on GSI-Joints, for a list of experiments such as that of +sweep=models.
defaults:
  - override /representation: gsi_joints
