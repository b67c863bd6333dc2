# The same legs in whole rows, which another view changes less.
leg_strips:
  _target_: gsi_lightning.rendering.silhouettes.SilhouetteFrames
  rows: [80, 120]
  centred: true
  backbone:
    _target_: gsi_lightning.models.backbones.gradients.OrientedGradients
    cell: [4, 40]
    directions: 12
    over_channels: quartiles
  whitening: {shrinkage: 1.0, between_walks: 3}
  weight: 4
