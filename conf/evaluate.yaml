defaults:
  - common
  - data: null # the checkpoint's own
  - _self_
  - override hydra/job_logging: none

checkpoint: null
embeddings: null # an .npz with embedding, subject, walk and view
distance: null # the checkpoint's own, or cosine
pose_model: null # the checkpoint's own
