limb_templates:
  _target_: gsi_lightning.rendering.limbs.LimbTemplates
  radius: 3
  canvas: [60, 32]
  planes: [lateral, frontal]
  phases: 2
  scale: ${scale}
  occluded: ${occluded}
  weight: 0.5
