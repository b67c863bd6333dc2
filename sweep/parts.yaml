# @package _global_
# Which joints and phases matter: GSI-Joints whole, and then without each of them.
defaults:
  - override /representation: gsi_parts

hydra:
  sweeper:
    params:
      representation.gsi_parts.without: null,head,trunk,arms,elbows,wrists,legs,knees,ankles,feet_together,feet_between,feet_apart
      seed: 0,1,2
