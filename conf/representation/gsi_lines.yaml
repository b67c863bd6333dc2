gsi_lines:
  _target_: gsi_lightning.rendering.gsi.GsiLines
  thickness: ${gsi.default:gsi_lines.thickness}
  canvas: ${canvas}
  scale: ${scale}
  occluded: ${occluded}
