# @package _global_
# The paper names Adam and cross-entropy, but no rate or length: those are ours.
defaults:
  - override /data: casia_b
  - override /optimizer: adam
  - override /schedule: constant

heading: torso
tilt: keep
scale: fit
occluded: drop

optimizer:
  warmup_epochs: 0
