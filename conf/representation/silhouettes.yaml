silhouettes:
  _target_: gsi_lightning.rendering.sequences.Silhouettes
