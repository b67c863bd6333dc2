_target_: gsi_lightning.models.backbones.geinet.GeiNet
features: ${gsi.default:geinet.features}
