# @package _global_
hydra:
  sweeper:
    params:
      seed: 0,1,2
