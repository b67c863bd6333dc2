# A linear model on a small GEI.
gei_pixels:
  _target_: gsi_lightning.rendering.gei.Gei
  canvas: [40, 27]
  backbone:
    _target_: gsi_lightning.models.backbones.flatten.Flatten
  whitening: {shrinkage: 1.0}
  weight: 6.4
