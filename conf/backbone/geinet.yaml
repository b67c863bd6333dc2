_target_: gsi_lightning.models.backbones.geinet.GeiNet
features: 1024
