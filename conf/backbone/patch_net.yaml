_target_: gsi_lightning.models.backbones.patch_net.PatchNet
patch: 4
width: 32
features: 512
