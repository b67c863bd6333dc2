profile_image:
  _target_: gsi_lightning.rendering.profiles.ProfileImage
  backbone:
    _target_: gsi_lightning.models.backbones.gradients.OrientedGradients
    cell: [5, 5]
    directions: 8
  whitening: {shrinkage: 1.0, between_walks: 3}
  weight: 1.5
