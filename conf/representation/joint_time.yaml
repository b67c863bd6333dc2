joint_time:
  _target_: gsi_lightning.rendering.joint_time.JointTime
  backbone:
    _target_: gsi_lightning.models.backbones.frame_net.FrameNet
    features: ${gsi.default:frame_net.features}
