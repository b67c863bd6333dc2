gsi_joints:
  _target_: gsi_lightning.rendering.gsi.GsiJoints
  radius: 8
  canvas: ${canvas}
  scale: ${scale}
  occluded: ${occluded}
