_target_: gsi_lightning.models.backbones.resnets.GaitBase
width: ${gsi.default:gaitbase.width}
features: ${gsi.default:gaitbase.features}
