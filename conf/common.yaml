# Where runs go. The defaults of the settings stand in gsi_lightning/training/config.py and in the
# classes that use them, and `gsi train --cfg job` prints them all.
hydra:
  run:
    dir: runs/${gsi.run_name:}
  sweep:
    dir: runs/${hydra.job.config_name}_${gsi.sweep_name:}
    subdir: ${gsi.job_name:${hydra.overrides.task}}
  output_subdir: null
  callbacks:
    sweep:
      _target_: gsi_lightning.cli.launching.SweepWatcher
