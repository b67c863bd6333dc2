# What every command shares. None of it changes a score by more than rounding does.
cache_dir: null # GSI_CACHE_DIR, or the user's cache folder
workers: null # processes that prepare data; all cores
threads: null # all cores; in a sweep, half of them and at most 4
rasterizer: auto # numba on a CPU and torch elsewhere
by_branch: false # also score each branch of a fused model alone, and the model without it

trainer:
  accelerator: auto # cuda if there is one, else cpu
  devices: 1
  num_nodes: 1
  precision: auto # mixed where the hardware gains from it

wandb:
  mode: offline # online or disabled
  project: gsi-lightning
  entity: null

hydra:
  run:
    dir: runs/${now:%Y-%m-%d_%H-%M-%S}_${gsi.pid:}
  sweep:
    dir: runs/${hydra.job.config_name}_${gsi.sweep_name:}
    subdir: ${gsi.job_name:${hydra.overrides.task}}
  output_subdir: null
  callbacks:
    sweep:
      _target_: gsi_lightning.cli.composing.SweepWatcher
