joint_sequence:
  _target_: gsi_lightning.rendering.sequences.JointSequence
