# The head and shoulders, in finer cells.
head_outline:
  _target_: gsi_lightning.rendering.silhouettes.SilhouetteFrames
  rows: [0, 36]
  width: 48
  centred: true
  backbone:
    _target_: gsi_lightning.models.backbones.gradients.OrientedGradients
    cell: [3, 3]
    directions: 12
    over_channels: moments
  whitening: {shrinkage: 1.0, between_walks: 3}
  weight: 4
