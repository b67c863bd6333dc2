cadence:
  _target_: gsi_lightning.rendering.silhouettes.Cadence
  backbone:
    _target_: gsi_lightning.models.backbones.flatten.Flatten
  whitening: {shrinkage: 3.0, between_walks: 3}
  weight: 0.7
