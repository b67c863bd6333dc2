defaults:
  - train
  - _self_

shards: 1
shard: 0

hydra:
  run:
    dir: . # It writes to the cache alone.
