# @package _global_
defaults:
  - override /data: casia_b

heading: torso
scale: fit
occluded: drop

# The paper names Adam and cross-entropy, but no rate or length: those are ours.
optimizer:
  name: adam
  weight_decay: 0
  schedule: constant
  warmup_epochs: 0
