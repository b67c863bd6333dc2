defaults:
  - common
  - _self_
  - data: synthetic
  - representation: gsi_joints
  - backbone: geinet # for every representation that has none of its own
  - optional schedule: ${data}
  - experiment: null
  - override hydra/job_logging: none

radius: null # pixels; the representation's own if not set
thickness: null
size: null # whichever of the two applies

canvas: [120, 80] # height and width
scale: metric # keeps body height; `fit` fills the canvas
occluded: keep # or drop
heading: auto # torso or none
frames: 30 # in a cycle
pose_model: full # or the path of a PoseLandmarker bundle

seed: 0
validation: false # hold out the last fifth of the training subjects
init: null # a checkpoint to fine-tune
whitening: null # such as {shrinkage: 0.1}
distance: cosine # or euclidean

trainer:
  max_epochs: 10
  patience: null # epochs without a better validation score

sampling:
  batch_size: 64
  per_subject: 1
  least_batches: 8 # in an epoch

optimizer:
  name: adamw # or adam
  lr: 1.0e-3
  weight_decay: 1.0e-4
  schedule: cosine # or constant
  warmup_epochs: 1

loss:
  cross_entropy: 1
  dropout: 0.5
  contrastive: 0
  temperature: 0.1

augmentation:
  view: 0 # degrees
  noise: 0 # metres
  speed: 0
  occlusion: 0
  swap: 0
  new_people:
    share: 0
    height: 0.03
    proportions: 0.04
    swing: 0.1
    cadence: 0.05
    posture: 0.7
