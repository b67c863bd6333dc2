# @package _global_
# The paper's Table 1: joints and lines at each pixel size.
validation: true

hydra:
  sweeper:
    params:
      seed: 0,1,2
      representation: gsi_joints,gsi_lines
      size: 2,4,6,8,10,12
