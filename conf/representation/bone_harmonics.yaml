# Each bone's direction and length, and how they change over a stride.
bone_harmonics:
  _target_: gsi_lightning.rendering.measures.Harmonics
  of: bones
  count: 3
  mean: true
  backbone:
    _target_: gsi_lightning.models.backbones.flatten.Flatten
  whitening: {shrinkage: 0.5, standardise: true}
