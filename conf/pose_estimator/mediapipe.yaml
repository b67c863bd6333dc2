# Its bundle is chosen by the key pose_model.
_target_: mediapipe
