_target_: gsi_lightning.models.backbones.gaitgraph2.GaitGraph2
features: ${gsi.default:gaitgraph2.features}
