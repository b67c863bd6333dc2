limb_templates:
  _target_: gsi_lightning.rendering.limbs.LimbTemplates
  radius: ${gsi.default:limb_templates.radius}
  canvas: ${gsi.default:limb_templates.canvas}
  planes: ${gsi.default:limb_templates.planes}
  phases: ${gsi.default:limb_templates.phases}
  scale: ${scale}
  occluded: ${occluded}
  whitening: {shrinkage: 0.5, between_walks: 5}
