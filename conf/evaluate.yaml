defaults:
  - evaluate_defaults # from EvaluateConfig
  - common
  - data: null # the checkpoint's own
  - _self_
  - override hydra/job_logging: none
