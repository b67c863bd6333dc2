# @package _global_
# What each part of gsi_plus adds, beside the control. Nothing is chosen, so every subject trains.
by_branch: true

hydra:
  sweeper:
    params:
      experiment: gsi_plus,ablation/no_new_people,body_size
      seed: 0,1,2
