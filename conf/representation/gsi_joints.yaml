gsi_joints:
  _target_: gsi_lightning.rendering.gsi.GsiJoints
  radius: ${gsi.default:gsi_joints.radius}
  canvas: ${canvas}
  scale: ${scale}
  occluded: ${occluded}
