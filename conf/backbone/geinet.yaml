_target_: gsi_lightning.models.geinet.GeiNet
features: 1024
