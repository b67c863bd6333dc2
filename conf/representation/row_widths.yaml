row_widths:
  _target_: gsi_lightning.rendering.silhouettes.RowWidths
  backbone:
    _target_: gsi_lightning.models.backbones.flatten.Flatten
  whitening: {shrinkage: 0.5, between_walks: 3}
  weight: 5
