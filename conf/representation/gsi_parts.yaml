gsi_parts:
  _target_: gsi_lightning.rendering.parts.GsiParts
  without: ${gsi.default:gsi_parts.without}
  only: ${gsi.default:gsi_parts.only}
  radius: ${gsi.default:gsi_parts.radius}
  canvas: ${canvas}
  scale: ${scale}
  occluded: ${occluded}
