# The legs from the knees down, which coats and bags leave alone.
leg_outline:
  _target_: gsi_lightning.rendering.silhouettes.SilhouetteFrames
  rows: [80, 120]
  centred: true
  backbone:
    _target_: gsi_lightning.models.backbones.gradients.OrientedGradients
    cell: [4, 10]
    directions: 16
    over_channels: moments
  whitening: {shrinkage: 1.0, between_walks: 3}
  weight: 5
