body_measures:
  _target_: gsi_lightning.rendering.measures.BodyMeasures
  backbone:
    _target_: gsi_lightning.models.backbones.flatten.Flatten
  whitening: {shrinkage: 0.01, standardise: true}
