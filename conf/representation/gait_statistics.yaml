gait_statistics:
  _target_: gsi_lightning.rendering.measures.GaitStatistics
  backbone:
    _target_: gsi_lightning.models.backbones.flatten.Flatten
  whitening: {shrinkage: 0.1, between_walks: 2, standardise: true}
  weight: 2
