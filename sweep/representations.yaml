# @package _global_
# The paper's Tables 2 to 4. Nothing is chosen, so every training subject trains.
hydra:
  sweeper:
    params:
      seed: 0,1,2
      representation: gsi_joints,gsi_lines,gei
