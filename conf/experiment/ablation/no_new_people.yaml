# @package _global_
defaults:
  - /experiment/gsi_plus@_here_
  - _self_

augmentation:
  new_people:
    share: 0
