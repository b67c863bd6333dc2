# @package _global_
backbone:
  _target_: gsi_lightning.models.backbones.pretrained.Pretrained
  name: ${gsi.default:pretrained.name}
  depth: ${gsi.default:pretrained.depth}
  frozen: ${gsi.default:pretrained.frozen}
  height: ${gsi.default:pretrained.height}
  strips: ${gsi.default:pretrained.strips}

# For a frozen model, this is all the learning.
whitening: {shrinkage: 1.0}

# For frozen=false. A higher rate would undo the pretraining.
optimizer:
  lr: 1.0e-4
