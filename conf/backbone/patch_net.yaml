_target_: gsi_lightning.models.backbones.patch_net.PatchNet
patch: ${gsi.default:patch_net.patch}
width: ${gsi.default:patch_net.width}
features: ${gsi.default:patch_net.features}
