# A search that W&B's server steers: `wandb sweep sweep/wandb/search.yaml`, then `wandb agent ID`.
# Add your data=... and data.root=... to the command.
program: gsi
method: bayes
run_cap: 30
metric:
  name: validation/rank1/cycle
  goal: maximize
parameters:
  validation:
    values: [true]
  representation:
    values: [gsi_joints, gsi_lines]
  size:
    values: [2, 4, 6, 8, 10, 12]
  optimizer.lr:
    values: [0.0003, 0.001, 0.003]
command:
  - ${program}
  - train
  - wandb.mode=online
  - ${args_no_hyphens}
