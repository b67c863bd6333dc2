# @package _global_
# What each part of gsi_plus adds, beside the control. Nothing is chosen, so every subject trains.
hydra:
  sweeper:
    params:
      experiment: gsi_plus,ablation/no_template,ablation/no_joint_time,ablation/no_statistics,ablation/template_only,ablation/no_new_people,body_size
      seed: 0,1,2
