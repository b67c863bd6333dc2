_target_: gsi_lightning.models.backbones.resnets.DeepGaitV2
width: ${gsi.default:deepgaitv2.width}
features: ${gsi.default:deepgaitv2.features}
blocks: ${gsi.default:deepgaitv2.blocks}
