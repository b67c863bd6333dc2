# How each joint moves over a stride, whatever the body's posture.
joint_harmonics:
  _target_: gsi_lightning.rendering.measures.Harmonics
  backbone:
    _target_: gsi_lightning.models.backbones.flatten.Flatten
  whitening: {shrinkage: 0.5, standardise: true}
