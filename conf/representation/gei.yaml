gei:
  _target_: gsi_lightning.rendering.gei.Gei
  canvas: ${canvas}
