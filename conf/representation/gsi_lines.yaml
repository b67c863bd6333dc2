gsi_lines:
  _target_: gsi_lightning.rendering.gsi.GsiLines
  thickness: 8
  canvas: ${canvas}
  scale: ${scale}
  occluded: ${occluded}
