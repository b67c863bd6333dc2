defaults:
  - prepare_defaults # from PrepareConfig
  - train
  - _self_

hydra:
  run:
    dir: . # It writes to the cache alone.
