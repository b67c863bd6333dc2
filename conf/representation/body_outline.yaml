# The outline of the whole body, frame by frame.
body_outline:
  _target_: gsi_lightning.rendering.silhouettes.SilhouetteFrames
  width: 72
  backbone:
    _target_: gsi_lightning.models.backbones.gradients.OrientedGradients
    cell: [6, 6]
    directions: 16
    over_channels: moments
  whitening: {shrinkage: 1.0, between_walks: 3}
  weight: 8
