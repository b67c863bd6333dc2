# @package _global_
# Whole models on equal terms: the same training subjects, gallery, probes and seeds. Give
# experiment=A,B,C for a list of your own. Nothing is chosen, so every training subject trains.
hydra:
  sweeper:
    params:
      experiment: gsi_joints,gei,hybrid,gaitbase_small
      seed: 0,1,2
