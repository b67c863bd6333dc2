profile_measures:
  _target_: gsi_lightning.rendering.profiles.ProfileMeasures
  backbone:
    _target_: gsi_lightning.models.backbones.flatten.Flatten
  whitening: {shrinkage: 0.5, between_walks: 2, standardise: true}
  weight: 4
